"""What the follower can see of a map, which it gets as node-link data in metres."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

Node = str | int

_SIGHT_ANGLE = 18  # degrees off a straight line


class LostError(Exception):
    """The follower cannot go on. The message says why."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise LostError(otherwise)


def only(candidates: list[Node], what: str) -> Node:
    require(len(candidates) == 1, f"{len(candidates)} choices of {what}")
    return candidates[0]


def turn_between(a: float, b: float) -> float:
    return math.remainder(b - a, 360)


def slug(name: str) -> str:
    """A name as one word, so that nothing in it is taken for grammar."""
    return re.sub(r"\W", "_", name.lower())


class Floorplan:
    def __init__(self, data: dict[str, Any]) -> None:
        self.nodes = {node["id"]: node for node in data["nodes"]}
        self._links: dict[Node, dict[Node, dict]] = {node: {} for node in self.nodes}
        self._shafts: dict[Node, list[tuple[Node, str]]] = {node: [] for node in self.nodes}
        self._permitted = set()
        for edge in data["edges"]:
            ends = edge["source"], edge["target"]
            self._permitted.update([ends] if edge.get("one_way") else [ends, ends[::-1]])
            for a, b in (ends, ends[::-1]):
                if self.floor(a) != self.floor(b):
                    self._shafts[a].append((b, edge["kind"]))
                elif not self._links[a].get(b, {}).get("name"):
                    self._links[a][b] = edge
        self._recessed = {node for node in self.nodes if self._is_recessed(node)}
        parts = [*self.nodes.values(), *data["edges"]]
        names = {part.get(key, "").lower() for part in parts for key in ("name", "number")}
        awkward = sorted((name for name in names if slug(name) != name), key=len, reverse=True)
        self._names = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, awkward)) or '$^'})(?!\w)")

    def protect_names(self, text: str) -> str:
        return self._names.sub(lambda match: slug(match[0]), text.lower())

    def floor(self, node: Node) -> int:
        return self.nodes[node].get("floor", 0)

    def kind(self, node: Node) -> str:
        return self.nodes[node].get("kind", "")

    def bearing(self, a: Node, b: Node) -> float:
        east, north = (self.nodes[b][axis] - self.nodes[a][axis] for axis in "xy")
        return 90 - math.degrees(math.atan2(north, east))

    def distance(self, a: Node, b: Node) -> float:
        return math.hypot(*(self.nodes[b][axis] - self.nodes[a][axis] for axis in "xy"))

    def length(self, trail: list[Node]) -> float:
        return sum(self.distance(a, b) for a, b in pairwise(trail))

    def permits(self, a: Node, b: Node) -> bool:
        return (a, b) in self._permitted

    def link_name(self, a: Node, b: Node) -> str:
        return slug(self._links[a][b].get("name", ""))

    def neighbours(self, node: Node) -> list[Node]:
        return list(self._links[node])

    def corridors(self, node: Node) -> list[Node]:
        return [other for other in self._links[node] if other not in self._recessed]

    def doors(self, node: Node) -> list[Node]:
        return [other for other in self._links[node] if other in self._recessed]

    def doors_on(self, node: Node, heading: float, position: str) -> list[Node]:
        """In the order that one counts them: as one comes to them, or else from the left."""
        centre = {"in front of": 0, "right": 90, "behind": 180, "left": -90}[position]
        offsets = {
            d: turn_between(heading + centre, self.bearing(node, d)) for d in self.doors(node)
        }
        reach = 60 if position in ("left", "right") else 30
        doors = [door for door, offset in offsets.items() if abs(offset) <= reach]
        return sorted(doors, key=offsets.__getitem__, reverse=position == "right")

    def directions_of(self, label: str, here: Node) -> list[Node]:
        """The neighbours towards which something with this label lies."""
        if label == "corridor":
            return self.corridors(here)
        if label == "side corridor":
            return self._side_corridors(here)
        return [node for node in self._links[here] if label in self._in_sight(here, node)]

    def _side_corridors(self, node: Node) -> list[Node]:
        """Those that no other corridor here continues."""
        bearings = {other: self.bearing(node, other) for other in self.corridors(node)}
        return [
            other
            for other, bearing in bearings.items()
            if all(abs(turn_between(bearing, rest)) < 150 for rest in bearings.values())
        ]

    def labels(self, node: Node) -> set[str]:
        """What a sign there would say."""
        name, number, kind = (self.nodes[node].get(key, "") for key in ("name", "number", "kind"))
        labels = {slug(name or (kind if kind != "room" and not number else ""))}
        return (labels | ({f"room {slug(number)}", slug(number)} if number else set())) - {""}

    def labels_around(self, node: Node) -> set[str]:
        return self.labels(node).union(*map(self.labels, self.doors(node)))

    def passed(self, before: Node, node: Node, side: str) -> set[str]:
        if not side:
            return self.labels(node)
        doors = self.doors_on(node, self.bearing(before, node), side)
        return set().union(*map(self.labels, doors))

    def _in_sight(self, here: Node, towards: Node) -> set[str]:
        if towards in self._recessed:
            return self.labels(towards)
        seen = {self.link_name(here, towards)}
        for node in self._view(here, towards):
            seen |= self.labels_around(node)
            seen |= {self.link_name(node, other) for other in self.corridors(node)}
            seen |= {"dead end"} if len(self._links[node]) == 1 else set()
        return seen

    def view_length(self, here: Node, towards: Node) -> float:
        return self.length([here, *self._view(here, towards)])

    def check_walk(self, trail: list[Node], path: str, straight: bool, metres: float) -> None:
        """Raises unless the walk was as the text said. `metres` is NaN if it gave none."""
        links = list(pairwise(trail))
        if path != "corridor" and any(self.link_name(*link) != path for link in links):
            raise LostError(f"left {path}")
        last = self.bearing(*links[-1])
        if straight and any(abs(turn_between(last, self.bearing(*link))) > 30 for link in links):
            raise LostError("the way is not straight")
        if abs(self.length(trail) - metres) > max(1, 0.25 * metres):
            raise LostError(f"walked {self.length(trail):.1f} m, not {metres:g}")

    def climb(self, node: Node, kind: str, floor: int, *, up: bool) -> Node:
        while self.floor(node) != floor:
            onward = {
                other
                for other, means in self._shafts[node]
                if means == kind
                and self.permits(node, other)
                and (
                    self.floor(node) < self.floor(other) <= floor
                    if up
                    else floor <= self.floor(other) < self.floor(node)
                )
            }
            if not onward:
                raise LostError(f"no {kind} from here to floor {floor}")
            node = min(onward, key=lambda other: (abs(self.floor(other) - floor), str(other)))
        return node

    def _view(self, here: Node, towards: Node) -> Iterator[Node]:
        direction, node = self.bearing(here, towards), towards
        while True:
            yield node
            off = {
                n: abs(turn_between(direction, self.bearing(node, n))) for n in self.corridors(node)
            }
            if min(off.values(), default=180) > _SIGHT_ANGLE:
                return
            node = min(off, key=off.__getitem__)

    def _is_recessed(self, node: Node) -> bool:
        """A room or the like with one door, a few metres from a corridor."""
        if len(self._links[node]) != 1:
            return False
        ((hall, link),) = self._links[node].items()
        fields = self.nodes[node]
        enclosed = fields.get("number") or fields.get("kind", "") not in ("", "door")
        is_place = enclosed or (fields.get("name") and not link.get("name"))
        return bool(is_place) and self.distance(node, hall) <= 8 and len(self._links[hall]) > 1
