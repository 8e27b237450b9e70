"""The systems that the learnt hierarchy is compared with. Each is the same task, altered."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

from rlnlg.methods.wayfinding import agents, rewards
from rlnlg.methods.wayfinding.lexicon import LEAVES
from rlnlg.rl.hierarchy import (
    Action,
    Agent,
    Feature,
    Rule,
    State,
    Task,
    Value,
    all_of,
    flatten,
    lookup,
    row_of,
    rows_for,
    variable,
    where,
)

SYSTEMS = ("hierarchical", "random", "flat", "rules", "ngram")

# For each leaf and variant: its probability at the start of a text, and after each variant.
Bigrams = tuple[tuple[tuple[float, ...], ...], ...]


@functools.cache
def system_task(system: str, step_cost: float = 0.0, bigrams: Bigrams = ()) -> Task:
    task = agents.build_task(step_cost)
    if system == "flat":
        return flatten(task, _FLAT_FEATURES, max_steps=3 * agents.MAX_STEPS)
    changes: dict[str, Callable[[Agent], Agent]] = {
        "random": _choose_at_random,
        "rules": _follow_rules,
        "ngram": functools.partial(_word_by_bigrams, bigrams),
    }
    return task.map_agents(changes[system]) if system in changes else task


def count_bigrams(texts: Iterable[str]) -> Bigrams:
    """How people follow one wording with another. With no texts, this gives the leaves' priors."""
    texts = [text.lower() for text in texts]
    tables = []
    for name, leaf in LEAVES.items():
        pairs = Counter(pair for text in texts for pair in pairwise([None, *_uses(name, text)]))
        seen = Counter(previous for previous, _ in pairs.elements())
        tables.append(
            tuple(
                tuple(
                    (pairs[previous, variant] + leaf.prior(variant)) / (seen[previous] + 1)
                    for previous in (None, *leaf.variants)
                )
                for variant in leaf.variants
            )
        )
    return tuple(tables)


def _uses(leaf: str, text: str) -> list[str]:
    """The leaf's variants in the order in which the text uses them."""
    variants = sorted(LEAVES[leaf].variants, key=len, reverse=True)
    before, after = _CONTEXTS.get(leaf, ("", ""))
    choices = "|".join(f"({variant.format(side='(?:left|right)')})" for variant in variants)
    matches = re.finditer(rf"\b{before}(?:{choices}){after}\b", text)
    return [variants[(match.lastindex or 1) - 1] for match in matches]


_CONTEXTS = {
    "turning_verb": ("", "(?: a| to the| to your)? (?:left|right)"),
    "turning_direction": (f"(?:{'|'.join(LEAVES['turning_verb'].variants)}) ", ""),
    "locating_verb": ("(?:will|should) ", ""),
}


def _choose_at_random(agent: Agent) -> Agent:
    """The paper's baseline: it adapts neither the strategy, the names nor the wording."""
    if agent.name not in ("strategy", "relatum", *LEAVES):
        return agent
    return _frozen(agent, lambda action: lambda state: where(action.prior(state) > 0, 1.0, 0.0))


def _follow_rules(agent: Agent) -> Agent:
    """Gives what is required, by the likeliest choice at every point: so, one wording for all."""

    def merit(action: Action, state: State) -> Value:
        sensible: Value = action.allowed(state) & (action.prior(state) > 0)
        if action.name == "relatum":
            sensible &= agents.required("relatum", state)
        worth = action.prior(state) if agent.name in LEAVES else action.reward(state)
        return where(sensible, worth, -100.0)

    def is_best(action: Action) -> Rule:
        def weight(state: State) -> Value:
            own = merit(action, state)
            return where(all_of(own >= merit(rival, state) for rival in agent.actions), 1.0, 0.0)

        return weight

    return _frozen(agent, is_best)


def _word_by_bigrams(bigrams: Bigrams, agent: Agent) -> Agent:
    """Draws each wording given the leaf's previous one. The other agents learn as usual."""
    if agent.name not in LEAVES:
        return agent
    table = dict(zip(agent.actions, bigrams[list(LEAVES).index(agent.name)], strict=True))
    return _frozen(agent, lambda action: lambda s: lookup(table[action], s[f"last {agent.name}"]))


def _frozen(agent: Agent, weight: Callable[[Action], Rule]) -> Agent:
    actions = tuple(replace(action, prior=weight(action)) for action in agent.actions)
    return replace(agent, features=(), actions=actions, frozen=True)


def _flat_row(state: State) -> Value:
    """What the flat learner sees: all that bears on its next choice, alignment levels aside.

    The union of the agents' features has over 4^35 values, and would never repeat. Leaving out
    the levels, and whatever is settled or not yet due, gives it a table that it can fill.
    """
    begun = (state["text_strategy"] == 1) & (state["info_structure"] == 1)
    opening = row_of(_OPENING, state)
    return where(begun, rows_for(_OPENING) + row_of(_FILLING, state), opening)


_OPENING = (
    variable("route_length", 3),
    *map(variable, ("text_strategy", "info_structure", "slot_in_focus", "optional")),
    *map(variable, ("user_type", "information_need")),
)
_FILLING = (
    *map(variable, ("verb", "direction", "np_actor", "sentence", "complement", "anchor", "detail")),
    *map(variable, ("relatum_identifiability", "relatum_name", "identifiability")),
    *map(variable, ("information_need", "anchor_essential", "relatum_essential")),
    Feature("preferred_naming", len(rewards.NAMINGS), rewards.preferred_naming),
)
_FLAT_FEATURES = (Feature("situation", rows_for(_OPENING) + rows_for(_FILLING), _flat_row),)
