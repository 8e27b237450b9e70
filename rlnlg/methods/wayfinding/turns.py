"""Telling one corridor from the others at a place.

A word such as "left" is used only if it fits the right corridor better than any other by a clear
margin. Otherwise the corridors are counted.
"""

from dataclasses import replace

from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.building import Way, angle
from rlnlg.methods.wayfinding.steps import Landmark, Step

MARGIN = 15.0  # degrees, as are the rest
STRAIGHT = 20.0
SLIGHT = 55.0
SHARP = 125.0
AROUND = 160.0


def side_of(turn: float) -> str:
    return "left" if turn < 0 else "right"


def leads_straight(heading: float, way: Way, choices: list[Way]) -> bool:
    return abs(angle(heading, way.bearing)) <= STRAIGHT and _stands_out(heading, way, choices)


def standing_turn(heading: float, way: Way, choices: list[Way]) -> Step | None:
    """The turn on the spot to face along `way`, or None if no simple one is clear."""
    turn = angle(heading, way.bearing)
    if abs(turn) >= AROUND:
        around = Step("set_phrase", way.start, "turn around")
        return around if _stands_out(heading + 180, way, choices) else None
    step = _graded_turn(heading, way, choices)
    if step and step.form == "slight":
        return replace(step, form="plain_turn", grade="slightly")
    return step and replace(step, form="plain_turn")


def walking_turn(heading: float, way: Way, choices: list[Way]) -> Step:
    return _graded_turn(heading, way, choices) or counted_turn(heading, way, choices)


def counted_turn(heading: float, way: Way, choices: list[Way]) -> Step:
    turns = sorted(angle(heading, choice.bearing) for choice in choices)
    from_left = sum(turn < angle(heading, way.bearing) for turn in turns) + 1
    from_right = len(turns) + 1 - from_left
    side, rank = ("left", from_left) if from_left <= from_right else ("right", from_right)
    if len(turns) == 2:
        which = f"the {side}-hand {'fork' if max(map(abs, turns)) < 90 else 'corridor'}"
    elif rank == 1:
        which = f"the {side}most corridor"
    elif len(turns) == 3:
        which = "the middle corridor"
    else:
        which = f"the {english.ordinal(rank)} corridor from the {side}"
    return Step("set_phrase", way.start, f"take {which}")


def _graded_turn(heading: float, way: Way, choices: list[Way]) -> Step | None:
    turn = angle(heading, way.bearing)
    if abs(turn) <= STRAIGHT / 2:
        return None
    if abs(turn) <= SLIGHT:
        form, grade, typical = "slight", "", 40
    elif abs(turn) <= SHARP:
        form, grade, typical = "junction" if len(choices) > 1 else "corner", "", 90
    else:
        form, grade, typical = "plain_turn", "sharp", 140
    if not _stands_out(heading + (typical if turn > 0 else -typical), way, choices):
        return None
    path = Landmark.of_corridor(way.name) if way.name else None
    form = "plain_turn" if path and form in ("junction", "corner") else form
    return Step(form, way.start, side=side_of(turn), grade=grade, path=path)


def _stands_out(direction: float, way: Way, choices: list[Way]) -> bool:
    """Whether `way` is clearly the nearest to a direction. Links drawn over it are the same way."""
    rivals = [rival for rival in choices if abs(angle(way.bearing, rival.bearing)) > 1]
    miss = abs(angle(direction, way.bearing))
    return all(abs(angle(direction, rival.bearing)) >= miss + MARGIN for rival in rivals)
