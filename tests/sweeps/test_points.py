import numpy as np
import pytest

from rlnlg import sweeps
from rlnlg.errors import UserError


def changes(sweep):
    return [dict(point.changes) for point in sweep.points]


def test_a_grid_has_every_combination():
    assert changes(sweeps.grid({"a": [1, 2], "b": ["x", "y"]})) == [
        {"a": 1, "b": "x"},
        {"a": 1, "b": "y"},
        {"a": 2, "b": "x"},
        {"a": 2, "b": "y"},
    ]


def test_zipped_values_move_together():
    sweep = sweeps.zipped({"a": np.arange(2), "b": [5, 6]})
    assert changes(sweep) == [{"a": 0, "b": 5}, {"a": 1, "b": 6}]
    assert type(sweep.points[0].changes["a"]) is int


def test_seeds_count_from_the_config_and_are_no_part_of_a_variant(config):
    config.seed = 10
    sweep = sweeps.named({"slow": {"fit": {"steps": 3}}, "plain": {}}) * sweeps.seeds(2)
    made = [(point.variant, point.configure(config)) for point in sweep.points]
    assert [(variant, each.seed, each.fit.steps) for variant, each in made] == [
        ("slow", 10, 3),
        ("slow", 11, 3),
        ("plain", 10, 12),
        ("plain", 11, 12),
    ]
    assert (config.seed, config.fit.steps) == (10, 12)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: sweeps.zipped({"a": [1], "b": [1, 2]}), "as many values"),
        (lambda: sweeps.grid({"a": "adam"}), "list of values for a"),
        (lambda: sweeps.grid({"a": 0.1}), "list of values for a"),
        (lambda: sweeps.grid({"a": [1]}) * sweeps.grid({"a": [2]}), "Both sides"),
        (lambda: sweeps.seeds(2) * sweeps.seeds(2), "Both sides"),
    ],
)
def test_a_sweep_that_makes_no_sense_is_refused(declare, message):
    with pytest.raises(UserError, match=message):
        declare()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"tune.learning_rat": [0.1]}, "Did you mean.*learning_rate"),
        ({"tuning.steps": [1]}, "tuning"),
        ({"tune.steps": ["many"]}, "steps"),
        ({"tune.learning_rate": [0.1, -1.0]}, "must not be negative"),
        ({"tune.steps": [1, 1]}, "same folder"),
        ({"tune.steps": []}, "no points"),
    ],
)
def test_a_bad_point_is_found_before_anything_is_written(config, tmp_path, values, message):
    with pytest.raises(UserError, match=message):
        sweeps.run(config, sweeps.grid(values), tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()
