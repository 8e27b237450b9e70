"""Sentences, and source and target pairs: plain text, tables, JSON Lines and parallel files."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rlnlg.errors import UserError
from rlnlg.text.files import file_type, read_json, read_json_lines, read_lines, report_skipped
from rlnlg.text.tables import column_name, read_table
from rlnlg.text.words import printable

# What else people call the two columns, when the config does not name them.
_OTHER_NAMES = {
    "source": ("src", "input", "text", "sentence"),
    "target": ("tgt", "trg", "ref", "reference", "references", "targets", "output"),
}
_RECORD_TYPES = ("csv", "tsv", "json", "jsonl", "ndjson")


class Pair(NamedTuple):
    """A source, its references (none for a lone sentence) and every field of its record."""

    source: str
    targets: tuple[str, ...] = ()
    fields: Mapping[str, Any] | None = None


def read_pairs(
    files: list[Path],
    *,
    source: str = "source",
    target: str = "target",
    encoding: str | None = None,
) -> list[Pair]:
    """Reads the files of one part.

    `source` and `target` name columns, fields, or the suffixes of parallel files. Several
    references are numbered (`ref0`, `ref1`) or, in JSON, a list.
    """
    names = _Names((source, *_OTHER_NAMES.get(source, ())), (target, *_OTHER_NAMES.get(target, ())))
    by_stem: dict[Path, dict[str, Path]] = {}
    pairs: list[Pair] = []
    for file in files:
        if file_type(file) in _RECORD_TYPES:
            pairs += _from_records(_records(file, names, encoding), file, names)
        else:
            stem = file.with_name(Path(file.name.removesuffix(".gz")).stem)
            by_stem.setdefault(stem, {})[file_type(file)] = file
    for stem, by_suffix in by_stem.items():
        pairs += _from_text_files(stem, by_suffix, names, encoding)

    if any(pair.targets for pair in pairs):
        complete = [pair for pair in pairs if pair.source and pair.targets]
    else:
        complete = [pair for pair in pairs if pair.source]
    report_skipped(len(pairs) - len(complete), "examples with an empty source or target", files[0])
    return complete


class _Names(NamedTuple):
    """What the source and the target may be called, best first."""

    source: tuple[str, ...]
    target: tuple[str, ...]

    def find(self, keys: Iterable[str]) -> tuple[str | None, list[str]]:
        """The key of the source and the keys of the references."""
        by_name = {column_name(key): key for key in keys}
        sources = [by_name[name] for name in map(column_name, self.source) if name in by_name]
        for name in map(column_name, self.target):
            numbered = re.compile(re.escape(name) + r"_?\d*")
            if targets := [key for plain, key in by_name.items() if numbered.fullmatch(plain)]:
                break
        return (sources[0] if sources else None), targets


def _records(path: Path, names: _Names, encoding: str | None) -> Iterable[tuple[int, Any]]:
    if file_type(path) in ("jsonl", "ndjson"):
        return read_json_lines(path, encoding)
    if file_type(path) == "json":
        values = read_json(path, encoding)
        return [(1, value) for value in (values if isinstance(values, list) else [values])]
    table = read_table(path, names.source + names.target, encoding)
    if table.header is not None:
        return table.records()
    if table.rows and len(table.rows[0].cells) > 2:
        raise UserError(
            f"{path}, line {table.rows[0].line}: more than two columns, and none is called "
            f"{names.source[0]!r}. Name them with --config.data.source and --config.data.target."
        )
    header = (names.source[0], names.target[0])
    return [(row.line, dict(zip(header, row.cells, strict=False))) for row in table.rows]


def _from_records(records: Iterable[tuple[int, Any]], path: Path, names: _Names) -> Iterator[Pair]:
    columns: dict[tuple[str, ...], tuple[str | None, list[str]]] = {}
    for line, record in records:
        if not isinstance(record, dict):
            raise UserError(f"{path}, line {line}: expected an object with named fields.")
        keys = tuple(record)
        if keys not in columns:
            columns[keys] = names.find(keys)
        source, targets = columns[keys]
        # Only the default target may be absent: a name that the user gave must exist.
        if source is None or (not targets and len(names.target) == 1):
            raise UserError(
                f"{path}, line {line}: no {(names.target if source else names.source)[0]!r} among "
                f"{', '.join(keys)}. Set --config.data.source and --config.data.target."
            )
        texts = [record[source]]
        for key in targets:
            texts += record[key] if isinstance(record[key], list) else [record[key]]
        if any(isinstance(text, list | dict) for text in texts):
            raise UserError(f"{path}, line {line}: the source and the target must be text.")
        yield _pair(["" if text is None else str(text) for text in texts], record)


def _from_text_files(
    stem: Path, by_suffix: dict[str, Path], names: _Names, encoding: str | None
) -> list[Pair]:
    source, targets = names.find(by_suffix)
    if source is not None and targets:
        return _from_parallel([by_suffix[suffix] for suffix in (source, *targets)], encoding)
    languages = [s for s in by_suffix if re.fullmatch("[a-z]{2,3}", s) and s not in ("txt", "md")]
    if len(languages) > 1 or targets or (source is not None and len(names.target) == 1):
        raise UserError(
            f"{stem}.*: found the suffixes {', '.join(by_suffix)}, but parallel files need both a "
            "source and a target. Name them with --config.data.source and --config.data.target."
        )
    pairs: list[Pair] = []
    for path in by_suffix.values():
        lines = [line for line in read_lines(path, encoding) if line.strip()]
        if sum("\t" in line.strip() for line in lines) > len(lines) / 2:
            pairs += _from_records(_records(path, names, encoding), path, names)
        else:
            pairs += [Pair(printable(line)) for line in lines]
    return pairs


def _from_parallel(paths: list[Path], encoding: str | None) -> list[Pair]:
    columns = [read_lines(path, encoding) for path in paths]
    for lines in columns:
        while lines and not lines[-1].strip():
            lines.pop()
    for path, lines in zip(paths, columns, strict=True):
        if len(lines) != len(columns[0]):
            raise UserError(
                f"{paths[0]} has {len(columns[0]):,} lines but {path} has {len(lines):,}. "
                "Parallel files must match line for line."
            )
    return [_pair(texts) for texts in zip(*columns, strict=True) if any(map(str.strip, texts))]


def _pair(texts: Iterable[str], fields: Mapping[str, Any] | None = None) -> Pair:
    source, *targets = map(printable, texts)
    return Pair(source, tuple(filter(None, targets)), fields)
