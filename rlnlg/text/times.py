"""A log's column of times, as seconds."""

import itertools
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from dateutil import parser

from rlnlg.errors import UserError

_DAY = 86_400
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_CLOCK_ALONE = re.compile(r"\d\d?:[\d:.]+\s*([ap]\.?m\.?)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)[./-](\d\d?)[./-]\d{2,4}")


def readings_in_seconds(
    stamps: Sequence[tuple[int, str]], path: Path, date_order: str = ""
) -> list[list[float]]:
    """Line numbers and times, to one list of seconds: or two, if 01/02/2024 could be either day."""
    if date_order not in ("", "dmy", "mdy"):
        raise UserError(f"date_order must be dmy or mdy, not {date_order!r}.")
    texts = [text for _, text in stamps]
    if all(map(_NUMBER.fullmatch, texts)):
        return [_from_numbers([float(text.replace(",", ".")) for text in texts])]
    readings = [
        [_parse(text, order, f"{path}, line {line}") for line, text in stamps]
        for order in ([date_order] if date_order else _possible_orders(texts))
    ]
    if all(map(_CLOCK_ALONE.fullmatch, texts)):
        # With no dates, a time before the one above it belongs to the next day.
        steps = ((later - earlier) % _DAY for earlier, later in itertools.pairwise(readings[0]))
        return [list(itertools.accumulate(steps, initial=0.0))]
    return readings


def _from_numbers(numbers: list[float]) -> list[float]:
    if all(30_000 < number < 60_000 for number in numbers):  # A spreadsheet's days since 1900.
        return [round(number * _DAY) for number in numbers]
    return [number / 1000 if number > 1e11 else number for number in numbers]


def _possible_orders(texts: Sequence[str]) -> list[str]:
    dates = [date for date in map(_DAY_AND_MONTH.search, texts) if date]
    if any(int(date[1]) > 12 for date in dates):
        return ["dmy"]
    return ["mdy"] if not dates or any(int(date[2]) > 12 for date in dates) else ["mdy", "dmy"]


def _parse(text: str, order: str, place: str) -> float:
    # Told that days come first, dateutil would swap them in 2024-01-02 too.
    day_first = order == "dmy" and _DAY_AND_MONTH.search(text) is not None
    try:
        time = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=day_first)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError) as error:
        raise UserError(f"{place}: {text!r} is not a time such as 2024-01-31 14:05.") from error
