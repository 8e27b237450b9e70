"""Running a sweep."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ml_collections import ConfigDict

from rlnlg.sweeps.folder import MANIFEST, SweepFolder
from rlnlg.sweeps.plan import Plan
from rlnlg.sweeps.points import Sweep
from rlnlg.sweeps.slurm import Slurm
from rlnlg.sweeps.summary import Summary, summarise
from rlnlg.sweeps.tasks import Task
from rlnlg.training import folders
from rlnlg.training.sharing import Shared

_LOG = logging.getLogger(__name__)


def run(
    config: ConfigDict, sweep: Sweep, workdir: Path | str, *, slurm: Slurm | None = None
) -> Summary:
    """Trains whatever `workdir` lacks of a sweep: in this process, or as Slurm jobs."""
    folder = SweepFolder(Path(workdir))
    plan = Plan(config, sweep, folder)
    with folders.claimed(folder.path, MANIFEST, folder.entries):
        tasks = plan.tasks()
        folder.list_points(plan.entries())
        if slurm:
            slurm.run(tasks, folder)
        else:
            _run_here(tasks, Shared(folder.stages))
        return summarise(workdir)


def _run_here(tasks: Sequence[Task], shared: Shared) -> None:
    """One process runs them all, so points that differ in traced values compile only once."""
    failed: set[str] = set()
    for task in tasks:
        task.forget_failure()
    for number, task in enumerate(tasks, 1):
        if failed.isdisjoint(task.needs):
            _LOG.info("[%d/%d] %s", number, len(tasks), task.title)
            if task.attempt(shared):
                continue
        failed.add(task.key)
