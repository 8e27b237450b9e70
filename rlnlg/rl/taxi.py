"""Dietterich's taxi problem, declared as a hierarchy: an example to copy for a task of your own.

R .|. . G      A taxi fetches a passenger from one of four stands and takes them to another.
. .|. . .      Every action costs 1. A delivery pays 20 instead, and a pickup or a putdown in
. . . . .      the wrong place costs 10.
.|. .|. .
Y|. .|B .
"""

from rlnlg.rl.hierarchy import (
    Action,
    Agent,
    State,
    Task,
    Value,
    draw,
    lookup,
    variable,
    where,
)

SIDE = 5
STANDS = (0, 4, 20, 23)  # cells, numbered row by row
WALLS = {(1, 2), (6, 7), (15, 16), (20, 21), (17, 18), (22, 23)}
RIDING, DELIVERED = 4, 5  # the passenger's other values are stands


def _move(name: str, down: int, right: int) -> Action:
    def neighbour(cell: int) -> int:
        row, column = cell // SIDE + down, cell % SIDE + right
        beyond = row * SIDE + column
        blocked = (min(cell, beyond), max(cell, beyond)) in WALLS
        return beyond if 0 <= row < SIDE and 0 <= column < SIDE and not blocked else cell

    reached = tuple(map(neighbour, range(SIDE * SIDE)))
    return Action(name, lambda s: {"taxi": lookup(reached, s["taxi"])}, lambda s: -1.0)


def _at(state: State, stand: str) -> Value:
    return state["taxi"] == lookup((*STANDS, -1, -1), state[stand])


def _navigate_to(stand: str) -> Action:
    return Action(
        "navigate",
        effect=lambda s: {"target": s[stand]},
        allowed=lambda s: _at(s, stand) == 0,
        calls=NAVIGATE,
    )


def _start(noise: Value) -> State:
    return {**draw(noise, taxi=SIDE * SIDE, passenger=4, destination=4), "target": 0}


NAVIGATE = Agent(
    "navigate",
    (variable("taxi", SIDE * SIDE), variable("target", 4)),
    (_move("north", -1, 0), _move("south", 1, 0), _move("east", 0, 1), _move("west", 0, -1)),
    done=lambda s: _at(s, "target"),
)
PICKUP = Action(
    "pickup",
    effect=lambda s: {"passenger": where(_at(s, "passenger"), RIDING, s["passenger"])},
    reward=lambda s: where(_at(s, "passenger"), -1.0, -10.0),
)
PUTDOWN = Action(
    "putdown",
    effect=lambda s: {"passenger": where(_at(s, "destination"), DELIVERED, s["passenger"])},
    reward=lambda s: where(_at(s, "destination"), 20.0, -10.0),
)
GET = Agent(
    "get",
    (variable("taxi", SIDE * SIDE), variable("passenger", 6)),
    (_navigate_to("passenger"), PICKUP),
    done=lambda s: s["passenger"] >= RIDING,
)
PUT = Agent(
    "put",
    (variable("taxi", SIDE * SIDE), variable("destination", 4)),
    (_navigate_to("destination"), PUTDOWN),
    done=lambda s: s["passenger"] != RIDING,
)
ROOT = Agent(
    "root",
    (variable("taxi", SIDE * SIDE), variable("passenger", 6), variable("destination", 4)),
    (
        Action("get", allowed=lambda s: s["passenger"] < RIDING, calls=GET),
        Action("put", allowed=lambda s: s["passenger"] == RIDING, calls=PUT),
    ),
    done=lambda s: s["passenger"] == DELIVERED,
)
TAXI = Task(ROOT, _start)
