"""The follower's body: where it stands, which way it faces, and how it keeps to a corridor."""

from collections.abc import Callable
from itertools import pairwise

from rlnlg.methods.wayfinding.follower.floorplan import Floorplan, Node, require, turn_between

_STRAIGHT_ON = 30  # degrees, as are the rest
_CORNER = 45
_TELLING_DIFFERENCE = 5


class Walker:
    def __init__(self, plan: Floorplan, start: Node, heading: float | None) -> None:
        self.plan, self.here, self._heading = plan, start, heading
        self.trail = [start]  # since the last turn

    @property
    def heading(self) -> float:
        require(self._heading is not None, "does not know which way to face")
        return self._heading or 0.0

    def face(self, heading: float | None) -> None:
        self._heading, self.trail = heading, [self.here]

    def face_node(self, node: Node) -> None:
        self.face(self.plan.bearing(self.here, node))

    def step_to(self, node: Node) -> None:
        require(self.plan.permits(self.here, node), "a one-way link, the wrong way")
        self._heading, self.here = self.plan.bearing(self.here, node), node
        self.trail.append(node)

    def walk_until(self, arrived: Callable[[], object], times: int = 1) -> None:
        """Keeps to the corridor, and straight on at junctions, until `arrived` holds so often."""
        first = self.nearest(0)
        self.trail = [self.here]
        self.step_to(first)
        while (times := times - bool(arrived())) > 0:
            require(len(self.trail) <= len(self.plan.nodes), "walking in circles")
            choices = self.choices()
            self.step_to(choices[0] if len(choices) == 1 else self.nearest(0))

    def choices(self) -> list[Node]:
        """The corridors here, from left to right, but for the one just walked."""
        onward = (node for node in self.plan.corridors(self.here) if node not in self.trail[-2:])
        return sorted(onward, key=self.turn_to)

    def nearest(self, turn: float, within: float = _STRAIGHT_ON) -> Node:
        misses = {node: abs(turn_between(turn, self.turn_to(node))) for node in self.choices()}
        best = min(misses.values(), default=180)
        require(best <= within, "no corridor that way")
        fitting = [node for node, miss in misses.items() if miss <= best + _TELLING_DIFFERENCE]
        require(len(fitting) == 1, "two corridors fit equally")
        return fitting[0]

    def turn_to(self, node: Node) -> float:
        return turn_between(self.heading, self.plan.bearing(self.here, node))

    def meets(self, label: str) -> bool:
        bends = [abs(self.turn_to(node)) for node in self.choices()]
        if label in ("end", "end of the corridor"):
            return len(bends) != 1 and min(bends, default=180) > _CORNER
        if label == "corner":
            return len(bends) == 1 and bends[0] > _CORNER
        if label in ("junction", "fork"):
            return len(bends) > 1
        crossing = {self.plan.link_name(self.here, node) for node in self.choices()}
        return label in crossing | self.plan.labels_around(self.here)

    def is_nearest_to(self, metres: float) -> bool:
        """Whether walking on would only end further from this distance."""
        onward = [self.plan.distance(self.here, node) for node in self.choices()]
        return not onward or self.plan.length(self.trail) + min(onward) / 2 > metres

    def doors(self, position: str = "", label: str = "") -> list[Node]:
        plan, here = self.plan, self.here
        doors = plan.doors_on(here, self.heading, position) if position else plan.doors(here)
        return [door for door in doors if not label or label in plan.labels(door)]

    def doors_met(self, side: str) -> list[Node]:
        """On that side since setting off or, before that, right here."""
        walked = [(node, self.plan.bearing(before, node)) for before, node in pairwise(self.trail)]
        spots = walked or [(self.here, self.heading)]
        return [door for node, heading in spots for door in self.plan.doors_on(node, heading, side)]

    def has_passed(self, label: str, side: str) -> bool:
        return any(label in self.plan.passed(*link, side) for link in pairwise(self.trail[:-1]))
