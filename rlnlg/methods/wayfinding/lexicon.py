"""The wordings that the seven lexical agents choose among, and where each one is true."""

from typing import NamedTuple

KINDS = ("going", "following", "turning", "locating", "passing")


class Leaf(NamedTuple):
    slot: str
    variants: tuple[str, ...]  # the commonest first

    def prior(self, variant: str) -> float:
        """The paper publishes no priors. Ours fall as one over the rank."""
        total = sum(1 / rank for rank in range(1, len(self.variants) + 1))
        return 1 / (self.variants.index(variant) + 1) / total


LEAVES = {
    "going_verb": Leaf(
        "verb",
        (
            "go straight",
            "walk straight ahead",
            "walk straight",
            "go straight ahead",
            "move straight ahead",
        ),
    ),
    "following_verb": Leaf(
        "verb", ("follow", "go down", "walk down", "go up", "walk up", "go over", "walk over")
    ),
    "turning_verb": Leaf("verb", ("turn", "head", "go", "bear", "veer", "hang", "walk")),
    "turning_direction": Leaf(
        "direction",
        (
            "{side}",
            "to your {side}",
            "to the {side} of it",
            "to the {side}",
            "into the {side}-hand corridor",
        ),
    ),
    "locating_verb": Leaf("verb", ("be", "see", "be located at", "get to")),
    "static_direction": Leaf("direction", ("on the {side}", "on your {side}", "to the {side}")),
    "passing_verb": Leaf("verb", ("pass", "walk past", "pass by", "move past")),
}
BARE, YOURS, OF_IT, TO_THE, HANDED = LEAVES["turning_direction"].variants

# The directions that each turning verb takes in idiomatic English.
COLLOCATIONS = {
    "turn": (BARE, YOURS, TO_THE, HANDED),
    "go": (BARE, OF_IT),
    "head": (BARE,),
    "bear": (BARE, YOURS, TO_THE, OF_IT),
    "veer": (BARE, YOURS, TO_THE, OF_IT),
    "hang": (BARE,),
    "walk": (HANDED,),
}


class Form(NamedTuple):
    """A shape of instruction. A leaf that `wordings` leaves out has nothing to decide in it."""

    kind: str
    wordings: dict[str, tuple[str, ...]]
    weight: int = 1  # how often the simulation draws it, in eighths of its kind


def _any(*leaves: str) -> dict[str, tuple[str, ...]]:
    return {leaf: LEAVES[leaf].variants for leaf in leaves}


def _turn(verbs: tuple[str, ...], directions: tuple[str, ...], weight: int = 1) -> Form:
    return Form("turning", {"turning_verb": verbs, "turning_direction": directions}, weight)


FORMS = {
    "straight": Form("going", _any("going_verb"), 7),
    "leave": Form("going", {}),
    "corridor": Form("following", {"following_verb": ("follow", "walk down", "go down")}, 4),
    "bridge": Form("following", {"following_verb": ("go over", "walk over")}),
    "upstairs": Form("following", {"following_verb": ("go up", "walk up")}),
    "downstairs": Form("following", {"following_verb": ("go down", "walk down")}),
    "ride": Form("following", {}),
    "junction": _turn(("turn", "go", "head", "hang", "walk"), (BARE, YOURS, TO_THE, HANDED), 3),
    "corner": _turn(("turn", "go", "head"), (BARE, YOURS, TO_THE)),
    "slight": _turn(("bear", "veer"), (BARE, YOURS, TO_THE)),
    "fork_at_landmark": _turn(("go", "bear", "veer"), (BARE, OF_IT)),
    # On the spot, graded or into a named corridor: "head right into the hall" would mislead.
    "plain_turn": _turn(("turn",), (BARE,)),
    "set_phrase": Form("turning", {}),
    "at_side": Form("locating", _any("locating_verb", "static_direction"), 4),
    "door": Form(
        "locating",
        {"locating_verb": ("be",), "static_direction": ("on the {side}", "on your {side}")},
    ),
    "in_line": Form("locating", {"locating_verb": ("be", "see")}, 2),
    "here": Form("locating", {}),
    "pass_side": Form("passing", _any("passing_verb", "static_direction"), 4),
    "pass": Form("passing", _any("passing_verb"), 3),
    "through": Form("passing", {}),
}
