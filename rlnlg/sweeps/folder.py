"""The sweep folder: a list of points, their run folders, and the stages that they share."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rlnlg.training import folders, storage

MANIFEST = "sweep.json"


class Entry(NamedTuple):
    """A point, as the folder lists it."""

    name: str
    variant: str
    key: str  # Names its run folder, and the task that finishes it.
    needs: Sequence[str]  # The keys of the shared stages that it waits for.


class SweepFolder(NamedTuple):
    path: Path

    @property
    def stages(self) -> Path:
        return self.path / "stages"

    def run_folder(self, key: str) -> Path:
        return self.path / "runs" / key

    def entries(self) -> list[Entry]:
        manifest = folders.read_manifest(self.path, MANIFEST, "sweep", "points")
        return [Entry(**entry) for entry in manifest["points"]]

    def list_points(self, entries: Sequence[Entry]) -> None:
        points = [entry._asdict() for entry in entries]
        storage.write_json(self.path / MANIFEST, {"format": folders.FORMAT, "points": points})

    def failure_path(self, key: str) -> Path:
        """Exists if the task failed. Its first line says why, and any others give the details."""
        return self.path / "failures" / f"{key}.txt"

    def failure(self, *keys: str) -> str | None:
        """Why the first of these tasks to have failed did."""
        for path in map(self.failure_path, keys):
            if path.exists():
                return path.read_text("utf-8").partition("\n")[0]
        return None
