"""Pytrees on disk: MessagePack inside gzip, whose checksum reveals a damaged file."""

import gzip
import json
import logging
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rlnlg.errors import UserError
from rlnlg.training import hosts

SUFFIX = ".msgpack.gz"
PARTIAL_SUFFIX = ".partial"

_LOG = logging.getLogger(__name__)


class DamagedFileError(UserError):
    """A saved file does not hold what was written to it."""


@hosts.first_only
def save(path: Path, tree: Any) -> None:
    """Saves nested dicts, lists, strings, numbers and arrays."""
    from flax import serialization  # Opening a run's config or results should not import JAX.

    # Weights barely compress, so level zero only adds the checksum.
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 0, file, mtime=0) as packed,
    ):
        packed.write(serialization.msgpack_serialize(tree))


def load(path: Path) -> Any:
    from flax import serialization

    try:
        return serialization.msgpack_restore(gzip.decompress(path.read_bytes()))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise DamagedFileError(f"{path} is damaged ({error}).") from error


def first_whole(paths: Iterable[Path]) -> Any:
    """Loads the first file that is undamaged, if any is."""
    for path in paths:
        try:
            return load(path)
        except DamagedFileError as error:
            _LOG.warning("%s Going back to what came before it.", error)
    return None


def is_whole(path: Path) -> bool:
    """Whether something that `save` wrote is there, and undamaged."""
    try:
        return bool(gzip.decompress(path.read_bytes()))
    except FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error:
        return False


@hosts.first_only
def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


@hosts.first_only
def append_text(path: Path, text: str) -> None:
    with _explaining(path), path.open("ab") as file:
        file.write(text.encode(errors="backslashreplace"))


@hosts.first_only
def link(source: Path, path: Path) -> None:
    """Gives a file a second name, or copies it where there are no hard links.

    The names are independent, because a saved file is only ever replaced, never changed.
    """
    with _explaining(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
    try:
        path.hardlink_to(source)
    except OSError:
        with source.open("rb") as original, replacing(path) as file:
            shutil.copyfileobj(original, file)


@hosts.first_only
def remove(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on the disk."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        with _explaining(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Could not write {path}: {error.strerror}. What was saved before is intact."
        ) from error
