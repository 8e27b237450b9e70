"""The English that the follower understands."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rlnlg.methods.wayfinding.follower.floorplan import LostError

_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
_RANK = rf"(?:{_ORDINALS}|next|\d+(?:st|nd|rd|th))"
_SIDE = r"(?:on|to) (?:the|your) (?P<side>left|right)"
_AT = "(?:at|when you reach)"
_PASSING = r"(?:pass(?:ing)?(?: by)?|(?:walk|mov)(?:e|ing)? past|go(?:ing)? through)"

_NOUN_PHRASE = re.compile(
    rf"(?:(?:the|an?|some) )?(?:(?P<rank>{_RANK}) )?"
    r"(?P<label>end of the corridor|dead end|side corridor|room (?!on |at )\S+|\S+)"
    rf"(?: {_SIDE}| at the (?:next )?(?P<where>.+))?"
)
_CLAUSES = [
    ("stop", r"you are already there|your destination is right there"),
    ("leave", r"(?:(?:as you )?leave|step out of|step away from) (?P<what>.+)"),
    ("face_by_corner", r"face one corridor so that the other is on your (?P<side>left|right)"),
    ("face_by_extent", r"face the (?P<extent>long|short)e(?:r|st) stretch of corridor"),
    ("face", r"face (?:towards )?(?P<what>.+)"),
    ("face", r"with your back to the wall"),
    ("stand", r"with (?P<what>.+) (?:behind you|on your (?P<side>left|right))"),
    ("turn_around", r"turn around"),
    (
        "change_floor",
        r"(?:go|walk|take (?P<means>.+)) (?P<way>up|down)(?: the stairs)? to "
        r"(?P<floor>floor \d+|the ground floor|the basement|basement level \d+)",
    ),
    (
        "turn",
        rf"(?:{_AT} (?P<before>[^,]+), )?"
        r"(?:take the (?P<branch>.+?(?:corridor|fork)(?: from the \w+)?)"
        r"|(?P<verb>bear|veer|turn|go|head|hang a|walk) (?:(?P<grade>sharp|slightly) )?"
        r"(?:to your |to the |into the )?(?P<side>left|right)(?:-hand corridor| (?P<fork>of it))?"
        r"(?: (?:into|onto) (?P<path>.+?))?)"
        rf"(?: {_AT} (?P<after>.+))?",
    ),
    (
        "move",
        r"(?:(?:go|walk|move) (?P<straight>straight)(?: ahead)?"
        r"|(?:follow|(?:go|walk) (?:down|over)) (?P<path>(?:the )?\S+?))"
        r"(?: for about (?P<metres>[\d.]+) metres?)?"
        r"(?: (?:to|until you reach) (?P<limit>[^,(]+))?"
        rf"(?:, {_PASSING} (?P<passed>[^(]+?)(?: on the way)?)?"
        r"(?: \((?P<bracket>[\d.]+) m\))?",
    ),
    ("pass_", rf"{_PASSING} (?P<passed>.+)"),
    ("locate", r"(?P<what>.+) (?:is|are) right next to you"),
    (
        "locate",
        r"(?:you will (?:see|get to) (?P<seen>.+?)|(?P<what>.+?) will be(?: located)?)"
        rf"(?: (?P<door>the)(?: (?P<rank>{_RANK}))? door(?: from the left)?)? "
        rf"(?:{_SIDE}|(?P<line>in front of|behind) you)",
    ),
]


class Thing(NamedTuple):
    label: str
    rank: int = 1  # which of those so labelled along the way
    side: str = ""
    where: str = ""


def parse(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each clause's meaning and its parts. Names in `text` must be single lower-case words."""
    for clause in _clauses(text):
        for meaning, pattern in _CLAUSES:
            if match := re.fullmatch(pattern, clause):
                yield meaning, {name: part for name, part in match.groupdict().items() if part}
                break
        else:
            raise LostError(f"cannot parse {clause!r}")


def parse_thing(phrase: str) -> Thing:
    if not (match := _NOUN_PHRASE.fullmatch(phrase)):
        raise LostError(f"cannot parse {phrase!r}")
    return Thing(
        match["label"], parse_rank(match["rank"]), match["side"] or "", match["where"] or ""
    )


def parse_rank(word: str | None) -> int:
    if not word or word == "next":
        return 1
    return int(word[:-2]) if word[0].isdigit() else _ORDINALS.split("|").index(word) + 1


def _clauses(text: str) -> Iterator[str]:
    for sentence in re.split(r"\.(?:\s+|$)", text):
        sentence = re.sub(rf"^{_RANK}, ", "", sentence)
        if stance := re.match(r"((?:with|as you) [^,]+), ", sentence):
            yield stance[1]
            sentence = sentence[stance.end() :]
        yield from filter(None, re.split(r", (?:and|then) ", sentence))
