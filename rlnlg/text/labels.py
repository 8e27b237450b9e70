"""Questions with their answers and paragraphs, from SQuAD JSON, JSON Lines or a table."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rlnlg.errors import UserError
from rlnlg.text.files import file_type, read_json, read_json_lines, report_skipped
from rlnlg.text.tables import column_name, read_table
from rlnlg.text.words import units

_LOG = logging.getLogger(__name__)
_COLUMNS = ("question", "answer", "context", "answer_start", "id", "title")
_NEARBY_CHARACTERS = 100
_IDS_SHOWN = 10

Record = dict[str, Any]


class Label(NamedTuple):
    id: str
    title: str
    context: str
    question: str
    answers: tuple[str, ...] = ()  # any of them is right
    start: int | None = None  # where `answers[0]` begins in the context, if that is known


def read_questions(path: Path, encoding: str | None = None) -> list[Label]:
    """Every question of a file as it stands, answered or not."""
    records = enumerate(read_records(path, _COLUMNS, encoding), 1)
    return [_label(record, place, number) for number, (place, record) in records]


def read_labels(path: Path, encoding: str | None = None) -> list[Label]:
    """The answered questions of a file. Where `start` is set, the answer really stands there."""
    questions = read_questions(path, encoding)
    given = [
        label
        for label in questions
        if label.answers and label.question.strip() and label.context.strip()
    ]
    report_skipped(len(questions) - len(given), "rows without a question, answer or context", path)
    labels = [label._replace(start=_locate(label)) for label in given]
    moved = [
        new for old, new in zip(given, labels, strict=True) if old.start not in (None, new.start)
    ]
    _report(path, "Repaired the wrong offset of", (x for x in moved if x.start is not None))
    _report(
        path,
        "Cannot train on answers that are not in their context, or are in it twice and not at "
        "their offset. That affects",
        (label for label in labels if label.start is None),
    )
    return labels


def read_records(
    path: Path, columns: Iterable[str], encoding: str | None = None
) -> Iterator[tuple[str, Record]]:
    """Flat records with lower-case keys, each with its place in the file for messages."""
    rows: Iterable[tuple[int, Any]]
    if file_type(path) == "json" and not _is_json_lines(path, encoding):
        for number, value in enumerate(_flatten(read_json(path, encoding), path), 1):
            yield f"{path}, entry {number}", value
        return
    if file_type(path) in ("csv", "tsv", "txt"):
        table = read_table(path, list(columns), encoding)
        if table.header is None:
            raise UserError(f"{path} needs a header row that names its columns.")
        rows = table.records()
    else:
        rows = read_json_lines(path, encoding)
    for line, value in rows:
        for record in _flatten(value, f"{path}, line {line}"):
            yield f"{path}, line {line}", record


def to_squad(labels: Iterable[Label]) -> Record:
    """The SQuAD 1.1 form of located labels."""
    articles: dict[str, dict[str, list[Record]]] = {}
    for label in labels:
        answers = [{"text": label.answers[0], "answer_start": label.start}]
        entry = {"id": label.id, "question": label.question, "answers": answers}
        articles.setdefault(label.title, {}).setdefault(label.context, []).append(entry)
    data = [
        {"title": title, "paragraphs": [{"context": c, "qas": qas} for c, qas in contexts.items()]}
        for title, contexts in articles.items()
    ]
    return {"version": "1.1", "data": data}


def _is_json_lines(path: Path, encoding: str | None) -> bool:
    """Hugging Face's `to_json` writes JSON Lines under the name `.json`."""
    lines = read_json_lines(path, encoding)
    try:
        return next(lines, None) is not None and next(lines, None) is not None
    except UserError:
        return False


def _flatten(value: Any, place: Path | str, inherited: Record | None = None) -> Iterator[Record]:
    """SQuAD nests questions in paragraphs in articles; each question inherits their fields."""
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            raise UserError(f"{place}: expected a JSON object, but found {item!r:.40}.")
        record = {**(inherited or {}), **{column_name(key): item[key] for key in item}}
        inner = next((key for key in ("data", "paragraphs", "qas") if key in record), None)
        if inner is None:
            yield record
        else:
            yield from _flatten(record.pop(inner) or [{}], place, record)


def _label(record: Record, place: str, number: int) -> Label:
    for field in ("question", "context"):
        if field not in record and (field == "context" or "version" not in record):
            raise UserError(f"{place}: no {field!r}. Labels need question, answer and context.")
    answers = [(_text(text, place), start) for text, start in _answers(record)]
    answers = [(text, _offset(start, place)) for text, start in answers if text.strip()]
    start = answers[0][1] if answers else None
    if start is not None:
        start += len(answers[0][0]) - len(answers[0][0].lstrip())
    return Label(
        id=_text(record.get("id"), place).strip() or str(number),
        title=_text(record.get("title"), place).strip(),
        context=_text(record["context"], place),
        question=_text(record.get("question"), place).strip(),
        answers=tuple(text.strip() for text, _ in answers),
        start=start,
    )


def _answers(record: Record) -> list[tuple[Any, Any]]:
    """Texts and offsets, from SQuAD's list of objects, Hugging Face's object of lists, or cells."""
    answers = record.get("answers", record.get("answer"))
    if isinstance(answers, dict) and isinstance(answers.get("text"), list):
        starts = _as_list(answers.get("answer_start"))
        return list(zip(answers["text"], starts + [None] * len(answers["text"]), strict=False))
    return [
        (answer.get("text"), answer.get("answer_start"))
        if isinstance(answer, dict)
        else (answer, record.get("answer_start"))
        for answer in _as_list(answers)
    ]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any, place: str) -> str:
    if isinstance(value, list | dict):
        raise UserError(f"{place}: expected text, but found {value!r:.40}.")
    return "" if value is None else str(value)


def _offset(value: Any, place: str) -> int | None:
    text = _text(value, place).strip()
    if not text:
        return None
    if whole := re.fullmatch(r"(-?\d{1,9})(?:[.,]0{1,2})?", text):
        return int(whole[1])
    raise UserError(f"{place}: answer_start must be a plain whole number, not {text!r:.40}.")


def _locate(label: Label) -> int | None:
    context, answer = label.context, label.answers[0]
    if label.start is not None and label.start >= 0 and context.startswith(answer, label.start):
        return label.start
    found = [match.start() for match in re.finditer(re.escape(answer), context)]
    if len(found) == 1:
        return found[0]
    if not found or label.start is not None:
        return None
    return max(found, key=lambda start: _fit(label, start))


def _fit(label: Label, start: int) -> tuple[bool, int]:
    """With no offset given, prefer an occurrence of whole words, then one amid the question's."""
    context, end = label.context, start + len(label.answers[0])
    whole = not (context[start - 1 : start].isalnum() or context[end : end + 1].isalnum())
    nearby = context[max(start - _NEARBY_CHARACTERS, 0) : end + _NEARBY_CHARACTERS].lower()
    return whole, sum(word.strip("?,.") in nearby for word in units(label.question.lower()))


def _report(path: Path, what: str, labels: Iterable[Label]) -> None:
    if ids := [label.id for label in labels]:
        shown = ", ".join(ids[:_IDS_SHOWN]) + (", ..." if len(ids) > _IDS_SHOWN else "")
        _LOG.warning("%s: %s %d questions: %s", path, what, len(ids), shown)
