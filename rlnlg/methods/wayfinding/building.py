"""A building: places, the ways between them, and what a walker finds at each place."""

import difflib
import functools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from rlnlg.errors import UserError

PLACE_KINDS = ("room", "door", "stairs", "lift", "escalator", "ramp")
LINK_KINDS = ("corridor", "stairs", "lift", "escalator", "ramp")
MAX_DOORWAY_LENGTH = 8.0  # metres; a longer link to a room is walked as a corridor
_MOST_CANDIDATES = 12


@dataclass(frozen=True, eq=False, slots=True)
class Place:
    id: str | int
    x: float  # metres east
    y: float  # metres north
    floor: int = 0
    name: str = ""
    number: str = ""
    kind: str = ""

    @property
    def noun(self) -> str:
        """What it is called, if anything but "room"."""
        return self.name or ("" if self.kind == "room" or self.number else self.kind)

    @property
    def is_room(self) -> bool:
        return self.kind == "room" or (bool(self.number) and not self.kind)

    def __str__(self) -> str:
        details = [self.name, self.number and f"number {self.number}"]
        extra = ", ".join(detail for detail in details if detail and detail != self.id)
        return f"{self.id} ({extra})" if extra else str(self.id)


class Link(NamedTuple):
    source: Place
    target: Place
    name: str = ""
    kind: str = "corridor"
    one_way: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Way:
    """A link, seen from one end. A one-way link is still there to see from the wrong end."""

    start: Place
    end: Place
    name: str
    kind: str
    permitted: bool

    @property
    def length(self) -> float:
        return math.hypot(self.end.x - self.start.x, self.end.y - self.start.y)

    @property
    def bearing(self) -> float:
        """Degrees clockwise from north."""
        return math.degrees(math.atan2(self.end.x - self.start.x, self.end.y - self.start.y))

    @property
    def rise(self) -> int:
        return self.end.floor - self.start.floor


def angle(heading: float, bearing: float) -> float:
    """The turn from one direction to another, from -180 (left) up to 180 (right)."""
    return (bearing - heading + 180) % 360 - 180


class Building:
    def __init__(self, places: Iterable[Place], links: Iterable[Link]) -> None:
        self.places = tuple(places)
        self.links = tuple(links)
        merged: dict[tuple[Place, Place, str], Way] = {}
        for link in self.links:
            ends = (link.source, link.target, True), (link.target, link.source, not link.one_way)
            for start, end, permitted in ends:
                twin = merged.get((start, end, link.kind))
                name = link.name or (twin.name if twin else "")
                permitted |= bool(twin and twin.permitted)
                merged[start, end, link.kind] = Way(start, end, name, link.kind, permitted)
        self.ways: dict[Place, list[Way]] = {place: [] for place in self.places}
        for way in merged.values():
            self.ways[way.start].append(way)

    def level_ways(self, place: Place) -> list[Way]:
        """One way to each neighbour on the same floor."""
        return list({way.end: way for way in self.ways[place] if not way.rise}.values())

    def opens_off_corridor(self, place: Place) -> bool:
        """Whether this is a room, lift or the like, whose only door is on a corridor."""
        ways = self.level_ways(place)
        if len(ways) != 1 or ways[0].length > MAX_DOORWAY_LENGTH:
            return False
        enclosed = place.kind not in ("", "door") or bool(place.number)
        named_recess = bool(place.name) and not ways[0].name
        return (enclosed or named_recess) and len(self.level_ways(ways[0].end)) > 1

    def doors(self, place: Place) -> list[Way]:
        return [way for way in self.level_ways(place) if self.opens_off_corridor(way.end)]

    def corridors(self, place: Place) -> list[Way]:
        return [way for way in self.level_ways(place) if not self.opens_off_corridor(way.end)]

    def onward(self, arrival: Way) -> list[Way]:
        """The corridors at the end of a way, other than the one just walked."""
        return [way for way in self.corridors(arrival.end) if way.end is not arrival.start]

    def around(self, place: Place) -> list[Place]:
        """The place itself, and those whose doors are here."""
        return [place, *(door.end for door in self.doors(place))]

    @functools.cached_property
    def noun_counts(self) -> Counter[str]:
        return Counter(place.noun.casefold() for place in self.places)

    @functools.cached_property
    def floors(self) -> list[int]:
        return sorted({place.floor for place in self.places})

    def node_link(self) -> dict[str, Any]:
        """The map as plain data, in metres."""
        return {
            "nodes": [asdict(place) for place in self.places],
            "edges": [
                link._asdict() | {"source": link.source.id, "target": link.target.id}
                for link in self.links
            ],
        }

    def find(self, query: str | int) -> Place:
        """The place with this id or, failing that, this name or number, in any letter case."""
        text = str(query).strip()
        wanted = _plain(text)
        tests = (
            lambda place: str(place.id) == text,
            lambda place: _plain(str(place.id)) == wanted,
            lambda place: wanted in _names(place),
        )
        for test in tests:
            matches = [place for place in self.places if test(place)]
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise UserError(f"{text!r} could be {self._listed(matches, 'or')}. Give its id.")
        similar = self._listed(self._similar(wanted), "and")
        raise UserError(f"The map has no place called {text!r}. It has {similar}.")

    def _similar(self, wanted: str) -> list[Place]:
        """The places that the user may have meant or, with no likely one, all that have names."""
        called = {place: {_plain(str(place.id)), *_names(place)} for place in self.places}
        every_name = sorted({name for names in called.values() for name in names})
        close = set(difflib.get_close_matches(wanted, every_name, cutoff=0.7))
        close.update(name for name in every_name if wanted and wanted in name)
        likely = [place for place, names in called.items() if names & close]
        return likely or [place for place in self.places if _names(place)] or list(self.places)

    def _listed(self, places: list[Place], conjunction: str) -> str:
        several_floors = len(self.floors) > 1
        shown = [
            f"{place} on floor {place.floor}" if several_floors else str(place)
            for place in places[:_MOST_CANDIDATES]
        ]
        if len(places) > _MOST_CANDIDATES:
            shown.append(f"{len(places) - _MOST_CANDIDATES:,} more")
        return f"{'; '.join(shown[:-1])} {conjunction} {shown[-1]}" if shown[1:] else shown[0]


def _names(place: Place) -> set[str]:
    names = (place.noun, place.number, place.number and f"room {place.number}")
    return {_plain(name) for name in names if name}


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split()).removeprefix("the ")
