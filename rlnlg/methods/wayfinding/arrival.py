"""The last steps on a floor: to a spot in a corridor, or to a door."""

from collections.abc import Iterator
from dataclasses import replace

from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.building import Building, Place, Way, angle
from rlnlg.methods.wayfinding.legs import Leg, door_side
from rlnlg.methods.wayfinding.orientation import face_anything
from rlnlg.methods.wayfinding.situations import ABSENT, ESSENTIAL, OPTIONAL
from rlnlg.methods.wayfinding.steps import Ending, Landmark, Step

MOST_DOORS_COUNTED = 4  # unless nothing else identifies the room

_IN_LINE = {"ahead": "in front of you", "behind": "behind you"}


def at_spot(leg: Leg, is_goal: bool) -> list[Step]:
    """To something that stands in the corridor, or to a mere point of it."""
    if own := leg.described(leg.landmark(leg.end), ""):
        ending = Ending(None, replace(own, identifiable=True), ESSENTIAL)
        return [leg.movement().located(ending), *leg.passing()]
    return [_move_to(leg, leg.ending(None)), *leg.passing(), *_closing(leg.end, is_goal)]


def at_door(leg: Leg, door: Way, is_goal: bool) -> list[Step]:
    """The leg may name the room, and the last step says on which side it is."""
    move, passing, side = leg.movement(), leg.passing(), door_side(leg.heading, door)
    landmark = _plainly_named(leg.building, door, leg.landmark(door.end))
    if landmark and not is_goal:
        return [move.located(Ending(None, leg.described(landmark, side), ESSENTIAL)), *passing]
    if side in _IN_LINE:
        move = move if landmark else _move_to(leg, Ending(leg.cue(None)[0], None, ABSENT))
        doors = _doors_on(leg.building, leg.end, leg.heading, side)
        return [move, *passing, _locate(door, landmark, side, doors)]
    doors = [d for way in leg.ways for d in _doors_on(leg.building, way.end, way.bearing, side)]
    # A count of doors is unclear if it may start from a door passed, or from one alongside.
    if not landmark:
        return [move, _locate(door, None, side, doors)]
    if passing:
        return [move, *passing, _locate(door, landmark, side, [])]
    alongside = _doors_on(leg.building, leg.start, leg.ways[0].bearing, side)
    move = replace(move, landmark=landmark, anchor=OPTIONAL, relatum=OPTIONAL)
    return [move, _locate(door, landmark, side, [] if alongside else doors)]


def next_door(building: Building, door: Way, heading: float | None) -> Iterator[Step]:
    """To a door that the reader already stands at."""
    landmark = _plainly_named(building, door, Landmark.of_place(door.end))
    if heading is None and landmark:
        phrase = (
            f"{{}} {'are' if landmark.plural and landmark.common_name else 'is'} right next to you"
        )
        landmark = replace(landmark, familiar_name="") if landmark.common_name else landmark
        yield Step("here", door.end, phrase, landmark=landmark, relatum=ESSENTIAL)
        return
    if heading is None:
        step, heading = face_anything(building, door.start)
        yield step
    side = door_side(heading, door)
    doors = [] if landmark else _doors_on(building, door.start, heading, side)
    yield _locate(door, landmark, side, doors, walked=False)


def just_outside(doorway: Way, is_goal: bool) -> list[Step]:
    """From a room to the point of the corridor at its door."""
    place, outside = doorway.start, doorway.end
    verb = "step out of {}" if place.is_room or place.kind == "lift" else "step away from {}"
    step = Step("leave", place, verb, landmark=Landmark.of_start(place), relatum=ESSENTIAL)
    return [step, *_closing(outside, is_goal)]


def _move_to(leg: Leg, ending: Ending) -> Step:
    """Where nothing marks the end, the length does, rounded only so far that it still can."""
    move = leg.movement().located(ending)
    if not move.ends_by_distance:
        return move
    gap = min(way.length for way in (leg.ways[-1], *leg.onward))
    return replace(move, metres=round(leg.length, 0 if gap > 1.5 else 1 if gap > 0.15 else 2))


def _closing(place: Place, is_goal: bool) -> list[Step]:
    return [Step("here", place, "your destination is right there", optional=True)] * is_goal


def _plainly_named(building: Building, door: Way, landmark: Landmark | None) -> Landmark | None:
    """Drops a name that needs counting: "the second office" is less clear than a number."""
    if landmark is None:
        return None
    noun = door.end.noun.casefold()
    namesakes = sum(place.noun.casefold() == noun for place in building.around(door.start))
    if namesakes > 1 or landmark.common_name != Landmark.of_place(door.end).common_name:
        landmark = replace(landmark, common_name="")
    named = landmark.common_name or landmark.familiar_name
    return replace(landmark, identifiable=True) if named else None


def _locate(
    door: Way, landmark: Landmark | None, side: str, doors: list[Way], *, walked: bool = True
) -> Step:
    """`doors` are those on that side, in the order in which the reader would count them."""
    places = [other.end for other in doors]
    rank = places.index(door.end) + 1 if places else 0
    which = f"the {english.ordinal(rank)} door" if rank else ""
    if len(places) == 1 and (side in _IN_LINE or not walked):
        which = "the door"
    elif side in _IN_LINE:
        which += " from the left"
    if landmark is None:
        landmark = Landmark(door.end, description=which)
    elif (
        side not in _IN_LINE
        and rank <= MOST_DOORS_COUNTED
        and all(p.is_room for p in places[:rank])
    ):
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
