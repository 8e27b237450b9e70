"""Random buildings with everything that makes directions hard, as node-link data."""

import itertools
import math
import random
from typing import Any

_CORRIDORS = ("north wing", "gallery", "red corridor", "green corridor", "Corridor B", "footbridge")
_THINGS = ("sofa", "printer", "fountain", "notice board", "armchair", "lockers", "statue")
_ROOMS = (
    "kitchen",
    "office",
    "toilets",
    "library",
    "Lab 3",
    "Ana's office",
    "copy room",
    "archive",
)

Node = dict[str, Any]


def generate(seed: int, *, size: int = 3, floors: int = 2) -> dict[str, Any]:
    """Each floor is a warped `size` by `size` grid with gaps, diagonals, bends and rooms."""
    draft = _Draft(random.Random(seed))
    grids = [draft.add_floor(floor, size) for floor in range(floors)]
    for kind in ("stairs", "lift") if floors > 1 else ():
        draft.add_shaft(kind, grids)
    return {"nodes": draft.nodes, "edges": draft.edges}


class _Draft:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.nodes: list[Node] = []
        self.edges: list[dict[str, Any]] = []
        self.warp = rng.choice((0.0, 1.5, 4.0))
        self.rotation = rng.uniform(0, 2 * math.pi)
        self.numbers = itertools.count(1)

    def add_floor(self, floor: int, size: int) -> list[Node]:
        rng = self.rng
        cells = list(itertools.product(range(size), repeat=2))
        grid = {cell: self.add_point(floor, *self.position(cell)) for cell in cells}
        pairs = [(a, b) for a, b in itertools.combinations(cells, 2) if math.dist(a, b) == 1]
        pairs += [
            (a, (a[0] + 1, a[1] + 1)) for a in cells if max(a) < size - 1 and rng.random() < 0.4
        ]
        rng.shuffle(pairs)
        group = {cell: {cell} for cell in cells}
        for a, b in pairs:
            # A spanning tree is two-way, so the one-way links leave every place reachable.
            if group[a] is not group[b]:
                group.update(dict.fromkeys(joined := group[a] | group[b], joined))
                self.add_corridor(grid[a], grid[b], one_way=False)
            elif rng.random() < 0.5:
                self.add_corridor(grid[a], grid[b], one_way=rng.random() < 0.4)
        for node in grid.values():
            if rng.random() < 0.2:
                self.add_room(node, rng.uniform(0, 2 * math.pi))
        return list(grid.values())

    def position(self, cell: tuple[int, ...]) -> tuple[float, float]:
        u, v = (14 * index + self.rng.uniform(-self.warp, self.warp) for index in cell)
        cos, sin = math.cos(self.rotation), math.sin(self.rotation)
        return u * cos - v * sin, u * sin + v * cos

    def add_corridor(self, a: Node, b: Node, *, one_way: bool) -> None:
        rng, stops = self.rng, self.rng.choice((0, 1, 1, 2))
        name = rng.choice(_CORRIDORS) if rng.random() < 0.3 else ""
        across = math.atan2(b["y"] - a["y"], b["x"] - a["x"]) + math.pi / 2
        chain = [a]
        for stop in range(1, stops + 1):
            share, sway = stop / (stops + 1), rng.uniform(-self.warp, self.warp) / 2
            x = a["x"] + share * (b["x"] - a["x"]) + sway * math.cos(across)
            y = a["y"] + share * (b["y"] - a["y"]) + sway * math.sin(across)
            chain.append(self.add_point(a["floor"], x, y))
            for direction in (across, across + math.pi, across + 0.6):
                if rng.random() < 0.3:
                    self.add_room(chain[-1], direction)
        for source, target in itertools.pairwise([*chain, b]):
            self.link(source, target, name=name, one_way=one_way)

    def add_point(self, floor: int, x: float, y: float) -> Node:
        name = self.rng.choice(_THINGS) if self.rng.random() < 0.2 else ""
        return self.add_node(floor, x, y, name=name)

    def add_room(self, hall: Node, direction: float) -> None:
        name = self.rng.choice(_ROOMS) if self.rng.random() < 0.5 else ""
        number = f"{hall['floor']}{next(self.numbers):02}" if self.rng.random() < 0.5 else ""
        self.add_beside(hall, direction, kind="room", name=name, number=number)

    def add_shaft(self, kind: str, grids: list[list[Node]]) -> None:
        """Its landings are either in the corridor, or behind a door of their own."""
        index, beside = self.rng.randrange(len(grids[0])), self.rng.random() < 0.7
        landings = [grid[index] for grid in grids]
        if beside or any(landing.get("kind") for landing in landings):
            direction = self.rng.uniform(0, 2 * math.pi)
            landings = [self.add_beside(hall, direction) for hall in landings]
        for landing in landings:
            landing.update(kind=kind, name="")
        for lower, upper in itertools.pairwise(landings):
            self.link(lower, upper, kind=kind)

    def add_beside(self, hall: Node, direction: float, **fields: str) -> Node:
        x, y = hall["x"] + 2.5 * math.cos(direction), hall["y"] + 2.5 * math.sin(direction)
        node = self.add_node(hall["floor"], x, y, **fields)
        self.link(hall, node)
        return node

    def add_node(self, floor: int, x: float, y: float, **fields: str) -> Node:
        self.nodes.append({"id": f"n{len(self.nodes)}", "x": x, "y": y, "floor": floor, **fields})
        return self.nodes[-1]

    def link(self, source: Node, target: Node, **fields: Any) -> None:
        self.edges.append({"source": source["id"], "target": target["id"], **fields})
