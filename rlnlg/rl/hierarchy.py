"""Declare a task as a hierarchy of agents, and run a learnt policy on it. Imports no JAX.

A task's state is a dict of named integers. Every rule of a task is a function of that dict, and is
called both on plain integers (by `play`) and on traced ones (by `rlnlg.rl.hsmq`). So write rules
with arithmetic, comparisons, `&`, `|` and the helpers here, never with `if`, `and` or `~`.
"""

import functools
import math
import operator
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

Value = Any  # a Python number, or a traced scalar
State = Mapping[str, Value]
Rule = Callable[[State], Value]

NOISE = "noise"  # every state holds a fresh random integer under this name
NOISE_BITS = 31


def where(condition: Value, yes: Value, no: Value) -> Value:
    """`yes if condition else no`, for plain and traced values alike."""
    if isinstance(condition, int):
        return yes if condition else no
    return condition.__array_namespace__().where(condition, yes, no)


def lookup(table: Sequence[Any], index: Value) -> Value:
    """`table[index]`, for a plain or a traced index."""
    if isinstance(index, int):
        return table[index]
    return index.__array_namespace__().asarray(table)[index]


def all_of(conditions: Iterable[Value]) -> Value:
    return functools.reduce(operator.and_, conditions, True)


def any_of(conditions: Iterable[Value]) -> Value:
    return functools.reduce(operator.or_, conditions, False)


def draw(noise: Value, **sizes: int) -> dict[str, Value]:
    """Splits one random integer into several, each uniform below its size."""
    drawn = {}
    for name, size in sizes.items():
        noise, drawn[name] = divmod(noise, size)
    return drawn


class Feature(NamedTuple):
    """One thing that an agent sees: an integer below `size`."""

    name: str
    size: int
    read: Rule


def variable(name: str, size: int = 2) -> Feature:
    """The feature that is one variable of the state, as it stands."""
    return Feature(name, size, operator.itemgetter(name))


def rows_for(features: Iterable[Feature]) -> int:
    return math.prod(feature.size for feature in features)


def row_of(features: Iterable[Feature], state: State) -> Value:
    """The features' values as the digits of one number."""
    row = 0
    for feature in features:
        row = row * feature.size + feature.read(state)
    return row


@dataclass(frozen=True, eq=False)
class Action:
    """A primitive action or, with `calls`, a composite one.

    A composite action first takes its own effect and reward, and then runs the agent that it calls.
    A frozen agent draws its actions by their `prior`. Learning otherwise ignores it, but `greedy`
    breaks ties by it, and never takes an action whose prior is 0.
    """

    name: str
    effect: Callable[[State], State] = lambda state: {}  # the variables that change
    reward: Rule = lambda state: 0.0
    allowed: Rule = lambda state: True
    prior: Rule = lambda state: 1.0
    calls: Agent | None = None


@dataclass(frozen=True, eq=False)
class Agent:
    """A semi-Markov decision process. Its Q-table has one row for each combination of features."""

    name: str
    features: tuple[Feature, ...]
    actions: tuple[Action, ...]
    done: Rule
    max_steps: int = 100  # a call that has not ended by then returns to its parent
    frozen: bool = False  # draws its actions by their priors, whatever it has learnt

    @property
    def shape(self) -> tuple[int, int]:
        return rows_for(self.features), len(self.actions)


@dataclass(frozen=True, eq=False)
class Task:
    """A hierarchy and its environment.

    `start` turns a random integer into the first state. Without `rounds`, an episode is one call of
    the root. With it, the root is called after each effect of `rounds`, while that is allowed.
    """

    root: Agent
    start: Callable[[Value], State]
    rounds: Action | None = None

    @functools.cached_property
    def levels(self) -> tuple[tuple[Agent, ...], ...]:
        """The agents by their distance from the root."""
        levels = []
        level: tuple[Agent, ...] = (self.root,)
        while level:
            levels.append(level)
            children = (action.calls for agent in level for action in agent.actions)
            level = tuple(dict.fromkeys(child for child in children if child))
        return tuple(levels)

    @functools.cached_property
    def agents(self) -> tuple[Agent, ...]:
        agents = tuple(dict.fromkeys(agent for level in self.levels for agent in level))
        if len({agent.name for agent in agents}) < len(agents):
            raise ValueError("Two agents share a name, so they would share a Q-table.")
        return agents

    def map_agents(self, change: Callable[[Agent], Agent]) -> Task:
        """The same task with `change` applied to every agent."""

        @functools.cache
        def rebuild(agent: Agent) -> Agent:
            actions = (replace(a, calls=rebuild(a.calls)) if a.calls else a for a in agent.actions)
            return change(replace(agent, actions=tuple(actions)))

        return replace(self, root=rebuild(self.root))


def flatten(task: Task, features: tuple[Feature, ...], *, max_steps: int) -> Task:
    """The task for flat Q-learning: one agent that chooses among all the primitive actions.

    An action is offered whenever the hierarchy could take it next. That includes a call of an agent
    that has already ended, which does nothing but earn its reward. The calls on the way to an
    action are not made, so this suits hierarchies in which those have no effect or reward.
    """
    routes: dict[Action, list[tuple[Action, ...]]] = {}
    for *calls, last in _descents(task.root):
        routes.setdefault(last, []).append(tuple(calls))

    def offered(action: Action) -> Rule:
        def rule(state: State) -> Value:
            reached = (all_of(_enters(call, state) for call in calls) for calls in routes[action])
            return any_of(reached) & action.allowed(state) & (_enters(action, state) == 0)

        return rule

    actions = tuple(replace(action, allowed=offered(action), calls=None) for action in routes)
    return replace(task, root=Agent("flat", features, actions, task.root.done, max_steps))


def _descents(agent: Agent) -> Iterator[tuple[Action, ...]]:
    """Every chain of actions that starts at this agent, each calling the agent of the next."""
    for action in agent.actions:
        yield (action,)
        if action.calls:
            yield from ((action, *rest) for rest in _descents(action.calls))


def _enters(action: Action, state: State) -> Value:
    return action.allowed(state) & (action.calls.done(state) == 0) if action.calls else False


class Decision(NamedTuple):
    agent: str
    action: str
    reward: float


Policy = Callable[[Agent, State], Action]


def greedy(values: Mapping[str, Any], rng: random.Random) -> Policy:
    """The policy of the Q-tables `values`, by agent name. `rng` serves the frozen agents."""

    def choose(agent: Agent, state: State) -> Action:
        priors = [action.prior(state) if action.allowed(state) else 0 for action in agent.actions]
        if agent.frozen:
            return rng.choices(agent.actions, priors)[0]
        row = values[agent.name][row_of(agent.features, state)].tolist()
        # Rounding lets the prior settle values that differ by float32 error alone.
        ranks = [(round(row[i], 5), prior, -i) for i, prior in enumerate(priors) if prior]
        return agent.actions[-max(ranks)[2]]

    return choose


def play(
    agent: Agent, state: dict[str, Value], policy: Policy, rng: random.Random
) -> Iterator[Decision]:
    """Runs one call of `agent` in plain Python, changing `state` in place."""
    for _ in range(agent.max_steps):
        if agent.done(state):
            return
        state[NOISE] = rng.getrandbits(NOISE_BITS)
        action = policy(agent, state)
        yield Decision(agent.name, action.name, action.reward(state))
        state.update(action.effect(state))
        if action.calls:
            yield from play(action.calls, state, policy, rng)


def play_episode(task: Task, policy: Policy, rng: random.Random) -> Iterator[Decision]:
    state = dict(task.start(rng.getrandbits(NOISE_BITS)))
    if task.rounds is None:
        yield from play(task.root, state, policy, rng)
    while task.rounds and task.rounds.allowed(state):
        state[NOISE] = rng.getrandbits(NOISE_BITS)
        state.update(task.rounds.effect(state))
        yield from play(task.root, state, policy, rng)
