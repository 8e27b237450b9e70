"""The one training loop: logging, validation, early stopping, checkpoints and resuming."""

import logging
import math
import os
import signal
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.training import devices, hosts
from rlnlg.training.checkpoints import Checkpoint
from rlnlg.training.progress import describe, progress_bar
from rlnlg.training.run import Record
from rlnlg.training.stage import Training

_LOG = logging.getLogger(__name__)
_MOST_STEPS_A_RECORD = 20
# A scheduler warns a job with SIGUSR2, which Windows does not have.
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGUSR2")]

OnRecords = Callable[[str, list[Record]], None]


class Outcome(NamedTuple):
    """A stage's output, and the records of its `metrics` and `samples` logs."""

    output: Tree
    logs: dict[str, list[Record]]


class Interrupted(KeyboardInterrupt):
    """A signal stopped training, which was saved first."""

    def __init__(self, *signal_numbers: int) -> None:
        super().__init__(*signal_numbers)
        self.signal_numbers, self.signal_number = signal_numbers, signal_numbers[0]


def fit(
    training: Training,
    *,
    name: str = "training",
    folder: Path | None = None,
    on_records: OnRecords = lambda log, records: None,
) -> Outcome:
    """Runs a stage to its end. With a `folder`, saves checkpoints there and resumes from them.

    `on_records` gets every log record once, those of an earlier attempt included.
    """
    loop = _Loop(training, name, folder, on_records)
    if loop.history.step:
        _LOG.info("%s: resuming at step %d of %d", name, loop.history.step, training.steps)
    for log, records in loop.history.logs.items():
        on_records(log, records)
    if training.validate_first and loop.history.best_score is None:
        loop.validate()
    with (
        _deferred_signals() as signals,
        progress_bar(name, loop.history.step, training.steps) as bar,
    ):
        while not loop.done:
            loop.advance(bar)
            loop.save_if_needed(signals)
    if signals and not hosts.several():  # One that came after the last look.
        loop.save()
        raise Interrupted(*signals)
    best = loop.checkpoint.best
    return Outcome(loop.sound_output() if best is None else best, loop.history.logs)


class _Loop:
    def __init__(
        self, training: Training, name: str, folder: Path | None, on_records: OnRecords
    ) -> None:
        self.training, self.name, self.folder, self.on_records = training, name, folder, on_records
        self.checkpoint = (
            Checkpoint.newest(folder, training.state) if folder else Checkpoint(training.state)
        )
        self.history = self.checkpoint.history
        self.saved_at = time.monotonic()
        self.save_every = _seconds_between_checkpoints()
        self.validate_every = max(1, math.ceil(training.steps / training.validations))
        self.record_every = max(1, min(_MOST_STEPS_A_RECORD, training.steps // 50))

    @property
    def done(self) -> bool:
        out_of_patience = 0 < self.training.patience <= self.history.stale_validations
        return out_of_patience or self.history.step >= self.training.steps

    def advance(self, report: Callable) -> None:
        checkpoint, history = self.checkpoint, self.history
        # Running one step ahead keeps the device busy. Further ahead, queued steps hold memory.
        previous = history.unlogged[-1:]
        with devices.across_hosts():
            checkpoint.state, metrics = self.training.advance(checkpoint.state, history.step)
        jax.block_until_ready(previous)
        history.unlogged.append(dict(metrics))
        history.step += 1

        validating = history.step % self.validate_every == 0 or history.step == self.training.steps
        if validating or history.step % self.record_every == 0:
            report(history.step, self.record_metrics())
        if validating:
            self.validate()

    def save_if_needed(self, signals: list[int]) -> None:
        """Hosts must save together, so they confer whenever logging has made them wait anyway."""
        if hosts.several() and self.history.unlogged:
            return
        stop = int(max(hosts.each_value(signals[0] if signals else 0)))
        overdue = max(hosts.each_value(time.monotonic() - self.saved_at - self.save_every))
        if stop or overdue >= 0:
            self.save()
        if stop:
            raise Interrupted(*signals or [stop])

    def record_metrics(self) -> dict[str, float]:
        steps = self.fetch_metrics()
        names = dict.fromkeys(name for metrics in steps for name in metrics)
        means = {n: statistics.fmean(step[n] for step in steps if n in step) for n in names}
        self.history.unlogged = []
        self.record("metrics", [means])
        return means

    def fetch_metrics(self) -> list[dict[str, float]]:
        steps = [
            {name: float(value) for name, value in metrics.items()}
            for metrics in devices.to_host(self.history.unlogged)
        ]
        for metrics in steps:
            for name, value in metrics.items():
                if not math.isfinite(value):
                    raise self.diverged(f"{name} became {value}")
        self.history.unlogged = steps
        return steps

    def validate(self) -> None:
        if self.training.validate is None:
            return
        history, output = self.history, self.sound_output()
        score, metrics, samples = self.training.validate(jax.device_put(output))
        score = hosts.each_value(float(score))[0]  # Hosts must agree on when to stop.
        if math.isnan(score):
            raise self.diverged("the validation score became nan")
        improved = history.best_score is None or score > history.best_score
        if improved:
            self.checkpoint.best, history.best_score = output, score
        history.stale_validations = 0 if improved else history.stale_validations + 1
        values = {name: float(value) for name, value in (metrics or {"score": score}).items()}
        self.record("metrics", [{f"validation/{name}": value for name, value in values.items()}])
        self.record("samples", list(samples))
        place = f"{self.name} {history.step}/{self.training.steps}"
        _LOG.info("%s: validation %s%s", place, describe(values), " (best)" * improved)

    def sound_output(self) -> Tree:
        """A copy on the host, since the next step may reuse the state's memory."""
        output = devices.to_host(self.training.output(self.checkpoint.state))
        if any(_has_nan(leaf) for leaf in jax.tree.leaves(output)):
            raise self.diverged("the weights became nan")
        return jax.tree.map(np.array, output)

    def record(self, log: str, values: list[Record]) -> None:
        records = [{"stage": self.name, "step": self.history.step, **value} for value in values]
        self.history.logs[log] += records
        self.on_records(log, records)

    def save(self) -> None:
        self.fetch_metrics()
        self.sound_output()
        started = time.monotonic()
        if self.folder:
            self.checkpoint.save(self.folder)
        self.saved_at = time.monotonic()
        self.save_every = _seconds_between_checkpoints(self.saved_at - started)

    def diverged(self, what: str) -> UserError:
        kept = "Earlier checkpoints are intact."
        if self.folder and self.checkpoint.best is not None:
            self.checkpoint.save_best(self.folder)
            kept = "Its best weights so far are saved, and can be used."
        return UserError(
            f"{self.name} diverged: {what} by step {self.history.step}. {kept} "
            "A lower learning rate, in a new --workdir, may help."
        )


def _seconds_between_checkpoints(saving_took: float = 0.0) -> float:
    """Unless set, rare enough that a large model spends about 2% of its time saving."""
    try:
        return float(os.environ.get("RLNLG_CHECKPOINT_SECONDS") or max(30, 50 * saving_took))
    except ValueError as error:
        raise UserError("RLNLG_CHECKPOINT_SECONDS must be a number.") from error


def _has_nan(leaf: np.ndarray) -> bool:
    return bool(np.any(leaf != leaf))


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Notes signals, so that the loop can stop between steps. The second of a kind is obeyed."""
    received: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = _SIGNALS if in_main_thread else ()

    def note(number: int, frame: object) -> None:
        received.append(number)
        signal.signal(number, handlers[number])

    handlers = {int(number): signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
