"""What the follower does on each kind of clause."""

import math
from collections.abc import Callable
from typing import NamedTuple

from rlnlg.methods.wayfinding.follower.floorplan import Floorplan, Node, only, require, turn_between
from rlnlg.methods.wayfinding.follower.grammar import Thing, parse, parse_rank, parse_thing
from rlnlg.methods.wayfinding.follower.walker import Walker

_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)


def follow(text: str, plan: Floorplan, start: Node, heading: float | None = None) -> Node:
    """The node that the text leads to. Raises `LostError`."""
    reader = _Reader(Walker(plan, start, heading))
    for meaning, parts in parse(plan.protect_names(text)):
        getattr(reader, meaning)(**parts)
    reader.stop()
    return reader.walker.here


class _Movement(NamedTuple):
    """What was said of a walk, to be checked once it has been made."""

    path: str = "corridor"
    straight: bool = False
    metres: float = math.nan
    passed: Thing | None = None


class _Reader:
    """Has a method for each meaning in the grammar."""

    def __init__(self, walker: Walker) -> None:
        self.walker, self.plan = walker, walker.plan
        self._open: _Movement | None = None  # a movement whose end has not been told yet
        self._topic = ""  # what "it" means
        self._stopped_at = ""

    def leave(self, what: str) -> None:
        label, here = self._thing(what).label, self.walker.here
        require(label == "room" or label in self.plan.labels(here), f"not in {what}")
        self.walker.step_to(only(self.plan.neighbours(here), "way out"))

    def face(self, what: str = "the corridor") -> None:
        if what in _COMPASS:
            self.walker.face(45.0 * _COMPASS.index(what))
        else:
            directions = self.plan.directions_of(self._thing(what).label, self.walker.here)
            self.walker.face_node(only(directions, f"direction for {what}"))

    def stand(self, what: str, side: str = "") -> None:
        if not side and parse_thing(what).label in self.plan.labels(self.walker.here):
            self.leave(what)
        else:
            self.face(what)
            self.walker.face(self.walker.heading + {"": 180, "left": 90, "right": -90}[side])

    def face_by_corner(self, side: str) -> None:
        here = self.walker.here
        require(len(self.plan.corridors(here)) == 2, "not at a corner")
        a, b = (self.plan.bearing(here, node) for node in self.plan.corridors(here))
        self.walker.face(a if (turn_between(a, b) < 0) == (side == "left") else b)

    def face_by_extent(self, extent: str) -> None:
        here, pick = self.walker.here, max if extent == "long" else min
        views = {node: self.plan.view_length(here, node) for node in self.plan.corridors(here)}
        self.walker.face_node(pick(views, key=views.__getitem__))

    def turn_around(self) -> None:
        self.walker.face(self.walker.heading + 180)

    def turn(self, before: str = "", after: str = "", branch: str = "", **words: str) -> None:
        location = self._thing(before) if before else None
        path = self._thing(words["path"]).label if "path" in words else None
        if location := self._thing(after) if after else location:
            self._walk_to(location)
        require(self._open is None, "not told where to turn")
        towards = self._branch(branch) if branch else self._graded(**words)
        require(path in (None, self.plan.link_name(self.walker.here, towards)), f"not {path}")
        self.walker.face_node(towards)

    def move(self, path: str = "", limit: str = "", passed: str = "", **words: str) -> None:
        require(self._open is None, "two movements with no end between them")
        followed = self._thing(path).label if path else "corridor"
        end = self._thing(limit) if limit else None
        metres = float(words.get("metres") or words.get("bracket") or "nan")
        self._open = _Movement(
            followed, "straight" in words, metres, self._thing(passed) if passed else None
        )
        if end:
            self._walk_to(end)

    def pass_(self, passed: str) -> None:
        self._open = _Movement(passed=self._thing(passed))

    def stop(self) -> None:
        """With no other mark, a movement ends at the node nearest to the distance given."""
        if self._open:
            metres = self._open.metres
            require(not math.isnan(metres), "not told where to stop")
            self._walk(lambda: self.walker.is_nearest_to(metres))

    def locate(self, what: str = "", seen: str = "", rank: str = "", **words: str) -> None:
        walker, position = self.walker, words.get("side") or words.get("line", "")
        label = "" if what == "your destination" else self._thing(what or seen).label
        if self._open and label:
            self._walk(lambda: label in self.plan.labels_around(walker.here))
        elif self._open and "side" in words:
            self._walk(lambda: len(walker.doors_met(position)) >= parse_rank(rank))
        self.stop()
        doors = walker.doors(position, label)
        if "door" in words:
            counted = walker.doors_met(position) if "side" in words else walker.doors(position)
            require(rank or len(counted) == 1, "several doors")
            doors = [door for door in counted[parse_rank(rank) - 1 :][:1] if door in doors]
        walker.step_to(only(doors, f"door for {what or seen}"))

    def change_floor(self, floor: str, way: str, means: str = "the stairs") -> None:
        require(self._open is None, "not told where the stairs or the lift are")
        walker = self.walker
        if self._stopped_at and self._stopped_at not in self.plan.labels(walker.here):
            for door in walker.doors(label=self._stopped_at)[:1]:
                walker.step_to(door)
        kind = self.plan.kind(walker.here) if means == "it" else means.removeprefix("the ")
        level = int(floor.split()[-1]) if floor[-1].isdigit() else int("basement" in floor)
        level = -level if "basement" in floor else level
        walker.here = self.plan.climb(walker.here, kind, level, up=way == "up")
        walker.face(None)
        self._topic = self._stopped_at = ""

    def _thing(self, phrase: str) -> Thing:
        if phrase in ("it", "them", "they"):
            require(self._topic, f"{phrase!r} refers to nothing")
            return Thing(self._topic)
        thing = parse_thing(phrase)
        self._topic = thing.label
        return thing

    def _graded(self, verb: str, side: str, grade: str = "", **words: str) -> Node:
        gentle = verb in ("bear", "veer") or "fork" in words or grade == "slightly"
        sign = 1 if side == "right" else -1
        towards = self.walker.nearest(sign * (40 if gentle else 140 if grade else 90), within=40)
        require(sign * self.walker.turn_to(towards) > 0, f"no corridor to the {side}")
        return towards

    def _branch(self, words: str) -> Node:
        choices = self.walker.choices()
        if words == "middle corridor":
            require(len(choices) == 3, "no middle corridor")
            return choices[1]
        rank = parse_rank(words.split()[0]) if "from the" in words else 1
        require(
            len(choices) == 2 if "-hand" in words else len(choices) > max(2, rank), f"no {words}"
        )
        return choices[rank - 1 if "left" in words else -rank]

    def _walk_to(self, end: Thing) -> None:
        self._walk(lambda: self.walker.meets(end.label), end.rank)
        require(
            not end.side or self.walker.doors(end.side, end.label), f"{end} is not on that side"
        )
        require(not end.where or self.walker.meets(end.where), f"{end} is not there")
        self._stopped_at = end.label

    def _walk(self, arrived: Callable[[], object], times: int = 1) -> None:
        said, self._open, self._stopped_at = self._open or _Movement(), None, ""
        self.walker.walk_until(arrived, times)
        self.plan.check_walk(self.walker.trail, said.path, said.straight, said.metres)
        if said.passed:
            passed = self.walker.has_passed(said.passed.label, said.passed.side)
            require(passed, f"did not pass {said.passed.label}")
