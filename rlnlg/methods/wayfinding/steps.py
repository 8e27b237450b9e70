"""A step of a route: everything true that could be said about it. The agents choose what is."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.building import Place
from rlnlg.methods.wayfinding.situations import ABSENT, ESSENTIAL

SHORTEST_MEASURED = 4.0  # metres; nobody gives the length of a shorter stretch


@dataclass(frozen=True)
class Landmark:
    """Something to refer to, with a definite noun phrase for each kind of name that it has."""

    referent: Hashable
    common_name: str = ""
    familiar_name: str = ""
    description: str = ""
    identifiable: bool = True
    plural: bool = False

    @classmethod
    def called(cls, phrase: str) -> Landmark:
        """Words such as "the corner", which mean something new each time."""
        return cls(None, phrase)

    @classmethod
    def of_corridor(cls, name: str) -> Landmark:
        name = name or "corridor"
        return cls(name.casefold(), english.definite(name), plural=english.is_plural(name))

    @classmethod
    def of_place(cls, place: Place) -> Landmark:
        return cls(
            place,
            common_name=place.noun and english.definite(place.noun),
            familiar_name=place.number and english.room_number(place.number),
            plural=english.is_plural(place.noun),
        )

    @classmethod
    def of_start(cls, place: Place) -> Landmark:
        return cls.of_place(place) if place.noun or place.number else cls(place, "the room")


class Ending(NamedTuple):
    """Where a stretch ends. The fields are those of `Step`."""

    cue: Landmark | None
    landmark: Landmark | None
    relatum: int

    def undescribed(self) -> Ending:
        """For a turn, where "at the sofa at the corner" would be clumsy."""
        return self._replace(landmark=self.landmark and replace(self.landmark, description=""))


@dataclass(frozen=True)
class Step:
    form: str  # a key of lexicon.FORMS
    place: Place  # where it begins
    phrase: str = ""  # the wording, if the form leaves no choice; {} stands for the landmark
    side: str = ""  # left or right
    grade: str = ""  # of a turn: sharp or slightly
    path: Landmark | None = None  # what is followed, or turned into
    cue: Landmark | None = None  # where it ends or happens, told without a landmark
    landmark: Landmark | None = None
    metres: float = 0
    anchor: int = ABSENT  # how much the reader depends on being told where it ends or happens
    relatum: int = ABSENT  # and on the landmark
    optional: bool = False
    is_theme: bool = False  # it opens the next step's clause, as in "With the lift behind you, ..."

    def located(self, ending: Ending) -> Step:
        return replace(self, anchor=ESSENTIAL, **ending._asdict())

    @property
    def ends_by_distance(self) -> bool:
        """Whether nothing but its length tells where this movement ends."""
        return self.anchor != ABSENT and not (self.cue or self.landmark)
