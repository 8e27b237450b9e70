"""The pieces of a sweep that can each run on a machine of their own."""

import logging
import traceback
from dataclasses import dataclass

from ml_collections import ConfigDict

from rlnlg import methods
from rlnlg.errors import UserError
from rlnlg.sweeps.folder import SweepFolder
from rlnlg.training import storage
from rlnlg.training.run import Run
from rlnlg.training.sharing import Shared

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """A point or, with `stage`, a stage that several points share."""

    folder: SweepFolder
    key: str
    title: str
    needs: tuple[str, ...]  # The keys of the tasks that must end first.
    config: ConfigDict
    stage: str | None = None

    @property
    def done(self) -> bool:
        """Only what a task has left on the disk counts."""
        if self.stage:
            return Shared(self.folder.stages).holds(self.key)
        run = Run.begun(self.folder.run_folder(self.key))
        return bool(run and run.finished)

    def attempt(self, shared: Shared) -> bool:
        """Says whether it worked. A failure is written down, and is no reason to stop others."""
        try:
            if self.stage:
                methods.train_shared_stage(self.config, self.stage, shared)
            else:
                methods.train(self.config, self.folder.run_folder(self.key), shared=shared)
        except Exception as error:
            reason = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            self.fail(f"{reason}\n\n{traceback.format_exc()}")
            return False
        return True

    def fail(self, reason: str) -> None:
        _LOG.warning("%s failed: %s", self.title, reason.partition("\n")[0])
        storage.write_text(self.folder.failure_path(self.key), reason)

    def forget_failure(self) -> None:
        storage.remove([self.folder.failure_path(self.key)])
