"""A sweep of eight RL settings over one pre-trained model, beside eight `train` commands.

Both sides are whole commands on the seq2seq demo as it ships. `sweep` has JAX's compilation cache
filled for both. In `sweep_cold` both start with it empty, and the first `train` fills it for the
other seven. This file is also the sweep's file.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ml_collections import ConfigDict

from benchmarks.harness import Comparison, Timing
from rlnlg import methods, sweeps
from rlnlg.sweeps.points import Point
from rlnlg.training.run import Run


def get_config(preset: str = "demo") -> ConfigDict:
    return methods.get_config("seq2seq", preset)


def get_sweep() -> sweeps.Sweep:
    return sweeps.grid(
        {"rl.optimizer.learning_rate": [5e-4, 1e-3], "rl.kl": [0.01, 0.02, 0.05, 0.1]}
    )


def measure(data: Path) -> list[Comparison]:
    points = get_sweep().points
    sweep, trains = ["sweep", __file__], [_train_command(point) for point in points]
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = Path(name, "ours"), Path(name, "theirs")
        cold_sweep, warm_sweep = _time(sweep, ours / "cold"), _time(sweep, ours / "warm")
        cold_train = _time(trains[0], theirs / "cold")
        warm_trains = [_time(train, theirs / str(number)) for number, train in enumerate(trains)]
        swept = sweeps.summarise(ours / "warm").runs
        for number, point in enumerate(points):
            _check_same(swept[point.variant][0], Run(theirs / str(number)))
    warm, cold = sum(warm_trains), cold_train + sum(warm_trains[1:])
    cases = {
        "sweep": (Timing(warm_sweep, cold_sweep), Timing(warm, cold)),
        "sweep_cold": (Timing(cold_sweep, cold_sweep), Timing(cold, cold)),
    }
    return [Comparison(case, "eight train commands", 3.0, *both) for case, both in cases.items()]


def _train_command(point: Point) -> list[str]:
    changes = [f"--config.{key}={value}" for key, value in point.changes.items()]
    return ["train", "seq2seq", f"--config={__file__}", *changes]


def _time(command: list[str], workdir: Path) -> float:
    """Runs that lie in one folder share a compilation cache."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(workdir.parent / "cache")}
    program = [sys.executable, "-m", "rlnlg", *command, f"--workdir={workdir}"]
    started = time.perf_counter()
    subprocess.run(program, env=environment, stdout=sys.stderr, check=True)
    return time.perf_counter() - started


def _check_same(swept: Run, alone: Run) -> None:
    if (swept.results(), swept.log("metrics")) != (alone.results(), alone.log("metrics")):
        raise AssertionError(f"{swept.folder.name} differs from the run that `train` made.")
