"""Getting a reader whose heading is unknown to face the right way, by something in sight."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rlnlg.methods.wayfinding import turns
from rlnlg.methods.wayfinding.building import Building, Place, Way, angle
from rlnlg.methods.wayfinding.situations import ESSENTIAL
from rlnlg.methods.wayfinding.steps import Landmark, Step

SIGHT_RANGE = 30.0  # metres
# A thing is used if it is surely in sight one way, and could not be glimpsed any other way.
_SURELY_IN_LINE, _MAYBE_IN_LINE = 10.0, 25.0
_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)
_STANCES = {180: "with {} behind you", 90: "with {} on your right", -90: "with {} on your left"}


class Reference(NamedTuple):
    landmark: Landmark
    bearing: float
    facing: str = "face {}"
    is_point: bool = True  # a thing that can be kept to one side, unlike a corridor that one is in


def orient(building: Building, way: Way) -> list[Step]:
    """Steps that leave the reader facing along `way`: a single one, if that can be done."""
    place, choices = way.start, building.corridors(way.start)
    references = list(_references(building, place))
    for reference in references:
        if turns.leads_straight(reference.bearing, way, choices):
            return [_step(place, reference.facing, reference)]
    for reference in references:
        for offset, stance in _STANCES.items() if reference.is_point else ():
            if turns.leads_straight(reference.bearing - offset, way, choices):
                return [replace(_step(place, stance, reference), is_theme=True)]
    if len(building.level_ways(place)) == 1 and not (place.kind or place.number):
        return [Step("set_phrase", place, "with your back to the wall", is_theme=True)]
    if len(choices) == 1:
        return [_step(place, "face {}", Reference(Landmark.of_corridor(way.name), way.bearing))]
    for reference in references:
        if turn := turns.standing_turn(reference.bearing, way, choices):
            return [_step(place, reference.facing, reference), turn]
    return _by_shape(building, way) or _by_compass(way, choices)


def face_anything(building: Building, place: Place) -> tuple[Step, float]:
    """A step that gives the reader some known heading, and that heading."""
    for reference in _references(building, place):
        return _step(place, reference.facing, reference), reference.bearing
    return Step("set_phrase", place, "face north"), 0.0


def _step(place: Place, phrase: str, reference: Reference) -> Step:
    return Step("set_phrase", place, phrase, landmark=reference.landmark, relatum=ESSENTIAL)


def _references(building: Building, place: Place) -> Iterator[Reference]:
    """What lies in just one direction from here, the easiest to spot first."""
    directions = building.level_ways(place)
    glimpsed = {way: _glimpsed(building, way) for way in directions}
    found: list[tuple[float, int, Reference]] = []
    for way in directions:
        elsewhere = _labels(place).union(*(glimpsed[w] for w in directions if w is not way))
        for effort, label, reference in _things_along(building, way):
            if label not in elsewhere:
                found.append((effort, len(found), reference))
    yield from (reference for _, _, reference in sorted(found))


def _things_along(building: Building, first: Way) -> Iterator[tuple[float, str, Reference]]:
    """Each thing's effort to spot, in metres; its label; and how to refer to it."""

    def places(found: list[Place], effort: float, facing: str) -> Iterator[tuple]:
        for place in found:
            landmark = Landmark.of_place(place)
            if place.noun:
                named = replace(landmark, familiar_name="")
                yield effort, place.noun.casefold(), Reference(named, first.bearing, facing)
            elif place.number:
                yield (
                    effort + 10,
                    place.number.casefold(),
                    Reference(landmark, first.bearing, facing),
                )

    if building.opens_off_corridor(first.end):
        yield from places([first.end], 0, "face {}")
        return
    if first.name:
        along = Reference(Landmark.of_corridor(first.name), first.bearing, is_point=False)
        yield 12, first.name.casefold(), along
    distance = 0.0
    for way in _line(building, first, _SURELY_IN_LINE):
        distance += way.length
        if distance > SIGHT_RANGE:
            return
        here, *beside = building.around(way.end)
        yield from places([here], distance, "face {}")
        yield from places(beside, distance + 10, "face towards {}")
        for crossing in building.onward(way):
            if crossing.name and crossing.name != way.name:
                towards = Reference(
                    Landmark.of_corridor(crossing.name), first.bearing, "face towards {}"
                )
                yield distance + 20, crossing.name.casefold(), towards
        if len(building.level_ways(way.end)) == 1:
            yield (
                distance + 25,
                "dead end",
                Reference(Landmark.called("the dead end"), first.bearing),
            )


def _glimpsed(building: Building, first: Way) -> set[str]:
    """The labels of all that might be seen along a way."""
    if building.opens_off_corridor(first.end):
        return _labels(first.end)
    labels: set[str] = set()
    for way in _line(building, first, _MAYBE_IN_LINE):
        labels.update(*map(_labels, building.around(way.end)))
        labels.update(corridor.name.casefold() for corridor in building.corridors(way.end))
        labels.update(["dead end"] if len(building.level_ways(way.end)) == 1 else [])
    return labels


def _labels(place: Place) -> set[str]:
    return {place.noun.casefold(), place.number.casefold()}


def _line(building: Building, first: Way, tolerance: float) -> Iterator[Way]:
    """The ways that carry on in the direction of the first."""
    way: Way | None = first
    while way:
        yield way
        misses = {next_: abs(angle(first.bearing, next_.bearing)) for next_ in building.onward(way)}
        nearest = min(misses, key=misses.__getitem__, default=None)
        way = nearest if nearest and misses[nearest] <= tolerance else None


def _by_shape(building: Building, way: Way) -> list[Step]:
    """With nothing named in sight, a corner, a side corridor or unequal lengths may still tell."""
    choices = building.corridors(way.start)
    others = [angle(way.bearing, other.bearing) for other in choices if other.end is not way.end]
    square = [turn for turn in others if 60 <= abs(turn) <= 120]
    behind = [turn for turn in others if abs(turn) >= turns.AROUND]
    phrase = ""
    if len(others) == len(square) == 1:
        phrase = f"face one corridor so that the other is on your {turns.side_of(square[0])}"
    elif len(others) == 2 and len(square) == len(behind) == 1:
        phrase = f"with the side corridor on your {turns.side_of(square[0])}"
    elif len(others) == len(square) == 2 and abs(angle(*square)) >= turns.AROUND:
        phrase = "face the side corridor"
    elif extent := _distinct_extent(building, way, choices):
        phrase = f"face the {extent}{'er' if len(others) == 1 else 'est'} stretch of corridor"
    return (
        [Step("set_phrase", way.start, phrase, is_theme=phrase.startswith("with"))]
        if phrase
        else []
    )


def _distinct_extent(building: Building, way: Way, choices: list[Way]) -> str:
    """ "long" or "short", if one can plainly see further, or less far, this way than any other."""

    def extent(first: Way, tolerance: float) -> float:
        return sum(part.length for part in _line(building, first, tolerance))

    others = [other for other in choices if other.end is not way.end]
    if all(extent(way, _SURELY_IN_LINE) >= 1.4 * extent(w, _MAYBE_IN_LINE) for w in others):
        return "long"
    if all(1.4 * extent(way, _MAYBE_IN_LINE) <= extent(w, _SURELY_IN_LINE) for w in others):
        return "short"
    return ""


def _by_compass(way: Way, choices: list[Way]) -> list[Step]:
    """The last resort, where every direction looks alike."""
    point = round(way.bearing / 45) % len(_COMPASS)
    face = Step("set_phrase", way.start, f"face {_COMPASS[point]}")
    if turns.leads_straight(45 * point, way, choices) or len(choices) == 1:
        return [face]
    return [face, turns.walking_turn(45 * point, way, choices)]
