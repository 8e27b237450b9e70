"""The paper's two rewards, and the priors behind them. It publishes none, so these are ours."""

from collections.abc import Sequence

from rlnlg.rl.hierarchy import State, Value, lookup, where

REPEATED = -10.0  # a slot filled twice, or a finished subtask called again
UNWANTED_SLOT = -1.0
WRONG_SELECTION = -10.0  # an optional instruction given under low need, or left out under high
MISALIGNED = -0.1
MEDIUM_ALIGNMENT = 2

STRATEGIES = ("sequential", "temporal", "schematic")
NAMINGS = ("description", "familiar_name", "common_name")

UNFITTING_STRATEGY = 0.1  # its prior
_STRATEGY_PRIORS = (
    # short, medium and long routes for an unfamiliar user
    (0.1, 0.8, 0.1), (0.5, 0.4, 0.1), (0.8, 0.1, 0.1),
    # and for a familiar one
    (0.1, 0.1, 0.8), (0.8, 0.1, 0.1), (0.8, 0.1, 0.1),
)  # fmt: skip


def derivation_reward(prior: Value, *, repeated: Value, cost: Value = 0.0) -> Value:
    """Reward 1: short derivations that suit the user and the route."""
    return where(repeated, REPEATED, prior + cost)


def alignment_reward(prior: float, *, uses: Value, total: Value) -> Value:
    """Reward 2, for a wording that had `uses` of its leaf's `total` before this choice.

    A leaf's first use can never be medium, so it earns the prior: nothing else would steer it.
    """
    medium = alignment_level(uses + 1, total + 1) == MEDIUM_ALIGNMENT
    return where(medium | (total == 0), prior, MISALIGNED)


def alignment_level(uses: Value, total: Value) -> Value:
    """0 to 3, as `uses / total` falls in [0, 1/4), [1/4, 1/2), [1/2, 3/4] or (3/4, 1]."""
    passed: Sequence[Value] = (4 * uses >= total, 2 * uses >= total, 4 * uses > 3 * total)
    return where(total > 0, sum(passed), 0)


def strategy_prior(strategy: str, state: State) -> Value:
    column = [row[STRATEGIES.index(strategy)] for row in _STRATEGY_PRIORS]
    return lookup(column, state["user_type"] * 3 + state["route_length"])


def theme_prior(marked: bool, state: State) -> Value:
    return where(state["slot_in_focus"] == int(marked), 0.8, 0.2)


def determiner_prior(identifiable: bool, state: State) -> Value:
    return where(state["identifiability"] == int(identifiable), 0.9, 0.1)


def naming_prior(naming: str, state: State) -> Value:
    return where(preferred_naming(state) == NAMINGS.index(naming), 0.8, 0.1)


def preferred_naming(state: State) -> Value:
    """Of the names that the landmark has, the one that suits the user; a position in NAMINGS."""
    described, numbered, named = (state[f"has_{naming}"] == 1 for naming in NAMINGS)
    for_a_stranger = where(described, 0, where(named, 2, 1))
    for_an_insider = where(numbered, 1, where(named, 2, 0))
    return where(state["user_type"] == 1, for_an_insider, for_a_stranger)
