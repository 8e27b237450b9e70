"""Bytes to text, lines and JSON. Every reader opens its files through this module."""

import codecs
import contextlib
import gzip
import io
import json
import logging
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer

from rlnlg.errors import UserError

MAX_LINE_LENGTH = 1_000_000

_LOG = logging.getLogger(__name__)
# Left to choose among all encodings, the detector misreads short Western texts.
_DETECTED_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Offered only so that they are not taken for Windows-1252. It cannot tell them from their kin.
_REFUSED_ENCODINGS = ["gb18030", "cp932"]
_NAME_THE_ENCODING = "name its encoding with --encoding (for example gb18030 or shift_jis)"


def file_type(path: Path) -> str:
    """The lower-case suffix without its dot, looking through `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix.lstrip(".")


def data_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files less the hidden ones, licences and read-me files."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path}: no such file or folder.")
    not_data = (".", "~$", "__macosx", "readme", "license", "licence", "thumbs.db", "desktop.ini")
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not any(part.lower().startswith(not_data) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise UserError(f"{path}: the folder holds no data files.")
    return files


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with `\\n` for every kind of line end."""
    with _open(path, encoding) as file:
        try:
            return file.read().removeprefix("\ufeff")
        except UnicodeError as error:
            raise _undecodable(path, file) from error


def stream_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file or, given None, of standard input. Blank lines keep their places.

    Only CR and LF end a line: a Unicode line separator is part of its sentence.
    """
    name = path or "standard input"
    if path is None:
        file: TextIO = io.TextIOWrapper(sys.stdin.buffer, _codec(encoding or "utf-8"))
    else:
        file = _open(path, encoding)
    try:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            line = line.removesuffix("\n")
            if len(line) > MAX_LINE_LENGTH:
                raise UserError(f"{name}, line {number}: over {MAX_LINE_LENGTH:,} characters.")
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise _undecodable(name, file) from error


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    return list(stream_lines(path, encoding))


def read_json(path: Path, encoding: str | None = None) -> Any:
    return _parse_json(read_text(path, encoding), path, first_line=1)


def read_json_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, Any]]:
    """Each non-blank line's number and value."""
    for number, line in enumerate(stream_lines(path, encoding), 1):
        if line.strip():
            yield number, _parse_json(line, path, first_line=number)


def report_skipped(count: int, what: str, where: Path | None = None) -> None:
    """Nothing is left out without a word."""
    if count:
        place = f"{where}: " if where else ""
        _LOG.warning("%sSkipped %s %s.", place, f"{count:,}", what)


def _open(path: Path, encoding: str | None) -> TextIO:
    try:
        data = path.read_bytes()
        if path.suffix.lower() == ".gz":
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', None) or error}.") from error
    return io.TextIOWrapper(io.BytesIO(data), _codec(encoding or _detect(data, path)))


def _detect(data: bytes, path: Path) -> str:
    # The detector can prefer Windows-1252 even for valid UTF-8, if that mixes scripts.
    with contextlib.suppress(UnicodeError):
        if "\0" not in data.decode():
            return "utf_8"
    candidates = _DETECTED_ENCODINGS + _REFUSED_ENCODINGS
    match = charset_normalizer.from_bytes(data, cp_isolation=candidates).best()
    if match is None or match.encoding in _REFUSED_ENCODINGS:
        raise UserError(
            f"{path} does not look like UTF-8, UTF-16 or Windows-1252 text: {_NAME_THE_ENCODING}."
        )
    if match.encoding == "cp1252":
        _LOG.warning("%s: assumed Windows-1252. If that is wrong, %s.", path, _NAME_THE_ENCODING)
    return match.encoding


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise UserError(f"There is no encoding called {name!r}.") from error


def _undecodable(name: Path | str, file: TextIO) -> UserError:
    return UserError(f"{name} is not {file.encoding} text: {_NAME_THE_ENCODING}.")


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(f"{path}, line {line}: not valid JSON ({error.msg}).") from error
    except RecursionError as error:
        raise UserError(f"{path}, line {first_line}: the JSON is nested too deeply.") from error
