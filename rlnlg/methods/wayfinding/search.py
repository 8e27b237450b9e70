"""Finding the route: the shortest and, of equally short ones, the one with the fewest turns."""

import heapq
import itertools

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding.building import Building, Place, Way, angle

# In metres of level walking.
_FLOOR_COSTS = {"lift": 2.0, "escalator": 8.0}
_CLIMBING_COST = 10.0
_LIFT_WAIT = 15.0
_TURN_COST = 0.01  # only enough to break ties

_WITH_STEPS = ("stairs", "escalator")


def find_route(building: Building, start: Place, goal: Place, *, step_free: bool) -> list[Way]:
    route = _search(building, start, goal, step_free)
    if route is not None:
        return route
    if step_free and is_reachable(building, start, goal):
        raise UserError(f"There is no step-free route from {start} to {goal}.")
    if is_reachable(building, goal, start):
        raise UserError(f"{goal} cannot be reached from {start}: a one-way link is in the way.")
    raise UserError(f"{goal} cannot be reached from {start}: no links join them.")


def is_reachable(building: Building, start: Place, goal: Place) -> bool:
    return _search(building, start, goal, step_free=False) is not None


def _search(building: Building, start: Place, goal: Place, step_free: bool) -> list[Way] | None:
    """Dijkstra's algorithm over ways, not places, since a cost depends on the way before it."""
    order = itertools.count()
    queue: list[tuple[float, int, Way | None, Way | None]] = [(0.0, next(order), None, None)]
    before: dict[Way | None, Way | None] = {}
    while queue:
        cost, _, way, previous = heapq.heappop(queue)
        if way in before:
            continue
        before[way] = previous
        here = way.end if way else start
        if here is goal:
            route = []
            while way:
                route.append(way)
                way = before[way]
            return route[::-1]
        for onward in building.ways[here]:
            usable = onward.permitted and not (step_free and onward.kind in _WITH_STEPS)
            if usable and onward not in before:
                heapq.heappush(queue, (cost + _cost(way, onward), next(order), onward, way))
    return None


def _cost(previous: Way | None, way: Way) -> float:
    if way.rise:
        boards = way.kind == "lift" and not (previous and previous.kind == "lift")
        climb = abs(way.rise) * _FLOOR_COSTS.get(way.kind, _CLIMBING_COST)
        return way.length + climb + boards * _LIFT_WAIT
    turns = previous is not None and abs(angle(previous.bearing, way.bearing)) > 20
    return way.length + turns * _TURN_COST
