"""A declared task as functions of arrays, in which the agent and the action are traced numbers."""

import functools
import itertools
import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from rlnlg.rl.hierarchy import NOISE, Action, Agent, State, Task, row_of

Scalar = Int[Array, ""]
Variables = Int[Array, " variables"]


class View(NamedTuple):
    """What one agent makes of the state."""

    first_cell: Scalar  # where its row of Q-values begins in the joined tables
    weights: Float[Array, " width"]  # 0 for an action that is not offered; priors if it is frozen
    done: Bool[Array, ""]
    frozen: Bool[Array, ""]
    max_steps: Scalar


class CompiledTask:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._names = [name for name in task.start(0) if name != NOISE]
        sizes = (math.prod(agent.shape) for agent in task.agents)
        self._offsets = dict(zip(task.agents, itertools.accumulate(sizes, initial=0), strict=False))
        self._width = max(len(agent.actions) for agent in task.agents)
        self.depth = len(task.levels)
        self.has_rounds = task.rounds is not None

    def join(self, tables: dict[str, Array]) -> Array:
        """The tables end to end, padded so that the last row too can be read at full width."""
        flat = [tables[agent.name].ravel() for agent in self._task.agents]
        return jnp.concatenate([*flat, jnp.zeros(self._width, flat[0].dtype)])

    def split(self, joined: Array) -> dict[str, Array]:
        return {
            agent.name: joined[offset : offset + math.prod(agent.shape)].reshape(agent.shape)
            for agent, offset in self._offsets.items()
        }

    def row(self, joined: Array, view: View) -> Array:
        return lax.dynamic_slice_in_dim(joined, view.first_cell, self._width)

    def start(self, noise: Scalar) -> Variables:
        return self._change(jnp.zeros(len(self._names), jnp.int32), self._task.start(noise))

    def has_round(self, variables: Variables) -> Bool[Array, ""]:
        assert self._task.rounds is not None
        return self._task.rounds.allowed(self._state(variables))

    def next_round(self, variables: Variables, noise: Scalar) -> Variables:
        assert self._task.rounds is not None
        return self._act(self._task.rounds, variables, noise)[0]

    def view(self, agent: Scalar, variables: Variables) -> View:
        branches = [functools.partial(self._view, agent) for agent in self._task.agents]
        return lax.switch(agent, branches, variables)

    def act(
        self, agent: Scalar, choice: Scalar, variables: Variables, noise: Scalar
    ) -> tuple[Variables, Float[Array, ""], Scalar]:
        """The next state, the action's own reward, and the agent that it calls or -1."""
        agents = self._task.agents
        firsts = list(itertools.accumulate((len(agent.actions) for agent in agents), initial=0))
        branches = [functools.partial(self._act, a) for agent in agents for a in agent.actions]
        return lax.switch(jnp.asarray(firsts)[agent] + choice, branches, variables, noise)

    def _view(self, agent: Agent, variables: Variables) -> View:
        state = self._state(variables)
        weights = [
            jnp.float32(action.allowed(state)) * (action.prior(state) if agent.frozen else 1)
            for action in agent.actions
        ]
        return View(
            jnp.int32(self._offsets[agent] + row_of(agent.features, state) * len(agent.actions)),
            jnp.pad(jnp.stack(weights), (0, self._width - len(weights))),
            jnp.bool(agent.done(state)),
            jnp.bool(agent.frozen),
            jnp.int32(agent.max_steps),
        )

    def _act(
        self, action: Action, variables: Variables, noise: Scalar
    ) -> tuple[Variables, Float[Array, ""], Scalar]:
        state = {**self._state(variables), NOISE: noise}
        child = self._task.agents.index(action.calls) if action.calls else -1
        changed = self._change(variables, action.effect(state))
        return changed, jnp.float32(action.reward(state)), jnp.int32(child)

    def _state(self, variables: Variables) -> State:
        return dict(zip(self._names, jnp.unstack(variables), strict=True))

    def _change(self, variables: Variables, changes: State) -> Variables:
        for name, value in changes.items():
            index = self._names.index(name)
            variables = lax.dynamic_update_index_in_dim(variables, jnp.int32(value), index, 0)
        return variables
