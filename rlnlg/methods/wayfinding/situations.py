"""The agents' state, and the simulation that draws it. Real routes set the same variables."""

from typing import NamedTuple

from rlnlg.methods.wayfinding.lexicon import FORMS, KINDS, LEAVES
from rlnlg.rl.hierarchy import NOISE, Action, State, Value, draw, lookup, where

USERS = ("unfamiliar", "familiar")
NEEDS = ("low", "high")
LENGTHS = ("short", "medium", "long")
INSTRUCTION_COUNTS = ((2, 3), (4, 5, 6), (7, 8, 9, 10))  # by length

# How much an instruction depends on a piece of content. An absent slot starts out filled.
ABSENT, OPTIONAL, ESSENTIAL = range(3)


class Instruction(NamedTuple):
    """What the agents are told about the instruction that is due."""

    form: Value  # a position in FORMS
    slot_in_focus: Value  # 0 the action, 1 a landmark
    optional: Value  # whether the route is clear without this instruction
    anchor: Value  # a movement's limit, or a turn's location
    relatum: Value  # the landmark
    has_detail: Value  # a movement's distance, or the corridor that a turn leads into
    identifiability: Value
    has_common_name: Value
    has_familiar_name: Value
    has_description: Value


def begin_text(user_type: Value, information_need: Value, route_length: Value) -> dict[str, Value]:
    """The state before the first instruction. No wording has been used yet."""
    uses = {f"{name} {variant}": 0 for name, leaf in LEAVES.items() for variant in leaf.variants}
    return {
        "user_type": user_type,
        "information_need": information_need,
        "route_length": route_length,
        "text_strategy": 0,
        **uses,
        **{f"last {name}": 0 for name in LEAVES},  # 1 + the position of the latest variant
    }


def begin_instruction(due: Instruction) -> dict[str, Value]:
    """The variables that change when an instruction falls due."""
    facts = due._asdict()
    anchor, relatum, has_detail = map(facts.pop, ("anchor", "relatum", "has_detail"))
    return {
        **facts,
        **dict.fromkeys(("info_structure", "skipped", "np_actor", "sentence", "complement"), 0),
        **{slot: lookup(table, due.form) for slot, table in _HAS_NO_WORDING.items()},
        "kind": lookup(_KIND_OF_FORM, due.form),
        "anchor": anchor == ABSENT,
        "anchor_essential": anchor == ESSENTIAL,
        "detail": has_detail == 0,
        "relatum_identifiability": relatum == ABSENT,
        "relatum_name": relatum == ABSENT,
        "relatum_essential": relatum == ESSENTIAL,
    }


def draw_route(noise: Value) -> State:
    drawn = draw(noise, user=2, need=2, length=3, count=12)
    count = lookup(_COUNTS, drawn["length"] * 12 + drawn["count"])
    text = begin_text(drawn["user"], drawn["need"], drawn["length"])
    return {**text, **_BLANK_INSTRUCTION, "remaining": count}


def draw_instruction(noise: Value) -> Instruction:
    """Draws the paper's next action and focus, and then the circumstances that a map would give."""
    circumstances = {"optional": 4, "anchor": 3, "relatum": 3, "detail": 2, "known": 2, "names": 7}
    drawn = draw(noise, form=len(_FORM_DRAWS), focus=2, **circumstances)
    form = lookup(_FORM_DRAWS, drawn["form"])
    kind = lookup(_KIND_OF_FORM, form)
    moves = kind < KINDS.index("locating")
    names = drawn["names"] + 1  # three bits, not all zero
    return Instruction(
        form=form,
        slot_in_focus=drawn["focus"],
        optional=drawn["optional"] == 0,
        anchor=where(moves, drawn["anchor"], ABSENT),
        relatum=where(kind == KINDS.index("passing"), ESSENTIAL, drawn["relatum"]),
        has_detail=where(moves, drawn["detail"], 0),
        identifiability=drawn["known"],
        has_common_name=names & 1,
        has_familiar_name=names >> 1 & 1,
        has_description=names >> 2,
    )


NEXT_INSTRUCTION = Action(
    "next_instruction",
    effect=lambda state: {
        **begin_instruction(draw_instruction(state[NOISE])),
        "remaining": state["remaining"] - 1,
    },
    allowed=lambda state: state["remaining"] > 0,
)

_COUNTS = tuple(counts[i % len(counts)] for counts in INSTRUCTION_COUNTS for i in range(12))
_FORM_DRAWS = tuple(i for i, form in enumerate(FORMS.values()) for _ in range(form.weight))
_KIND_OF_FORM = tuple(KINDS.index(form.kind) for form in FORMS.values())
_HAS_NO_WORDING = {
    slot: tuple(all(LEAVES[leaf].slot != slot for leaf in form.wordings) for form in FORMS.values())
    for slot in ("verb", "direction")
}
_BLANK_INSTRUCTION = begin_instruction(draw_instruction(0))
