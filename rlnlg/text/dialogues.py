"""Dialogues: `__eou__` lines, JSON with `turns` or chat `messages`, and message logs in tables."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from rlnlg.errors import UserError
from rlnlg.text.files import file_type, read_json, read_json_lines, report_skipped, stream_lines
from rlnlg.text.tables import column_name, read_table
from rlnlg.text.times import readings_in_seconds
from rlnlg.text.words import printable

Dialogue = tuple[str, ...]  # Its turns. The speaker changes with each.

_END_OF_TURN = "__eou__"
_SPEAKERLESS_ROLES = ("system", "developer", "tool", "function")
_USUAL_NAMES = {
    "text": ("text", "message", "utterance", "content", "body"),
    "dialogue": tuple(
        thing + ending
        for ending in ("_id", "id", "")
        for thing in ("dialogue", "dialog", "conversation", "conv", "chat", "thread", "session")
    ),
    "speaker": ("speaker", "speaker_id", "author", "sender", "from", "user", "username", "role"),
    "time": ("timestamp", "datetime", "date_time", "created_at", "sent_at", "time"),
    "date": ("date",),
}


class LogFormat(NamedTuple):
    """How to read a table of messages. A column with no name here is found by its usual ones."""

    text: str = ""
    dialogue: str = ""
    speaker: str = ""
    time: str = ""
    gap_minutes: float = 30.0  # Without dialogue ids, a longer silence ends a dialogue.
    date_order: str = ""  # "dmy" or "mdy", for a log whose dates could be either.


class _Message(NamedTuple):
    text: str
    speaker: str = ""  # If unknown, the message is a turn of its own.
    dialogue: str = ""
    seconds: float = 0.0


def read_dialogues(
    files: Iterable[Path],
    log: LogFormat = LogFormat(),  # noqa: B008 (immutable)
    encoding: str | None = None,
) -> list[Dialogue]:
    """The dialogues of two turns or more. A file's suffix gives its format."""
    dialogues: list[Dialogue] = []
    for path in files:
        if file_type(path) in ("csv", "tsv"):
            found = _from_log(path, log, encoding)
        elif file_type(path) in ("json", "jsonl", "ndjson"):
            found = list(_from_json(path, encoding))
        else:
            found = list(_from_marked_lines(path, encoding))
        whole = [dialogue for dialogue in found if len(dialogue) > 1]
        report_skipped(len(found) - len(whole), "dialogues with fewer than two turns", path)
        dialogues += whole
    return dialogues


def _turns(messages: Iterable[_Message]) -> Dialogue:
    """Joins one speaker's consecutive messages."""
    turns: list[str] = []
    last_speaker = ""
    for message in messages:
        if text := printable(message.text):
            speaker = unicodedata.normalize("NFKC", message.speaker).casefold().strip(" .:")
            turns.append(f"{turns.pop()} {text}" if speaker and speaker == last_speaker else text)
            last_speaker = speaker
    return tuple(turns)


def _from_marked_lines(path: Path, encoding: str | None) -> Iterator[Dialogue]:
    lines = [line for line in stream_lines(path, encoding) if line.strip()]
    if lines and not any(_END_OF_TURN in line for line in lines):
        raise UserError(
            f"{path}: no line has {_END_OF_TURN} between its turns. "
            "Other formats need the suffix .jsonl, .json, .csv or .tsv."
        )
    return (_turns(map(_Message, line.split(_END_OF_TURN))) for line in lines)


def _from_json(path: Path, encoding: str | None) -> Iterator[Dialogue]:
    if file_type(path) == "json":
        values = read_json(path, encoding)
        records = enumerate(values if isinstance(values, list) else [values], 1)
        places = ((f"{path}, dialogue {number}", value) for number, value in records)
    else:
        places = ((f"{path}, line {n}", value) for n, value in read_json_lines(path, encoding))
    for place, record in places:
        fields = _by_plain_name(record) if isinstance(record, dict) else {"turns": record}
        items = fields.get("turns", fields.get("messages"))
        if not isinstance(items, list):
            raise UserError(f"{place}: expected a list under 'turns' or 'messages'.")
        messages = [_json_message(item, place) for item in items]
        yield _turns(m for m in messages if m.speaker.casefold() not in _SPEAKERLESS_ROLES)


def _json_message(item: Any, place: str) -> _Message:
    fields = _by_plain_name(item) if isinstance(item, dict) else {"text": item}
    text, speaker = (_first(_USUAL_NAMES[field], fields) for field in ("text", "speaker"))
    content = fields.get(text, {})
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        content = " ".join(str(part.get("text", "")) for part in content)  # Images have none.
    if isinstance(content, dict | list):
        raise UserError(f"{place}: a turn must be text, or an object with 'content' or 'text'.")
    return _Message("" if content is None else str(content), str(fields.get(speaker, "")))


def _by_plain_name(record: dict[str, Any]) -> dict[str, Any]:
    return {column_name(key): value for key, value in record.items()}


def _first(names: Iterable[str], available: Iterable[str]) -> str:
    return next((name for name in names if name in available), "")


def _from_log(path: Path, log: LogFormat, encoding: str | None) -> list[Dialogue]:
    named = {f: column_name(getattr(log, f)) for f in _USUAL_NAMES if getattr(log, f, "")}
    names = _USUAL_NAMES | {field: (name,) for field, name in named.items()}
    table = read_table(path, [*itertools.chain(*names.values())], encoding)
    columns = {field: _first(names[field], table.header or ()) for field in names}
    _require_columns(path, columns, named)

    rows = [
        (line, {field: record.get(name, "").strip() for field, name in columns.items()})
        for line, record in table.records()
        if list(map(column_name, record.values())) != table.header  # Logs get joined end to end.
    ]
    said = [(line, cells) for line, cells in rows if cells["text"]]
    report_skipped(len(rows) - len(said), "messages with no text", path)
    for line, cells in said:
        if columns["dialogue"] and not cells["dialogue"]:
            raise UserError(f"{path}, line {line}: {columns['dialogue']} is empty.")
    messages = [_Message(cells["text"], cells["speaker"], cells["dialogue"]) for _, cells in said]
    if not (columns["time"] or columns["date"]):
        return _group(messages, log.gap_minutes)

    stamps = [(line, f"{cells['date']} {cells['time']}".strip()) for line, cells in said]
    groupings = [
        _group(
            [m._replace(seconds=s) for m, s in zip(messages, times, strict=True)], log.gap_minutes
        )
        for times in readings_in_seconds(stamps, path, log.date_order)
    ]
    if groupings[0] != groupings[-1]:
        raise UserError(
            f"{path}, line {stamps[0][0]}: dates such as {stamps[0][1]!r} could have the day or "
            "the month first. Set --config.data.log.date_order to dmy or mdy."
        )
    return groupings[0]


def _require_columns(path: Path, columns: dict[str, str], named: dict[str, str]) -> None:
    for field in ("text", *named):
        if not columns[field]:
            raise UserError(
                f"{path}: no column is called {named.get(field, field)!r}. "
                f"Name the right one with --config.data.log.{field}."
            )
    if not columns["dialogue"] and not (
        columns["speaker"] and (columns["time"] or columns["date"])
    ):
        raise UserError(
            f"{path}: a log needs a dialogue_id column, or both speaker and time. "
            "Name yours with --config.data.log.dialogue, .speaker and .time."
        )


def _group(messages: list[_Message], gap_minutes: float) -> list[Dialogue]:
    """By dialogue id if there is one, and otherwise by the silences."""
    if messages and messages[0].seconds > messages[-1].seconds:
        pairs = itertools.pairwise(messages)
        if all(above.seconds >= below.seconds for above, below in pairs):
            messages = messages[::-1]  # Newest first, so that holds within one minute too.
    groups: dict[str | int, list[_Message]] = {}
    silences, last = 0, float("-inf")
    for message in sorted(messages, key=attrgetter("seconds")):
        silences += message.seconds - last > 60 * gap_minutes
        last = message.seconds
        groups.setdefault(message.dialogue or silences, []).append(message)
    return [_turns(group) for group in groups.values()]
