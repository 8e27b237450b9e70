"""From a route to its steps. This is geometry alone: it knows nothing of the reader."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from rlnlg.methods.wayfinding import arrival, english, turns
from rlnlg.methods.wayfinding.building import Building, Place, Way
from rlnlg.methods.wayfinding.legs import GENTLE_BEND, Leg, split_legs
from rlnlg.methods.wayfinding.orientation import orient
from rlnlg.methods.wayfinding.situations import ESSENTIAL
from rlnlg.methods.wayfinding.steps import SHORTEST_MEASURED, Landmark, Step


def plan(building: Building, start: Place, route: list[Way], heading: float | None) -> list[Step]:
    """`heading` is in degrees clockwise from north, or None if it is unknown."""
    if not route:
        return [Step("here", start, "you are already there")]
    steps: list[Step] = []
    sections = [list(ways) for _, ways in groupby(route, _means_of_travel)]
    for ways in sections:
        if ways[0].rise:
            steps.append(_change_floor(building, ways))
            heading = None
        else:
            ends = {"is_first": ways is sections[0], "is_last": ways is sections[-1]}
            steps.extend(_cross_floor(building, ways, heading, **ends))
    return steps


def _means_of_travel(way: Way) -> tuple[str, bool] | None:
    return (way.kind, way.rise > 0) if way.rise else None


def _change_floor(building: Building, ways: list[Way]) -> Step:
    first, up = ways[0], ways[0].rise > 0
    form = ("upstairs" if up else "downstairs") if first.kind == "stairs" else "ride"
    referent = first.start if first.start.kind == first.kind else None
    return Step(
        form,
        first.start,
        phrase=f"take {{}} {'up' if up else 'down'}" if form == "ride" else "",
        path=Landmark(referent, f"the {first.kind}", plural=first.kind == "stairs"),
        cue=Landmark.called(english.floor_name(ways[-1].end.floor, building.floors[0])),
        anchor=ESSENTIAL,
    )


def _cross_floor(
    building: Building, ways: list[Way], heading: float | None, *, is_first: bool, is_last: bool
) -> Iterator[Step]:
    """The steps on one floor, to the goal or to the stairs or lift that lead off it."""
    doorway = ways[0] if building.opens_off_corridor(ways[0].start) else None
    door = ways[-1] if building.opens_off_corridor(ways[-1].end) else None
    legs = split_legs(building, ways[bool(doorway) : len(ways) - bool(door)])
    if not legs and not door:
        yield from arrival.just_outside(ways[0], is_last)
        return
    if doorway:
        heading = doorway.bearing
        yield _leave(doorway.start, is_first)
    if legs:
        opening = _turn_outside(doorway, legs[0]) if doorway else _set_off(legs[0], heading)
        yield from opening
        yield from _up_to_last_leg(legs, opening)
        yield from (
            arrival.at_door(legs[-1], door, is_last) if door else arrival.at_spot(legs[-1], is_last)
        )
    elif door:
        yield from arrival.next_door(building, door, heading)


def _leave(place: Place, is_first: bool) -> Step:
    step = Step("leave", place, "leave {}", landmark=Landmark.of_start(place), relatum=ESSENTIAL)
    if place.is_room and is_first:
        return step
    enclosed = place.is_room or place.kind == "lift"
    return replace(
        step, phrase="as you leave {}" if enclosed else "with {} behind you", is_theme=True
    )


def _turn_outside(doorway: Way, leg: Leg) -> list[Step]:
    choices = leg.building.onward(doorway)
    if turns.leads_straight(doorway.bearing, leg.ways[0], choices):
        return []
    return [turns.walking_turn(doorway.bearing, leg.ways[0], choices)]


def _set_off(leg: Leg, heading: float | None) -> list[Step]:
    way, choices = leg.ways[0], leg.building.corridors(leg.start)
    if heading is not None:
        if turns.leads_straight(heading, way, choices):
            return []
        if turn := turns.standing_turn(heading, way, choices):
            return [turn]
    steps = orient(leg.building, way)
    leg.faced = steps[0].landmark and steps[0].landmark.referent
    return steps


def _up_to_last_leg(legs: list[Leg], opening: list[Step]) -> Iterator[Step]:
    """Where to turn is said once: "Go to the lift. Turn left", or "Go on. At the lift, turn left".

    The second suits a leg that passes something or is very short. Otherwise they take turns.
    """
    after_turn = bool(opening) and opening[-1].landmark is None and not opening[-1].is_theme
    on_turn = True
    for leg, following in pairwise(legs):
        move, passing, way = leg.movement(), leg.passing(), following.ways[0]
        turn, where = _turn_after(leg, way), leg.ending(way)
        # Having turned into a corridor, the reader will walk on without being told.
        implied = after_turn and leg.sharpest_bend <= GENTLE_BEND
        short = leg.length < SHORTEST_MEASURED
        on_turn = bool(passing) or (implied if short else not on_turn)
        if turn.form == "fork_at_landmark":
            on_turn, where = False, where._replace(relatum=ESSENTIAL)
        if on_turn:
            yield from () if short else [replace(move, optional=implied), *passing]
            yield turn.located(where.undescribed())
        else:
            yield from (move.located(where), turn)
        after_turn = True


def _turn_after(leg: Leg, way: Way) -> Step:
    turn = turns.walking_turn(leg.heading, way, leg.onward)
    if turn.path in (leg.cue(way)[0], Landmark.of_corridor(leg.ways[-1].name)):
        turn = replace(turn, path=None)
    if turn.form == "slight" and leg.ends_at_fork() and leg.landmark(leg.end):
        return replace(turn, form="fork_at_landmark", path=None)
    return turn
