import dataclasses
import signal

import numpy as np
import pytest

from rlnlg.errors import UserError
from rlnlg.training.loop import Interrupted, fit
from rlnlg.training.run import Run, saved_checkpoints
from rlnlg.training.stage import Training, Validation


def counting(steps=20, peak=None, at_step=lambda step: None, **changes):
    """Its weight counts the steps, and validates best at `peak`."""

    def advance(state, step):
        at_step(step)
        return {"weight": state["weight"] + 1}, {"step_squared": step**2}

    def validate(output):
        weight = float(output["weight"])
        return Validation(-abs(weight - (steps if peak is None else peak)), samples=[{"x": weight}])

    training = Training(
        state={"weight": np.float32(0)},
        advance=advance,
        steps=steps,
        output=lambda state: state,
        validate=validate,
    )
    return dataclasses.replace(training, **changes)


def signal_at(when, number=signal.SIGTERM):
    return lambda step: signal.raise_signal(number) if step == when else None


def test_the_best_weights_are_kept_and_patience_stops_early():
    outcome = fit(counting(peak=6, patience=2))
    assert outcome.output == {"weight": 6}
    assert [sample["step"] for sample in outcome.logs["samples"]] == [2, 4, 6, 8, 10]


def test_the_starting_weights_can_win():
    assert fit(counting(peak=0)).output == {"weight": 2}
    assert fit(counting(peak=0, validate_first=True)).output == {"weight": 0}


def test_a_record_is_the_mean_of_its_steps():
    [first, *_] = fit(counting(steps=200), name="count").logs["metrics"]
    assert first == {"stage": "count", "step": 4, "step_squared": (0 + 1 + 4 + 9) / 4}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR2])
@pytest.mark.parametrize("when", [0, 41, 99])  # Before a record, within one, and the last.
def test_a_signal_saves_and_resuming_is_exact(tmp_path, number, when):
    settings = {"steps": 200, "peak": 40, "patience": 3, "validate_first": True}
    handler, done, heard = signal.getsignal(number), [], []
    with pytest.raises(Interrupted) as stop:
        fit(counting(at_step=signal_at(when, number), **settings), folder=tmp_path)
    assert stop.value.signal_number == number
    assert signal.getsignal(number) == handler

    resumed = fit(
        counting(at_step=done.append, **settings),
        folder=tmp_path,
        on_records=lambda log, records: heard.extend(records if log == "metrics" else []),
    )
    assert done == list(range(when + 1, 100))
    assert resumed == fit(counting(**settings))
    assert heard == resumed.logs["metrics"]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-20], lambda data: data[:40] + b"?" + data[41:]]
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("RLNLG_CHECKPOINT_SECONDS", "0")
    with pytest.raises(Interrupted):
        fit(counting(at_step=signal_at(6)), folder=tmp_path)
    newest, _ = saved_checkpoints(tmp_path)
    newest.write_bytes(damage(newest.read_bytes()))
    done = []
    assert fit(counting(at_step=done.append), folder=tmp_path) == fit(counting())
    assert done[0] == 6


@pytest.mark.parametrize(
    ("step_result", "message"),
    [
        (({"weight": np.float32(1)}, {"loss": np.nan}), "loss became nan by step 8"),
        (({"weight": np.float32("nan")}, {"loss": 0.0}), "the weights became nan by step 8"),
    ],
)
@pytest.mark.parametrize("seconds", ["0", "30"])
def test_nan_leaves_the_best_weights_usable(
    config, tmp_path, monkeypatch, step_result, message, seconds
):
    monkeypatch.setenv("RLNLG_CHECKPOINT_SECONDS", seconds)
    sound = counting().advance
    training = counting(advance=lambda state, step: sound(state, step) if step < 7 else step_result)
    with Run.for_training(tmp_path, config) as run, pytest.raises(UserError, match=message):
        fit(training, folder=run.stage_folder("fit"))
    assert Run(tmp_path).output("fit") == {"weight": 6}
