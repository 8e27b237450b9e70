"""A sweep as Slurm jobs, through submitit.

Slurm holds each job until those that it needs have succeeded, so the command that submitted them
only watches: it may be stopped, and finds its jobs again when it is repeated.
"""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlnlg.errors import UserError
from rlnlg.sweeps.folder import SweepFolder
from rlnlg.sweeps.tasks import Task
from rlnlg.text.files import read_json
from rlnlg.training import storage
from rlnlg.training.sharing import Shared

_LOG = logging.getLogger(__name__)
_LONGEST_PAUSE = 30.0  # Seconds between looks at the queue.


@dataclass(frozen=True, kw_only=True)
class Slurm:
    """What each job asks for. Where a field is None, the cluster's default stands."""

    partition: str | None = None
    account: str | None = None
    gpus: int = 0
    cpus: int | None = None
    memory_gb: float | None = None
    minutes: int = 240
    requeues: int = 20  # How often a job that runs out of time goes back in the queue.
    setup: Sequence[str] = ()  # Shell lines to run first, such as `module load cuda`.
    options: Mapping[str, Any] = field(default_factory=dict)  # Any other flags of `sbatch`.
    device: str | None = None  # What a job must find: "gpu" if it asks for any, unless given.

    def run(self, tasks: Sequence[Task], folder: SweepFolder) -> None:
        """Submits the tasks that are not in the queue already, and waits for all of them."""
        executor = self._executor(folder.path / "slurm")
        record = executor.folder / "jobs.json"
        queued = _queued_jobs()
        if queued is None:
            raise UserError("squeue gets no answer from Slurm.")
        earlier = read_json(record, "utf-8") if record.exists() else {}
        jobs = {key: job for key, job in earlier.items() if (job, key) in queued}
        for task in tasks:
            if task.key not in jobs and not task.done:
                after = [jobs[key] for key in task.needs if key in jobs]
                jobs[task.key] = self._submit(executor, task, after)
                storage.write_json(record, jobs)
        _LOG.info("The jobs go on if you stop this command, and repeating it finds them again.")
        _watch([task for task in tasks if task.key in jobs], jobs, executor.folder)

    def _executor(self, folder: Path) -> Any:
        try:
            import submitit
        except ImportError as error:
            raise UserError("--slurm needs submitit: pip install 'rlnlg[slurm]'") from error
        if submitit.SlurmExecutor.affinity() < 0:
            raise UserError("--slurm needs Slurm's commands, and srun is not on the PATH.")
        executor = submitit.SlurmExecutor(folder, max_num_timeout=self.requeues)
        executor.update_parameters(
            partition=self.partition,
            account=self.account,
            gres=f"gpu:{self.gpus}" if self.gpus else None,
            cpus_per_task=self.cpus,
            mem=f"{round(self.memory_gb * 1024)}M" if self.memory_gb else None,
            time=self.minutes,
            setup=list(self.setup),
            stderr_to_stdout=True,
            wckey=None,
            additional_parameters={"requeue": True, "kill_on_invalid_dep": "yes", **self.options},
        )
        return executor

    def _submit(self, executor: Any, task: Task, after: Sequence[str]) -> str:
        from submitit.core.utils import FailedJobError

        task.forget_failure()
        dependency = ":".join(["afterok", *after]) if after else None
        executor.update_parameters(job_name=task.key, dependency=dependency)
        try:
            job = executor.submit(_Job(task, self.device or ("gpu" if self.gpus else None)))
        except FailedJobError as error:
            raise UserError(f"Slurm refused a job: {' '.join(str(error).split())}") from error
        _LOG.info("Job %s: %s", job.job_id, task.title)
        return job.job_id


@dataclass(frozen=True)
class _Job:
    task: Task
    device: str | None

    def __call__(self) -> None:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # As the command line does.
        from rlnlg.training import devices
        from rlnlg.training.loop import Interrupted

        logger = logging.getLogger("rlnlg")
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        try:
            _LOG.info("Devices: %s", devices.prepare(self.device))
        except UserError as error:
            self.task.fail(str(error))
            raise
        while True:
            try:
                if not self.task.attempt(Shared(self.task.folder.stages)):
                    raise SystemExit(1)  # So that Slurm drops the jobs that wait for this one.
                return
            except Interrupted as stop:
                # Training is saved. submitit requeues on its own signal and lets SIGTERM pass,
                # since a pre-emption sends that first.
                for number in stop.signal_numbers:
                    signal.raise_signal(number)

    def checkpoint(self) -> Any:
        """Tells submitit how to go on after a requeue: the same call resumes."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _watch(tasks: Sequence[Task], jobs: Mapping[str, str], logs: Path) -> None:
    """Waits until no job is in the queue. That needs no accounting database, as `sacct` would."""
    waiting, ended, pause = list(tasks), [], 1.0
    while waiting:
        time.sleep(pause)
        pause = min(pause * 1.2, _LONGEST_PAUSE)
        if (queued := _queued_jobs()) is None:
            continue
        for task in [task for task in waiting if (jobs[task.key], task.key) not in queued]:
            waiting.remove(task)
            ended.append(task)
            if task.done:
                _LOG.info("[%d/%d] %s: done", len(ended), len(tasks), task.title)
    for task in tasks:
        if not task.done and not task.folder.failure(*task.needs, task.key):
            job = jobs[task.key]
            task.fail(f"Job {job} ended without results. Its log is {logs / f'{job}_0_log.out'}.")


def _queued_jobs() -> set[tuple[str, str]] | None:
    """The id and name of each job that is waiting or running. None if Slurm does not answer."""
    command = ["squeue", "--me", "--all", "--noheader", "--format=%i %j"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False)
    if listing.returncode:
        _LOG.warning("%s", listing.stderr.strip())
        return None
    return {line.partition(" ")[::2] for line in listing.stdout.splitlines()}
