"""A leg is a stretch walked with no turn to announce. This finds what marks its course and end."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from rlnlg.methods.wayfinding import english, turns
from rlnlg.methods.wayfinding.building import Building, Place, Way, angle
from rlnlg.methods.wayfinding.situations import ABSENT, ESSENTIAL, OPTIONAL
from rlnlg.methods.wayfinding.steps import Ending, Landmark, Step

CORNER = 60.0  # degrees; a corridor that bends less is simply followed
GENTLE_BEND = 35.0
SHORTEST_WITH_PASSING = 10.0  # metres
SHORTEST_FOLLOWED = 15.0  # a shorter straight leg is "go straight"

END = Landmark.called("the end of the corridor")
THE_CORNER, NEXT_CORNER = Landmark.called("the corner"), Landmark.called("the next corner")


def split_legs(building: Building, ways: list[Way]) -> list[Leg]:
    legs: list[Leg] = []
    for way in ways:
        if legs and legs[-1].carries_on(way):
            legs[-1].extend(way)
        else:
            after_corner = bool(legs) and len(legs[-1].onward) == 1
            legs.append(Leg(building, [way], after_corner))
    return legs


def door_side(heading: float, door: Way) -> str:
    """left, right, ahead or behind."""
    turn = angle(heading, door.bearing)
    return "ahead" if abs(turn) < 30 else "behind" if abs(turn) > 150 else turns.side_of(turn)


@dataclass
class Leg:
    building: Building
    ways: list[Way]
    after_corner: bool = False
    sharpest_bend: float = 0.0
    faced: Hashable = None  # what the reader was told to orient by, just before

    @property
    def start(self) -> Place:
        return self.ways[0].start

    @property
    def end(self) -> Place:
        return self.ways[-1].end

    @property
    def heading(self) -> float:
        """On arrival."""
        return self.ways[-1].bearing

    @property
    def length(self) -> float:
        return sum(way.length for way in self.ways)

    @property
    def onward(self) -> list[Way]:
        return self.building.onward(self.ways[-1])

    @property
    def is_straight(self) -> bool:
        return all(abs(angle(self.heading, way.bearing)) <= turns.STRAIGHT for way in self.ways)

    @property
    def name(self) -> str:
        names = {way.name for way in self.ways}
        return names.pop() if len(names) == 1 else ""

    def carries_on(self, way: Way) -> bool:
        """Whether a walker would take this way next without being told."""
        if len(self.onward) > 1:
            return turns.leads_straight(self.heading, way, self.onward)
        return not self._ends_at_corner()

    def extend(self, way: Way) -> None:
        self.sharpest_bend = max(self.sharpest_bend, abs(angle(self.heading, way.bearing)))
        self.ways.append(way)

    def cue(self, next_way: Way | None) -> tuple[Landmark | None, bool]:
        """The end, told by the shape of the corridors; and whether that takes any counting."""
        bends = [abs(angle(self.heading, way.bearing)) for way in self.onward]
        crossing = self._crossing(next_way)
        if crossing and crossing.casefold() == self.faced:
            return Landmark.of_corridor(crossing), False
        if len(bends) == 1:
            corner = NEXT_CORNER if self.after_corner else THE_CORNER
            return corner if self._ends_at_corner() else None, False
        if min(bends, default=180) >= CORNER:
            return END, False
        if crossing:
            return Landmark.of_corridor(crossing), False
        rank = sum(len(self.building.onward(way)) > 1 for way in self.ways)
        if rank == 1 and self.ends_at_fork():
            return Landmark.called("the fork"), False
        which = english.ordinal(rank) if rank > 1 else "next"
        return Landmark.called(f"the {which} junction"), rank > 1

    def ends_at_fork(self) -> bool:
        left, *right = sorted(angle(self.heading, way.bearing) for way in self.onward) or [0]
        return len(right) == 1 and -CORNER < left < -10 and 10 < right[0] < CORNER

    def landmark(self, place: Place) -> Landmark | None:
        """A place at the end of the leg, by those of its names that nothing before it has."""
        earlier = [seen for way in self.ways[:-1] for seen in self.building.around(way.end)]
        landmark = self._introduce(place)
        if any(seen.number == place.number for seen in earlier):
            landmark = replace(landmark, familiar_name="")
        rank = 1 + sum(self._sees(way.end, place) for way in self.ways[:-1])
        if place.noun and (rank > 1 or self._sees(self.start, place)):
            # Counting is unclear if the reader starts beside a namesake.
            countable = english.takes_article(place.noun) and (
                rank == 1 or (rank <= 3 and not self._sees(self.start, place))
            )
            ranked = english.definite(place.noun, english.ordinal(rank) if rank > 1 else "next")
            landmark = replace(landmark, common_name=ranked * countable, identifiable=True)
        return landmark if landmark.common_name or landmark.familiar_name else None

    def ending(self, next_way: Way | None) -> Ending:
        """The end, by the shape of the corridors and by the best landmark that stands there."""
        cue, counted = self.cue(next_way)
        found = [self.described(self.landmark(self.end), "")]
        for door in self.building.doors(self.end):
            found.append(self.described(self.landmark(door.end), door_side(self.heading, door)))
        landmark = min(filter(None, found), key=lambda mark: not mark.common_name, default=None)
        if landmark is None:
            return Ending(cue, None, ABSENT)
        needed = counted or cue is None or landmark.referent is self.faced
        return Ending(cue, landmark, ESSENTIAL if needed else OPTIONAL)

    def described(self, landmark: Landmark | None, side: str) -> Landmark | None:
        """Adds a description: the common name, and where the thing lies."""
        cue, _ = self.cue(None)
        where = f"at {cue.common_name}" if cue and cue in (END, THE_CORNER, NEXT_CORNER) else ""
        where = f"on your {side}" if side in ("left", "right") else where
        if not (landmark and landmark.common_name and where):
            return landmark
        return replace(landmark, description=f"{landmark.common_name} {where}")

    def movement(self) -> Step:
        metres = english.rounded_metres(self.length)
        end_in_sight = self.faced in self.building.around(self.end)
        if self.is_straight and (self.length < SHORTEST_FOLLOWED or end_in_sight):
            return Step("straight", self.start, metres=metres)
        form = "bridge" if self.name.casefold().endswith("bridge") else "corridor"
        return Step(form, self.start, path=Landmark.of_corridor(self.name), metres=metres)

    def passing(self) -> list[Step]:
        """A step for the landmark nearest the middle of a long leg, if there is one."""
        if self.length < SHORTEST_WITH_PASSING or self.faced in self.building.around(self.end):
            return []
        at_ends = self.building.around(self.start) + self.building.around(self.end)
        taken = {place.noun.casefold() for place in at_ends} - {""}
        found = [
            ((not place.noun, abs(walked - self.length / 2)), place, side)
            for walked, place, side in self._passed()
            if (place.noun or place.number)
            and place.noun.casefold() not in taken
            and place is not self.faced
        ]
        if not found:
            return []
        _, place, side = min(found, key=lambda candidate: candidate[0])
        landmark = self._introduce(place)
        step = Step(
            "pass_side", place, side=side, landmark=landmark, relatum=ESSENTIAL, optional=True
        )
        if not side and (place.is_room or place.kind == "door"):
            return [replace(step, form="through", phrase="go through {}")]
        return [step if side else replace(step, form="pass")]

    def _passed(self) -> Iterator[tuple[float, Place, str]]:
        """Each place on the way or plainly to one side of it, how far along, and on which side."""
        walked = 0.0
        for way, following in pairwise(self.ways):
            walked += way.length
            yield walked, way.end, ""
            for door in self.building.doors(way.end):
                side = door_side(way.bearing, door)
                if side in ("left", "right") and side == door_side(following.bearing, door):
                    yield walked, door.end, side

    def _introduce(self, place: Place) -> Landmark:
        """A building's several chairs are each "a chair"; its several lifts, each "the lift"."""
        unique = self.building.noun_counts[place.noun.casefold()] == 1
        facility = place.kind in ("lift", "escalator") or english.is_plural(place.noun)
        known = unique or facility or not place.noun
        return replace(Landmark.of_place(place), identifiable=known)

    def _sees(self, spot: Place, place: Place) -> bool:
        nouns = (seen.noun.casefold() for seen in self.building.around(spot))
        return place.noun.casefold() in nouns

    def _ends_at_corner(self) -> bool:
        """After a marked bend, "the corner" could mean either, so the corridor is just followed."""
        (way,) = self.onward
        bend = abs(angle(self.heading, way.bearing))
        return bend >= CORNER and self.sharpest_bend <= GENTLE_BEND

    def _crossing(self, next_way: Way | None) -> str:
        """The name of a corridor that the leg first meets at its end."""
        starts = (self.building.corridors(way.start) for way in self.ways)
        met = {"", *(corridor.name.casefold() for corridors in starts for corridor in corridors)}
        candidates = [next_way] if next_way else self.onward
        return next((way.name for way in candidates if way.name.casefold() not in met), "")
