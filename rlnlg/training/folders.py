"""What run folders and sweep folders have in common: a manifest, a format and one writer."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import filelock

from rlnlg.errors import UserError
from rlnlg.text.files import read_json
from rlnlg.training import hosts, storage

FORMAT = 1

_LOCK = ".lock"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", "lost+found")  # Left by the system.


def read_manifest(folder: Path, name: str, kind: str, mark: str) -> dict[str, Any]:
    """The JSON file that makes a folder ours. The key `mark` tells it from other programs'."""
    saved = read_json(folder / name, "utf-8") if (folder / name).is_file() else None
    version = saved.pop("format", None) if isinstance(saved, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UserError(
            f"{folder} has format {version}, and this rlnlg reads up to {FORMAT}. Upgrade rlnlg."
        )
    if not (isinstance(saved, dict) and isinstance(version, int) and mark in saved):
        raise UserError(f"{folder} is not a {kind} folder.")
    return saved


@contextmanager
def claimed(folder: Path, manifest: str, read: Callable[[], object]) -> Iterator[None]:
    """Sole use of a folder that is new, or empty, or has a manifest that `read` accepts."""
    if folder.is_file():
        raise UserError(f"{folder} is a file. --workdir needs a new or empty folder.")
    if (folder / manifest).exists():
        read()
    elif folder.is_dir():
        harmless = (_LOCK, manifest + storage.PARTIAL_SUFFIX, *_LITTER)
        if others := [path.name for path in folder.iterdir() if path.name not in harmless]:
            raise UserError(f"{folder} holds other files, such as {min(others)}. Use a new folder.")
    with locked(folder):
        yield


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so a killed run leaves none."""
    with ExitStack() as held:
        _lock(folder, held)
        yield


@hosts.first_only
def _lock(folder: Path, held: ExitStack) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held.enter_context(filelock.FileLock(folder / _LOCK).acquire(blocking=False))
    except filelock.Timeout as error:
        raise UserError(f"Another process is training in {folder}.") from error
