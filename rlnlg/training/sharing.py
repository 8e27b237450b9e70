"""What the runs of a sweep have in common: finished stages, and the data in memory."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rlnlg.training import storage
from rlnlg.training.run import OUTCOME


class Shared:
    """A folder with a stage folder for each identity. See `stage.identities`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._loaded: dict[str, Any] = {}

    def outcome_path(self, identity: str) -> Path:
        return self.folder / identity / OUTCOME

    def holds(self, identity: str) -> bool:
        return storage.is_whole(self.outcome_path(identity))

    def data(self, config: ConfigDict, load: Callable[[ConfigDict], Any]) -> Any:
        """`load(config)`, which is kept until a different config asks."""
        key = config.to_json(sort_keys=True)
        if key not in self._loaded:
            self._loaded.clear()
            self._loaded[key] = load(config)
        return self._loaded[key]
