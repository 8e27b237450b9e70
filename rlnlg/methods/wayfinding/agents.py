"""The paper's 15 agents, declared as data for `rlnlg.rl.hsmq`.

    root ─┬─ strategy
          ├─ going      → going verb,                       relatum
          ├─ following  → following verb,                   relatum
          ├─ turning    → turning verb, turning direction,  relatum
          ├─ locating   → locating verb, static direction,  relatum
          └─ passing    → passing verb, static direction,   relatum

Only one instruction is open at a time, so the instruction agents keep their slots in the same few
variables: `anchor` holds a limit or a turning location, `complement` a path or a locatum, and
`detail` a distance or the corridor that a turn leads into.
"""

import functools
from collections.abc import Callable
from dataclasses import replace

from rlnlg.methods.wayfinding import rewards, situations
from rlnlg.methods.wayfinding.lexicon import COLLOCATIONS, FORMS, KINDS, LEAVES
from rlnlg.rl.hierarchy import (
    Action,
    Agent,
    Feature,
    Rule,
    State,
    Task,
    Value,
    all_of,
    any_of,
    lookup,
    variable,
    where,
)

MAX_STEPS = 30

# Each instruction agent's lexical leaves, and its own slots by the paper's names for them.
INSTRUCTIONS = {
    "going": (("going_verb",), {"limit": "anchor", "distance": "detail"}),
    "following": (
        ("following_verb",),
        {"limit": "anchor", "path": "complement", "distance": "detail"},
    ),
    "turning": (
        ("turning_verb", "turning_direction"),
        {"turning_location": "anchor", "turning_path": "detail"},
    ),
    "locating": (("locating_verb", "static_direction"), {"np_locatum": "complement"}),
    "passing": (("passing_verb", "static_direction"), {"np_locatum": "complement"}),
}
_SHARED_SLOTS = {"np_actor": "np_actor", "s": "sentence"}


@functools.cache
def build_task(step_cost: float = 0.0) -> Task:
    """The hierarchy in its simulation. `step_cost` is taken off every primitive action's reward."""
    task = Task(_root(), situations.draw_route, situations.NEXT_INSTRUCTION)
    if not step_cost:
        return task

    @functools.cache
    def charged(action: Action) -> Action:
        return (
            action
            if action.calls
            else replace(action, reward=lambda s: action.reward(s) - step_cost)
        )

    return task.map_agents(lambda agent: replace(agent, actions=tuple(map(charged, agent.actions))))


def required(slot: str, state: State) -> Value:
    """Whether the instruction is incomplete without this slot."""
    high_need = state["information_need"] == 1
    if slot in ("anchor", "relatum"):
        return high_need | (state[f"{slot}_essential"] == 1)
    return high_need if slot == "detail" else True


def wanted(state: State) -> Value:
    """Whether the user wants the instruction at all."""
    return (state["optional"] == 0) | (state["information_need"] == 1)


def _root() -> Agent:
    instructions = [_instruction_agent(kind) for kind in KINDS]

    def ready(kind: int) -> Rule:
        return lambda s: (s["kind"] == kind) & _filled(s, "text_strategy", "info_structure")

    def instructed(state: State) -> Value:
        done = ((state["kind"] == i) & agent.done(state) for i, agent in enumerate(instructions))
        return (state["skipped"] == 1) | any_of(done)

    features = ("text_strategy", "info_structure", "slot_in_focus", "user_type")
    return Agent(
        "root",
        (*map(variable, features), variable("information_need"), variable("optional")),
        (
            _call(_strategy_agent()),
            *(_call(agent, ready(kind)) for kind, agent in enumerate(instructions)),
            _theme("unmarked"),
            _theme("marked"),
            _skip(),
        ),
        done=lambda s: _filled(s, "text_strategy") & instructed(s),
        max_steps=MAX_STEPS,
    )


def _theme(theme: str) -> Action:
    """Choosing a theme is also the decision to give the instruction."""
    return _fill(
        f"expand_{theme}_theme",
        "info_structure",
        prior=functools.partial(rewards.theme_prior, theme == "marked"),
        cost=lambda s: where(wanted(s), 0.0, rewards.WRONG_SELECTION),
    )


def _skip() -> Action:
    skip = _fill(
        "skip_instruction",
        "info_structure",
        prior=lambda s: where(wanted(s), 0.1, 0.9),
        cost=lambda s: where(wanted(s), rewards.WRONG_SELECTION, 0.0),
        allowed=lambda s: (s["optional"] == 1) & (s["info_structure"] == 0),
    )
    return replace(skip, effect=lambda s: {"info_structure": 1, "skipped": 1})


def _strategy_agent() -> Agent:
    actions = (
        _fill(f"expand_{name}", "text_strategy", functools.partial(rewards.strategy_prior, name))
        for name in rewards.STRATEGIES
    )
    features = variable("text_strategy"), variable("route_length", 3), variable("user_type")
    return Agent("strategy", features, tuple(actions), lambda s: _filled(s, "text_strategy"))


def _instruction_agent(kind: str) -> Agent:
    leaves, own_slots = INSTRUCTIONS[kind]
    fills = {**own_slots, **_SHARED_SLOTS}
    slots = [*(LEAVES[leaf].slot for leaf in leaves), *fills.values()]
    relatum = _relatum_agent()
    uniform = 1 / (len(slots) + 1)

    def expand(name: str, slot: str) -> Action:
        return _fill(f"expand_{name}", slot, lambda s: uniform, _cost_unless_required(slot))

    def call_leaf(leaf: str) -> Action:
        # A turn's direction has to suit its verb, so the verb comes first.
        after = ("verb",) if leaf == "turning_direction" else ()
        return _call(_leaf_agent(leaf), lambda s: _filled(s, *after))

    def done(state: State) -> Value:
        settled = ((state[slot] == 1) | (required(slot, state) == 0) for slot in slots)
        return all_of(settled) & (relatum.done(state) | (required("relatum", state) == 0))

    seen = [*slots, "information_need", "relatum_essential"]
    seen += ["anchor_essential"] if "anchor" in slots else []
    return Agent(
        kind,
        (*map(variable, seen), Feature("relatum", 2, relatum.done)),
        (*map(call_leaf, leaves), *(expand(*fill) for fill in fills.items()), _call(relatum)),
        done,
        MAX_STEPS,
    )


@functools.cache
def _relatum_agent() -> Agent:
    cost = _cost_unless_required("relatum")

    def determiner(name: str, identifiable: bool) -> Action:
        prior = functools.partial(rewards.determiner_prior, identifiable)
        return _fill(f"expand_{name}", "relatum_identifiability", prior, cost)

    def naming(name: str) -> Action:
        prior = functools.partial(rewards.naming_prior, name)
        return _fill(f"expand_{name}", "relatum_name", prior, cost, lambda s: s[f"has_{name}"] == 1)

    slots = "relatum_identifiability", "relatum_name"
    seen = ("identifiability", "user_type", *slots, *(f"has_{name}" for name in rewards.NAMINGS))
    return Agent(
        "relatum",
        (*map(variable, seen), Feature("required", 2, functools.partial(required, "relatum"))),
        (
            determiner("identifiable", True),
            determiner("not_identifiable", False),
            *map(naming, rewards.NAMINGS),
        ),
        done=lambda s: _filled(s, *slots),
        max_steps=MAX_STEPS,
    )


@functools.cache
def _leaf_agent(name: str) -> Agent:
    leaf = LEAVES[name]
    counters = [f"{name} {variant}" for variant in leaf.variants]

    def total(state: State) -> Value:
        return sum(state[counter] for counter in counters)

    def level(counter: str) -> Feature:
        return Feature(counter, 4, lambda s: rewards.alignment_level(s[counter], total(s)))

    def use(position: int, variant: str) -> Action:
        counter, prior = counters[position], leaf.prior(variant)
        return Action(
            variant,
            effect=lambda s: {leaf.slot: 1, counter: s[counter] + 1, f"last {name}": position + 1},
            reward=lambda s: rewards.alignment_reward(prior, uses=s[counter], total=total(s)),
            allowed=_fits(name, variant),
            prior=lambda s: prior,
        )

    actions = tuple(use(*numbered) for numbered in enumerate(leaf.variants))
    return Agent(name, tuple(map(level, counters)), actions, lambda s: _filled(s, leaf.slot))


def _fits(leaf: str, variant: str) -> Rule:
    """Masks a wording where it would be false or ungrammatical."""
    by_form = tuple(variant in form.wordings.get(leaf, ()) for form in FORMS.values())
    if leaf != "turning_direction":
        return lambda s: lookup(by_form, s["form"])
    by_verb = (False, *(variant in COLLOCATIONS[verb] for verb in LEAVES["turning_verb"].variants))
    return lambda s: lookup(by_form, s["form"]) & lookup(by_verb, s["last turning_verb"])


def _fill(
    name: str,
    slot: str,
    prior: Rule,
    cost: Rule = lambda state: 0.0,
    allowed: Rule = lambda state: True,
) -> Action:
    return Action(
        name,
        effect=lambda s: {slot: 1},
        reward=lambda s: rewards.derivation_reward(prior(s), repeated=s[slot] == 1, cost=cost(s)),
        allowed=allowed,
        prior=lambda s: where(s[slot] == 1, 0.0, prior(s)),
    )


def _call(child: Agent, allowed: Rule = lambda state: True) -> Action:
    return Action(
        child.name,
        reward=lambda s: rewards.derivation_reward(0.0, repeated=child.done(s)),
        allowed=allowed,
        prior=lambda s: where(child.done(s), 0.0, 1.0),
        calls=child,
    )


def _cost_unless_required(slot: str) -> Callable[[State], Value]:
    return lambda state: where(required(slot, state), 0.0, rewards.UNWANTED_SLOT)


def _filled(state: State, *slots: str) -> Value:
    return all_of(state[slot] == 1 for slot in slots)
