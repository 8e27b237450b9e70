"""From a route to its steps. This is geometry alone: it knows nothing of the reader."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, zip_longest

from rlnlg.methods.wayfinding import english, turns
from rlnlg.methods.wayfinding.building import Building, Place, Way, angle
from rlnlg.methods.wayfinding.legs import END, THE_CORNER, Leg, door_side, split_legs
from rlnlg.methods.wayfinding.orientation import face_anything, orient
from rlnlg.methods.wayfinding.situations import ABSENT, ESSENTIAL, OPTIONAL
from rlnlg.methods.wayfinding.steps import Landmark, Step

SHORTEST_FOLLOWED = 15.0  # metres; a shorter straight leg is "go straight"
SHORTEST_MEASURED = 4.0
MOST_DOORS_COUNTED = 4  # unless nothing else identifies the room

_IN_LINE = {"ahead": "in front of you", "behind": "behind you"}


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
            steps.extend(_cross_floor(building, ways, heading, is_last=ways is sections[-1]))
    return steps


def _means_of_travel(way: Way) -> tuple[str, bool] | None:
    return (way.kind, way.rise > 0) if way.rise else None


def _change_floor(building: Building, ways: list[Way]) -> Step:
    first, up = ways[0], ways[0].rise > 0
    form = ("upstairs" if up else "downstairs") if first.kind == "stairs" else "ride"
    means = Landmark(first.start, f"the {first.kind}", plural=first.kind == "stairs")
    return Step(
        form,
        first.start,
        phrase=f"take {{}} {'up' if up else 'down'}" if form == "ride" else "",
        path=means if first.start.kind == first.kind else replace(means, referent=first),
        cue=Landmark.called(english.floor_name(ways[-1].end.floor, building.floors[0])),
        anchor=ESSENTIAL,
    )


def _cross_floor(
    building: Building, ways: list[Way], heading: float | None, *, is_last: bool
) -> Iterator[Step]:
    """The steps on one floor, to the goal or to the stairs or lift that lead off it."""
    leaves = building.opens_off_corridor(ways[0].start)
    door = ways[-1] if building.opens_off_corridor(ways[-1].end) else None
    legs = split_legs(building, ways[leaves : len(ways) - bool(door)])
    opening: list[Step] = []
    if leaves:
        heading = ways[0].bearing
        opening = [_leave(ways[0].start), *(_turn_outside(ways[0], legs[0]) if legs else ())]
    elif legs:
        opening = _set_off(building, legs[0].ways[0], heading)
    yield from opening

    after_turn, cued_on_leg = bool(opening and opening[-1].side), False
    for leg, following in zip_longest(legs, legs[1:]):
        if following:
            steps = _leg_and_turn(leg, following.ways[0], after_turn, late_cue=cued_on_leg)
            after_turn, cued_on_leg = True, steps[0].anchor != ABSENT
            yield from steps
        else:
            yield from _leg_to_door(leg, door, is_last) if door else _leg_to_place(leg, is_last)
    if door and not legs:
        yield from _door_here(building, door, heading)
    elif not legs and is_last:
        yield _arrived(ways[-1].end, "your destination is just outside")


def _leave(place: Place) -> Step:
    named = place.noun or place.number
    landmark = Landmark.of_place(place) if named else Landmark(place, "the room")
    return Step("leave", place, "leave {}", landmark=landmark, relatum=ESSENTIAL)


def _turn_outside(doorway: Way, leg: Leg) -> list[Step]:
    choices = leg.building.onward(doorway)
    if turns.leads_straight(doorway.bearing, leg.ways[0], choices):
        return []
    return [turns.walking_turn(doorway.bearing, leg.ways[0], choices)]


def _set_off(building: Building, way: Way, heading: float | None) -> list[Step]:
    if heading is not None:
        choices = building.corridors(way.start)
        if turns.leads_straight(heading, way, choices):
            return []
        if turn := turns.standing_turn(heading, way, choices):
            return [turn]
    return orient(building, way)


def _leg_and_turn(leg: Leg, way: Way, after_turn: bool, *, late_cue: bool) -> list[Step]:
    """Where to turn is said once: "Go to the lift. Turn left", or "Go on. At the lift, turn left".

    The second suits a leg that passes something, and otherwise takes turns with the first.
    """
    move, passing = _movement(leg), _passing(leg)
    turn = turns.walking_turn(leg.heading, way, leg.onward)
    cue, counted = leg.cue(way)
    landmark, side = leg.end_landmark() or (None, "")
    relatum = ABSENT if not landmark else ESSENTIAL if counted else OPTIONAL
    if turn.path in (cue, Landmark.of_corridor(leg.ways[-1].name)):
        turn = replace(turn, path=None)
    if landmark and not side and turn.form == "slight" and leg.ends_at_fork():
        turn, relatum = replace(turn, form="fork_at_landmark", path=None), ESSENTIAL
    elif passing or (late_cue and leg.length >= SHORTEST_MEASURED):
        move = replace(move, optional=after_turn and leg.is_straight)
        turn = replace(turn, cue=cue, landmark=landmark, anchor=ESSENTIAL, relatum=relatum)
        return [move, *passing, turn]
    landmark = landmark and _described(landmark, side, cue)
    move = replace(move, cue=cue, landmark=landmark, anchor=ESSENTIAL, relatum=relatum)
    return [move, *passing, turn]


def _leg_to_place(leg: Leg, is_last: bool) -> list[Step]:
    """The last leg to something in the corridor, or to a mere spot in it."""
    cue, counted = leg.cue(None)
    move = replace(_movement(leg), cue=cue, anchor=ESSENTIAL)
    own = leg.landmark(leg.end)
    if own:
        landmark = replace(_described(own, "", cue), identifiable=True)
        move = replace(move, landmark=landmark, relatum=ESSENTIAL)
    elif nearby := leg.end_landmark():
        relatum = OPTIONAL if cue and not counted else ESSENTIAL
        move = replace(move, landmark=_described(*nearby, cue), relatum=relatum)
    elif not cue:
        move = replace(move, metres=_telling_distance(leg))
    closing = [_arrived(leg.end, "that is your destination")] if is_last and not own else []
    return [move, *_passing(leg), *closing]


def _leg_to_door(leg: Leg, door: Way, is_goal: bool) -> list[Step]:
    """The leg may name the room, and the last step says on which side it is."""
    move, side = _movement(leg), door_side(leg.heading, door)
    landmark = leg.landmark(door.end)
    if landmark and _has_namesake(leg.building, door):
        landmark = replace(landmark, common_name="") if landmark.familiar_name else None
    if landmark and landmark.common_name not in ("", Landmark.of_place(door.end).common_name):
        # "The second office will be on your left" is odd. Its number or its door is clearer.
        landmark = replace(landmark, common_name="") if landmark.familiar_name else None
    if landmark and is_goal and not leg.passed():
        landmark = replace(landmark, identifiable=True)
        move = replace(move, landmark=landmark, anchor=OPTIONAL, relatum=OPTIONAL)
    elif not landmark and side in _IN_LINE:
        cue, _ = leg.cue(None)
        metres = move.metres if cue else _telling_distance(leg)
        move = replace(move, cue=cue, anchor=ESSENTIAL, metres=metres)
    walked = leg.ways[-1:] if side in _IN_LINE else leg.ways
    met = [d for way in walked for d in _doors_on(leg.building, way.end, way.bearing, side)]
    alongside = _doors_on(leg.building, leg.start, leg.ways[0].bearing, side)
    return [move, *_passing(leg), _locate(door, landmark, side, met, countable=not alongside)]


def _door_here(building: Building, door: Way, heading: float | None) -> Iterator[Step]:
    landmark: Landmark | None = Landmark.of_place(door.end)
    if landmark and (not door.end.noun or _has_namesake(building, door)):
        landmark = replace(landmark, common_name="") if door.end.number else None
    if heading is None and landmark:
        yield Step(
            "here", door.end, "{} is right next to you", landmark=landmark, relatum=ESSENTIAL
        )
        return
    if heading is None:
        step, heading = face_anything(building, door.start)
        yield step
    side = door_side(heading, door)
    met = _doors_on(building, door.start, heading, side)
    yield _locate(door, landmark, side, met, countable=False)


def _locate(
    door: Way, landmark: Landmark | None, side: str, met: list[Way], *, countable: bool
) -> Step:
    """`met` are the doors on that side, in the order in which the reader would count them."""
    rank = [other.end for other in met].index(door.end) + 1
    if len(met) == 1 and (side in _IN_LINE or not countable):
        which = "the door" if side in _IN_LINE else "the first door"
    else:
        which = f"the {english.ordinal(rank)} door{' from the left' * (side in _IN_LINE)}"
    easy = countable and side not in _IN_LINE and rank <= MOST_DOORS_COUNTED
    if landmark is None:
        landmark = Landmark(door.end, description=which)
    elif easy and all(other.end.is_room for other in met[:rank]):
        landmark = replace(landmark, description=which)
    step = Step("at_side", door.end, side=side, landmark=landmark, relatum=ESSENTIAL)
    if side in _IN_LINE:
        return replace(step, form="in_line", side="", phrase=_IN_LINE[side])
    return replace(step, form="door") if landmark.description else step


def _doors_on(building: Building, place: Place, heading: float, side: str) -> list[Way]:
    """Doors to one side from back to front; doors ahead or behind from left to right."""
    doors = [door for door in building.doors(place) if door_side(heading, door) == side]
    if side in _IN_LINE:
        return sorted(doors, key=lambda d: angle(heading + 180 * (side == "behind"), d.bearing))
    return sorted(doors, key=lambda door: -abs(angle(heading, door.bearing)))


def _has_namesake(building: Building, door: Way) -> bool:
    nouns = [place.noun.casefold() for place in building.around(door.start)]
    return bool(door.end.noun) and nouns.count(door.end.noun.casefold()) > 1


def _movement(leg: Leg) -> Step:
    metres = english.rounded_metres(leg.length)
    if leg.is_straight and leg.length < SHORTEST_FOLLOWED:
        return Step("straight", leg.start, metres=metres)
    form = "bridge" if leg.name.casefold().endswith("bridge") else "corridor"
    path = Landmark.of_corridor(leg.name)
    return Step(form, leg.start, path=path, metres=metres)


def _passing(leg: Leg) -> list[Step]:
    if not (passed := leg.passed()):
        return []
    landmark, place, side = passed
    step = Step("pass_side", place, side=side, landmark=landmark, relatum=ESSENTIAL, optional=True)
    if side:
        return [step]
    if place.is_room or place.kind == "door":
        return [replace(step, form="through", phrase="go through {}")]
    return [replace(step, form="pass")]


def _described(landmark: Landmark, side: str, cue: Landmark | None) -> Landmark:
    """Adds a description: the common name, and where the thing lies."""
    if side in ("left", "right"):
        where = f"on your {side}"
    elif cue and cue in (END, THE_CORNER):
        where = f"at {cue.common_name}"
    else:
        return landmark
    return replace(landmark, description=landmark.common_name and f"{landmark.common_name} {where}")


def _telling_distance(leg: Leg) -> float:
    """The leg's length, rounded only so far that it still singles out the end."""
    gap = min(way.length for way in (leg.ways[-1], *leg.onward))
    return round(leg.length, 0 if gap > 1.5 else 1 if gap > 0.15 else 2)


def _arrived(place: Place, phrase: str) -> Step:
    return Step("here", place, phrase, optional=True)
