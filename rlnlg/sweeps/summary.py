"""A sweep's results, with intervals over seeds."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rlnlg.errors import UserError
from rlnlg.sweeps.folder import MANIFEST, SweepFolder
from rlnlg.training.run import Run


class Estimate(NamedTuple):
    """One metric of one system, over seeds."""

    values: tuple[float, ...]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    @property
    def margin(self) -> float | None:
        """Half the width of the mean's 95% Student's t interval. One seed gives none."""
        count = len(self.values)
        if count < 2 or not math.isfinite(self.mean):
            return None
        from scipy.special import stdtrit

        return float(stdtrit(count - 1, 0.975)) * statistics.stdev(self.values) / math.sqrt(count)


class Summary(NamedTuple):
    """A variant is a point without its seed. A lone run is the variant with an empty name."""

    runs: dict[str, list[Run]]  # Each variant's finished runs.
    failures: dict[str, str]  # Why each other point has no results.
    begun: dict[str, list[Run]]  # All its runs, finished or not.

    @property
    def estimates(self) -> dict[str, dict[str, dict[str, Estimate]]]:
        """`{variant: {system: {metric: estimate}}}`"""
        return {variant: _pool(runs) for variant, runs in self.runs.items()}


def summarise(workdir: Path | str) -> Summary:
    """What a sweep folder or a run folder holds so far."""
    summary = Summary({}, {}, {})
    for name, variant, run, failure in _points(Path(workdir)):
        if run:
            summary.begun.setdefault(variant, []).append(run)
        if run and run.finished:
            summary.runs.setdefault(variant, []).append(run)
        else:
            summary.failures[name] = failure or "It has not finished."
    return summary


def _points(path: Path) -> list[tuple[str, str, Run | None, str | None]]:
    if run := Run.begun(path):
        return [(f"seed={run.config.seed}", "", run, None)]
    if not (path / MANIFEST).exists():
        raise UserError(f"{path} holds neither a run nor a sweep.")
    folder = SweepFolder(path)
    return [
        (name, variant, Run.begun(folder.run_folder(key)), folder.failure(*needs, key))
        for name, variant, key, needs in folder.entries()
    ]


def _pool(runs: Sequence[Run]) -> dict[str, dict[str, Estimate]]:
    values: dict[str, dict[str, list[float]]] = {}
    for run in runs:
        for system, row in run.results().items():
            for metric, value in row.items():
                values.setdefault(system, {}).setdefault(metric, []).append(value)
    return {
        system: {metric: Estimate(tuple(column)) for metric, column in row.items()}
        for system, row in values.items()
    }
