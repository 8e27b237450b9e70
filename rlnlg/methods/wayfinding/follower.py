"""A simulated reader, who gets only the text, the map, the start and perhaps a heading.

It is the writer's judge, so it imports nothing from it and has its own idea of what words mean. It
is strict: it gives up on any sentence that it cannot parse, that is false or that is ambiguous.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from rlnlg.methods.wayfinding.follower_map import Floorplan, LostError, Node, turn_between

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_RANKS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"next": 1}
_RANK = rf"(?:{'|'.join(_RANKS)}|\d+(?:st|nd|rd|th))"
_SIDE = r"(?:on|to) (?:the|your) (?P<side>left|right)"
_COMPASS = "north north-east east south-east south south-west west north-west"
_THING = (
    rf"(?:(?:the|an?|some) )?(?:(?P<rank>{_RANK}) )?"
    r"(?P<head>end of the corridor|dead end|room \S+|\S+)"
)


def follow(text: str, data: dict[str, Any], start: Node, heading: float | None = None) -> Node:
    """Where the text leads on a node-link map. Raises `LostError`."""
    return Follower(Floorplan(data), start, heading).read(text)


class Follower:
    def __init__(self, plan: Floorplan, start: Node, heading: float | None) -> None:
        self.plan, self.here, self.heading = plan, start, heading
        self.trail = [start]  # since the last turn
        self.setting_off: dict[str, Any] | None = None  # a movement whose end is not yet known
        self.topic = ""  # what "it" means
        self.topic_at: Node | None = None

    def read(self, text: str) -> Node:
        for clause in self._clauses(text):
            for pattern, act in self._grammar():
                if match := re.fullmatch(pattern, clause):
                    act(**{name: value for name, value in match.groupdict().items() if value})
                    break
            else:
                raise LostError(f"cannot parse {clause!r}")
        self._finish_by_distance()
        return self.here

    def _clauses(self, text: str) -> Iterator[str]:
        for sentence in re.split(r"\.(?:\s+|$)", self.plan.protect_names(text)):
            sentence = re.sub(rf"^{_RANK}, ", "", sentence)
            yield from filter(None, re.split(r", (?:and|then) ", sentence))

    def _grammar(self) -> list[tuple[str, Callable[..., None]]]:
        location = "(?:at|when you reach) "
        passing = r"(?:pass(?:ing)?(?: by)?|(?:walk|mov)(?:e|ing)? past|go(?:ing)? through)"
        return [
            (
                r"you are already there|that is your destination|your destination is just outside",
                self._finish_by_distance,
            ),
            (r"leave (?P<what>.+)", self._leave),
            (r"face along one corridor with the other on your (?P<side>\w+)", self._face_by_corner),
            (
                r"face along the (?P<extent>long|short)e(?:r|st) stretch of corridor",
                self._face_by_extent,
            ),
            (r"face (?:(?P<along>along) |towards )?(?P<what>.+)", self._face),
            (
                r"stand with (?:your back to (?P<what>.+)|(?P<beside>.+) on your (?P<side>\w+))",
                self._stand,
            ),
            (r"turn around", self._turn_around),
            (
                r"(?:(?:go|walk) (?P<way>up|down)(?: the stairs)?|take (?P<means>.+) (?P<ride>up|down)) "
                r"to (?P<floor>floor \d+|the ground floor|the basement|basement level \d+)",
                self._change_floor,
            ),
            (
                rf"(?:{location}(?P<before>[^,]+), )?(?:take the (?P<branch>.+?(?:corridor|fork)(?: from the \w+)?)|"
                r"(?:(?P<gentle>bear|veer)|turn|go|head|hang a|walk) (?:(?P<grade>sharp|slightly) )?"
                r"(?:(?:to (?:your|the) )?(?P<side>left|right)(?P<fork> of it)?(?: (?:into|onto) (?P<path>.+?))?"
                r"|into the (?P<hand>left|right)-hand corridor|(?:into|onto) (?P<named>.+?) on your (?P<at>left|right)))"
                rf"(?: {location}(?P<after>.+))?",
                self._turn,
            ),
            (
                r"(?:(?:go|walk|move) (?P<straight>straight)(?: ahead)?|(?:follow|(?:go|walk) (?:down|over)) "
                r"(?P<path>(?:the )?\S+?))(?: for about (?P<metres>[\d.]+) metres?)?"
                r"(?: (?:to|until you reach) (?P<limit>[^,(]+))?"
                rf"(?:, {passing} (?P<passed>[^(]+?)(?: on the way)?)?(?: \((?P<bracket>[\d.]+) m\))?",
                self._move,
            ),
            (rf"{passing} (?P<passed>.+)", self._move),
            (r"(?P<what>.+) is right next to you", self._locate),
            (
                r"(?:you will (?:see|get to) (?P<seen>.+?)|(?P<what>.+?) will be(?: located)?)"
                rf"(?: (?P<door>the)(?: (?P<rank>{_RANK}))? door(?: from the left)?)? "
                rf"(?:{_SIDE}|(?P<line>in front of|behind) you)",
                self._locate,
            ),
        ]

    def _thing(self, phrase: str) -> tuple[str, int]:
        """What a noun phrase names, and which one of those along the way."""
        if phrase not in ("it", "them"):
            match = re.fullmatch(_THING, phrase)
            _require(match, f"cannot parse {phrase!r}")
            assert match
            self.topic, self.topic_at = match["head"], None
            return self.topic, _rank(match["rank"])
        _require(self.topic, f"{phrase!r} refers to nothing")
        return self.topic, 1

    def _leave(self, what: str) -> None:
        label, _ = self._thing(what)
        _require(label == "room" or label in self.plan.labels(self.here), f"not in {what}")
        self._go_to(_only(self.plan.neighbours(self.here), "way out"))
        self.trail = self.trail[-2:]

    def _face(self, what: str, along: str = "") -> None:
        if what in _COMPASS.split():
            self.heading = 45.0 * _COMPASS.split().index(what)
            return
        if what == "the side corridor":
            towards = self.plan.side_corridors(self.here)
        elif along:
            label, _ = self._thing(what)
            corridors = self.plan.corridors(self.here)
            towards = [
                n for n in corridors if label in ("corridor", self.plan.link_name(self.here, n))
            ]
        else:
            label, _ = self._thing(what)
            towards = [
                n
                for n in self.plan.neighbours(self.here)
                if label in self.plan.in_sight(self.here, n)
            ]
        self.heading = self.plan.bearing(self.here, _only(towards, f"direction for {what}"))

    def _stand(self, what: str = "", beside: str = "", side: str = "") -> None:
        self._face(what or beside)
        self.heading = self._facing() + {"": 180, "left": 90, "right": -90}[side]

    def _face_by_corner(self, side: str) -> None:
        a, b = (self.plan.bearing(self.here, n) for n in self.plan.corridors(self.here))
        self.heading = a if (turn_between(a, b) < 0) == (side == "left") else b

    def _face_by_extent(self, extent: str) -> None:
        pick = max if extent == "long" else min
        towards = pick(
            self.plan.corridors(self.here), key=lambda n: self.plan.view_length(self.here, n)
        )
        self.heading = self.plan.bearing(self.here, towards)

    def _turn_around(self) -> None:
        self.trail = [self.here]
        self._take(self._nearest(180, within=30))

    def _turn(self, before: str = "", after: str = "", branch: str = "", **words: str) -> None:
        if before or after:
            self._walk_to(before or after)
        _require(self.setting_off is None, "not told where to turn")
        if branch:
            self._take(self._branch(branch))
            return
        side = words.get("side") or words.get("hand") or words["at"]
        gentle = "gentle" in words or "fork" in words or words.get("grade") == "slightly"
        size = 40 if gentle else 140 if "grade" in words else 90
        towards = self._nearest(size if side == "right" else -size, within=40)
        _require(self._side_of(towards) == side, f"no corridor to the {side}")
        if path := words.get("path") or words.get("named"):
            _require(self._thing(path)[0] == self.plan.link_name(self.here, towards), f"not {path}")
        self._take(towards)

    def _branch(self, words: str) -> Node:
        choices = sorted(self._choices(), key=self._turn_to)
        if words == "middle corridor":
            _require(len(choices) == 3, "no middle corridor")
            return choices[1]
        _require("-hand" not in words or len(choices) == 2, "not two corridors")
        rank = _rank(words.split()[0]) if "from the" in words else 1
        _require(1 < len(choices) >= rank, f"no {words}")
        return choices[rank - 1 if "left" in words else -rank]

    def _move(self, limit: str = "", metres: str = "", bracket: str = "", **words: str) -> None:
        _require(self.setting_off is None, "two movements with no end between them")
        distance = float(metres or bracket or "nan")
        path = self._thing(words["path"])[0] if "path" in words else "corridor"
        self.setting_off = {**words, "path": path, "metres": distance}
        if limit:
            self._walk_to(limit)
        if "passed" in words:
            self.topic = self.topic if words["passed"] == "it" and not limit else ""

    def _walk_to(self, phrase: str) -> None:
        match = re.fullmatch(rf"(?P<thing>.+?)(?: {_SIDE}| at (?P<where>the .+))?", phrase)
        assert match
        label, rank = self._thing(match["thing"])
        self._walk(lambda: self._meets(label), rank)
        if match["side"]:
            _require(self._doors(match["side"], label), f"{phrase} is not on that side")
        if match["where"]:
            _require(self._meets(match["where"].removeprefix("the ")), f"{phrase} is not there")

    def _meets(self, label: str) -> bool:
        bends = [abs(self._turn_to(node)) for node in self._choices()]
        if label in ("end", "end of the corridor"):
            return len(bends) != 1 and min(bends, default=180) > 45
        if label == "corner":
            return len(bends) == 1 and bends[0] > 45
        if label in ("junction", "fork"):
            return len(bends) > 1
        crossing = {self.plan.link_name(self.here, node) for node in self._choices()}
        return label in crossing | self.plan.labels_around(self.here)

    def _walk(self, arrived: Callable[[], object], times: int = 1) -> None:
        """Keeps on until `arrived` has held `times` times; then checks what was said of the way."""
        said, self.setting_off, first = self.setting_off or {}, None, self._nearest(0, within=30)
        self.trail = [self.here]
        self._go_to(first)
        while (times := times - bool(arrived())) > 0:
            _require(len(self.trail) <= len(self.plan.nodes), "walking in circles")
            choices = self._choices()
            _require(choices, "came to a dead end")
            self._go_to(choices[0] if len(choices) == 1 else self._nearest(0, within=30))
        self.plan.check_walk(
            self.trail,
            said.get("path", "corridor"),
            "straight" in said,
            said.get("metres", math.nan),
        )
        if "passed" in said:
            self._check_passed(said["passed"])

    def _check_passed(self, phrase: str) -> None:
        match = re.fullmatch(rf"{_THING}(?: {_SIDE})?", phrase)
        _require(match, f"cannot parse {phrase!r}")
        assert match
        seen = (
            self.plan.passed(*self.trail[i - 1 : i + 1], match["side"])
            for i in range(1, len(self.trail) - 1)
        )
        _require(
            match["head"] in ("it", "them") or match["head"] in set().union(*seen),
            f"did not pass {phrase}",
        )

    def _finish_by_distance(self) -> None:
        """With no other mark, stops at the node nearest to the distance given."""
        if self.setting_off is None:
            return
        metres = self.setting_off["metres"]
        _require(not math.isnan(metres), "not told where to stop")

        def near_enough() -> bool:
            onward = min(
                (self.plan.distance(self.here, n) for n in self._choices()), default=math.inf
            )
            return self.plan.length(self.trail) + onward / 2 > metres

        self._walk(near_enough)

    def _locate(self, what: str = "", seen: str = "", rank: str = "", **words: str) -> None:
        position = words.get("side") or words.get("line", "")
        label = "" if what == "your destination" else self._thing(what or seen)[0]
        if self.setting_off and label:
            self._walk(lambda: label in self.plan.labels_around(self.here))
        elif self.setting_off and "side" in words:
            self._walk(lambda: len(self._doors_passed(position)) >= _rank(rank))
        self._finish_by_distance()
        doors = self._doors(position, label)
        if "door" in words:
            counted = self._doors_passed(position) if "side" in words else self._doors(position)
            _require(rank or len(counted) == 1, "several doors")
            doors = [door for door in counted[_rank(rank) - 1 :][:1] if door in doors]
        self._go_to(_only(doors, f"door for {what or seen}"))

    def _doors_passed(self, side: str) -> list[Node]:
        if len(self.trail) == 1:
            return self._doors(side)
        steps = zip(self.trail, self.trail[1:], strict=False)
        return [
            door for a, b in steps for door in self.plan.doors_on(b, self.plan.bearing(a, b), side)
        ]

    def _doors(self, position: str, label: str = "") -> list[Node]:
        doors = (
            self.plan.doors_on(self.here, self._facing(), position)
            if position
            else self.plan.doors(self.here)
        )
        return [door for door in doors if not label or label in self.plan.labels(door)]

    def _change_floor(
        self, floor: str, way: str = "", ride: str = "", means: str = "the stairs"
    ) -> None:
        _require(self.setting_off is None, "not told where the stairs or the lift are")
        level = int(floor.split()[-1]) if floor[-1].isdigit() else int("basement" in floor)
        level = -level if "basement" in floor else level
        kind = (
            self.plan.nodes[self.here].get("kind") if means == "it" else means.removeprefix("the ")
        )
        self.here = self.plan.climb(self.here, kind, level, up=(way or ride) == "up")
        self.heading, self.trail = None, [self.here]

    def _choices(self) -> list[Node]:
        return [node for node in self.plan.corridors(self.here) if node not in self.trail[-2:]]

    def _nearest(self, turn: float, *, within: float) -> Node:
        misses = sorted(
            (abs(turn_between(turn, self._turn_to(n))), i, n) for i, n in enumerate(self._choices())
        )
        _require(misses and misses[0][0] <= within, "no corridor that way")
        _require(len(misses) == 1 or misses[1][0] > misses[0][0] + 5, "two corridors fit equally")
        return misses[0][2]

    def _take(self, towards: Node) -> None:
        self.heading, self.trail = self.plan.bearing(self.here, towards), [self.here]

    def _go_to(self, node: Node) -> None:
        _require(self.plan.permits(self.here, node), "a one-way link, the wrong way")
        self.heading, self.here = self.plan.bearing(self.here, node), node
        self.trail.append(node)

    def _turn_to(self, node: Node) -> float:
        return turn_between(self._facing(), self.plan.bearing(self.here, node))

    def _side_of(self, node: Node) -> str:
        return "left" if self._turn_to(node) < 0 else "right"

    def _facing(self) -> float:
        _require(self.heading is not None, "does not know which way to face")
        return self.heading or 0.0


def _rank(word: str | None) -> int:
    return _RANKS.get(word or "first") or int(str(word)[:-2])


def _only(candidates: list[Node], what: str) -> Node:
    _require(len(candidates) == 1, f"{len(candidates)} choices of {what}")
    return candidates[0]


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise LostError(otherwise)
