"""Pytrees on disk: MessagePack inside gzip, whose checksum reveals a damaged file."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rlnlg.errors import UserError

SUFFIX = ".msgpack.gz"
PARTIAL_SUFFIX = ".partial"


class DamagedFileError(UserError):
    """A saved file does not hold what was written to it."""


def save(path: Path, tree: Any) -> None:
    """Saves nested dicts, lists, strings, numbers and arrays."""
    from flax import serialization  # Opening a run's config or results should not import JAX.

    # Weights barely compress, so level zero only adds the checksum.
    with replacing(path) as file, gzip.GzipFile("", "wb", 0, file, mtime=0) as packed:
        packed.write(serialization.msgpack_serialize(tree))


def load(path: Path) -> Any:
    from flax import serialization

    try:
        return serialization.msgpack_restore(gzip.decompress(path.read_bytes()))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise DamagedFileError(f"{path} is damaged ({error}).") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on the disk."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(
            f"Could not write {path}: {error.strerror}. What was saved before is intact."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()
