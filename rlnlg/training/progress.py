"""A progress bar on a terminal, and occasional lines anywhere else."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

_LOG = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 30

Report = Callable[[int, Mapping[str, float]], None]


@contextmanager
def progress_bar(name: str, first_step: int, steps: int) -> Iterator[Report]:
    """Gives a function to call with the step and the latest metrics."""
    console = Console(stderr=True)
    columns = (
        name,
        BarColumn(20),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "{task.description}",
    )
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("", completed=first_step, total=steps)
    last_line = time.monotonic()

    def report(step: int, metrics: Mapping[str, float]) -> None:
        nonlocal last_line
        bar.update(task, completed=step, description=describe(dict(list(metrics.items())[:3])))
        if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            _LOG.info("%s %d/%d: %s", name, step, steps, describe(metrics))
            last_line = time.monotonic()

    with bar:
        yield report


def describe(metrics: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in metrics.items())
