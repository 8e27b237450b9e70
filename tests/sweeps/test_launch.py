import shutil

import pytest

from rlnlg import methods, sweeps
from rlnlg.errors import UserError
from rlnlg.training.folders import locked
from scripts.random_kills import contents

TARGETS = sweeps.grid({"tune.target": [0.0, 1.0, 2.0]})


def test_a_shared_stage_is_trained_once_for_each_seed(config, trained, tmp_path):
    summary = sweeps.run(config, TARGETS * sweeps.seeds(2), tmp_path)
    assert sorted(trained) == ["fit"] * 2 + ["start"] * 2 + ["tune"] * 6
    errors = [row["tuned"]["error"] for row in summary.estimates.values()]
    assert [len(error.values) for error in errors] == [2, 2, 2]
    assert errors[0].mean < errors[1].mean < errors[2].mean


def test_a_point_is_the_run_that_train_makes_and_stands_alone(config, tmp_path):
    [run] = sweeps.run(config, TARGETS, tmp_path / "sweep").runs["tune.target=2.0"]
    shutil.move(run.folder, tmp_path / "moved")
    shutil.rmtree(tmp_path / "sweep")
    config.tune.target = 2.0
    methods.train(config, tmp_path / "alone")
    assert contents(tmp_path / "moved") == contents(tmp_path / "alone")


def test_points_that_differ_in_rates_compile_once(config, tmp_path):
    update = methods.module("line", "train").update
    methods.train(config, tmp_path / "first")
    compilations = update._cache_size()
    sweeps.run(config, sweeps.grid({"tune.learning_rate": [0.01, 0.2, 1]}), tmp_path / "sweep")
    assert update._cache_size() == compilations


def test_a_second_time_it_does_only_what_is_missing(config, trained, tmp_path):
    sweeps.run(config, sweeps.grid({"tune.target": [0.0]}), tmp_path)
    trained.clear()
    sweeps.run(config, TARGETS, tmp_path)
    assert trained == ["tune", "tune"]
    sweeps.run(config, TARGETS, tmp_path)
    assert trained == ["tune", "tune"]


def test_data_is_shared_by_what_it_holds_and_not_by_its_name(config, trained, tmp_path):
    for name, slope in {"a": "1", "b": "1", "c": "3"}.items():
        (tmp_path / name).write_text(slope)
    files = sweeps.named({name: {"inputs.data": str(tmp_path / name)} for name in "abc"})
    estimates = sweeps.run(config, files, tmp_path / "sweep").estimates
    assert trained.count("fit") == 2
    assert estimates["a"] == estimates["b"] != estimates["c"]


def test_a_failed_point_is_reported_and_tried_again(config, tmp_path):
    data = tmp_path / "slope"
    data.write_text("steep")
    sweep = sweeps.named({"bad": {"inputs.data": str(data)}, "good": {}})
    summary = sweeps.run(config, sweep, tmp_path / "sweep")
    assert list(summary.runs) == ["good"]
    assert "ValueError" in summary.failures["bad, seed=0"]
    data.write_text("3")
    assert not sweeps.run(config, sweep, tmp_path / "sweep").failures


def test_a_failed_shared_stage_fails_only_its_points_and_only_once(config, trained, tmp_path):
    rates = sweeps.grid({"fit.learning_rate": [float("inf"), 0.1]})
    summary = sweeps.run(config, rates * TARGETS, tmp_path)
    assert trained.count("fit") == 2
    assert len(summary.runs) == len(summary.failures) == 3
    assert all("fit diverged" in reason for reason in summary.failures.values())


def test_a_damaged_shared_stage_is_trained_again(config, trained, tmp_path):
    sweeps.run(config, TARGETS, tmp_path)
    [output] = tmp_path.glob("stages/fit-*/output*")
    whole = output.read_bytes()
    output.unlink()
    output.write_bytes(whole[:-9])
    assert not sweeps.run(config, sweeps.grid({"tune.target": [3.0, 4.0]}), tmp_path).failures
    assert output.read_bytes() == whole


def test_another_config_under_the_same_names_overwrites_nothing(config, tmp_path):
    sweeps.run(config, TARGETS, tmp_path)
    before = contents(tmp_path)
    config.fit.steps = 5
    with pytest.raises(UserError, match=r"fit\.steps was 12 and is now 5"):
        sweeps.run(config, TARGETS, tmp_path)
    assert contents(tmp_path) == before


def test_a_folder_in_other_use_is_refused(config, tmp_path):
    with locked(tmp_path), pytest.raises(UserError, match="Another process"):
        sweeps.run(config, TARGETS, tmp_path)
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(UserError, match=r"other files, such as thesis\.tex"):
        sweeps.run(config, TARGETS, tmp_path)


def test_any_name_stays_inside_the_sweep(config, tmp_path):
    names = ["../../up", "/etc", "日本語" * 90, "日本語" * 91]
    summary = sweeps.run(config, sweeps.named({name: {} for name in names}), tmp_path)
    assert list(summary.runs) == names
    assert {run.folder.parent for [run] in summary.runs.values()} == {tmp_path / "runs"}


def test_the_interval_is_students():
    assert sweeps.Estimate((1.0, 2.0, 3.0)).margin == pytest.approx(4.3027 / 3**0.5, abs=1e-4)
    assert sweeps.Estimate((1.0,)).margin is None
