"""Hierarchical semi-Markov Q-learning (HSMQ; Dietterich, 2000), with whole runs inside `jit`.

The recursion of the textbook algorithm is unrolled into a stack machine, so an agent is compiled
once however many parents call it. Declare the task with `rlnlg.rl.hierarchy`.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rlnlg.rl.compiled_task import CompiledTask, View
from rlnlg.rl.hierarchy import NOISE_BITS, Task
from rlnlg.rl.table_loop import table_loop

_LOWEST = float(jnp.finfo(jnp.float32).min)


class Settings(NamedTuple):
    """All are traced, so changing one does not recompile."""

    discount: float = 0.99
    epsilon: float = 0.01
    step_floor: float = 0.0  # the step size is 1 / updates, but no less than this
    optimism: float = 0.0  # what an untried action is worth, in the targets of other actions
    count_per_agent: bool = False  # count an agent's updates together, not by state and action
    wait_for_children: bool = True  # learn nothing from a call in which a descendant explored


class Tables(NamedTuple):
    """Each agent's Q-values and update counts, by its name."""

    values: dict[str, Float[Array, "states actions"]]
    updates: dict[str, Int[Array, "states actions"]]


class Script(NamedTuple):
    """Replaces chance in an episode. Its start, each round and each decision use up one entry."""

    actions: Int[Array, "*episodes entries"]  # positions in the deciding agent's actions
    explores: Bool[Array, "*episodes entries"]
    noise: Int[Array, "*episodes entries"]


def init(task: Task) -> Tables:
    return Tables(
        {agent.name: jnp.zeros(agent.shape, jnp.float32) for agent in task.agents},
        {agent.name: jnp.zeros(agent.shape, jnp.int32) for agent in task.agents},
    )


@functools.partial(jax.jit, static_argnames=("task", "episodes"))
def learn(
    task: Task,
    tables: Tables,
    key: PRNGKeyArray,
    settings: Settings,
    *,
    episodes: int,
    script: Script | None = None,
) -> tuple[Tables, Float[Array, " episodes"]]:
    """Learns from more episodes. Returns the new tables and each episode's total reward."""
    return _learn(task, tables, key, settings, episodes, script)


@functools.partial(jax.jit, static_argnames=("task", "episodes"))
def learning_curves(
    task: Task, keys: PRNGKeyArray, settings: Settings, *, episodes: int
) -> Float[Array, "runs episodes"]:
    """Each episode's total reward, in one run from scratch for each key."""
    # Not vmap: that would take every branch in every run, and wait for the longest episode.
    return lax.map(lambda key: _learn(task, init(task), key, settings, episodes, None)[1], keys)


class _Memory(NamedTuple):
    """Some cells of the tables, or all of them end to end, so that one code serves every agent."""

    values: Float[Array, "*cells"]
    updates: Int[Array, "*cells"]


class _Call(NamedTuple):
    """One call of an agent, and the action in it that awaits its update."""

    agent: Int[Array, ""]
    steps: Int[Array, ""]
    gain: Float[Array, ""]  # the discounted rewards so far
    decay: Float[Array, ""]  # the discount, to the power of the primitive steps so far
    explored: Bool[Array, ""]  # by this agent or a descendant
    cell: Int[Array, ""]
    action_gain: Float[Array, ""]
    action_decay: Float[Array, ""]
    action_trusted: Bool[Array, ""]


class _Walk(NamedTuple):
    """An episode in progress."""

    variables: Int[Array, " variables"]
    stack: _Call  # with a leading axis of depth
    depth: Int[Array, ""]
    clock: Int[Array, ""]
    total: Float[Array, ""]
    agent_updates: Int[Array, " agents"]


def _learn(
    task: Task,
    tables: Tables,
    key: PRNGKeyArray,
    settings: Settings,
    episodes: int,
    script: Script | None,
) -> tuple[Tables, Float[Array, " episodes"]]:
    compiled = CompiledTask(task)

    def episode(both: tuple[_Memory, Array], chance: tuple) -> tuple[tuple[_Memory, Array], Array]:
        memory, walk = _Episode(compiled, settings, *chance).run(*both)
        return (memory, walk.agent_updates), walk.total

    agent_updates = jnp.stack([tables.updates[agent.name].sum() for agent in task.agents])
    memory = _Memory(compiled.join(tables.values), compiled.join(tables.updates))
    chances = jax.random.bits(key, (episodes, 2)), script
    (memory, _), rewards = lax.scan(episode, (memory, agent_updates), chances)
    return Tables(compiled.split(memory.values), compiled.split(memory.updates)), rewards


class _Episode(NamedTuple):
    task: CompiledTask
    settings: Settings
    seed: UInt32[Array, "2"]
    script: Script | None

    def run(self, memory: _Memory, agent_updates: Int[Array, " agents"]) -> tuple[_Memory, _Walk]:
        zero = jnp.int32(0)
        stack = jax.tree.map(lambda x: jnp.full(self.task.depth + 1, x), _new_call(zero))
        variables = self.task.start(self.noise(zero))
        walk = _Walk(variables, stack, zero, zero + 1, jnp.float32(0), agent_updates)
        if not self.task.has_rounds:
            return self.call_root(memory, walk)
        return lax.while_loop(
            lambda both: self.task.has_round(both[1].variables), self.round, (memory, walk)
        )

    def round(self, both: tuple[_Memory, _Walk]) -> tuple[_Memory, _Walk]:
        memory, walk = both
        variables = self.task.next_round(walk.variables, self.noise(walk.clock))
        return self.call_root(memory, walk._replace(variables=variables, clock=walk.clock + 1))

    def call_root(self, memory: _Memory, walk: _Walk) -> tuple[_Memory, _Walk]:
        zero = jnp.int32(0)
        walk = walk._replace(stack=_put(walk.stack, zero, _new_call(zero)), depth=zero)
        return table_loop(
            memory,
            walk,
            going=lambda walk: walk.depth >= 0,
            locate=self.locate,
            read=lambda memory, cell, view: (
                jax.tree.map(lambda table: table[cell], memory),
                jax.tree.map(lambda table: self.task.row(table, view), memory),
            ),
            step=self.step,
        )

    def locate(self, walk: _Walk) -> tuple[Int[Array, ""], View]:
        """The cell that awaits its update, and what the top call's agent now sees."""
        call = _get(walk.stack, walk.depth)
        return call.cell, self.task.view(call.agent, walk.variables)

    def step(self, walk: _Walk, view: View, read: tuple[_Memory, _Memory]) -> tuple[_Walk, _Memory]:
        """Updates the top call's last action; then that call acts again, or returns."""
        call = _get(walk.stack, walk.depth)
        counts = call.action_trusted.astype(jnp.int32)
        walk = walk._replace(agent_updates=_add(walk.agent_updates, call.agent, counts))
        cell, row = self.update(*read, call, view, walk.agent_updates[call.agent])
        call = call._replace(
            gain=call.gain + call.decay * call.action_gain, decay=call.decay * call.action_decay
        )
        choice, explores = self.choose(row, view, walk.clock)
        call = call._replace(cell=view.first_cell + choice)
        ends = view.done | (call.steps >= view.max_steps)
        walk = lax.cond(
            ends, lambda: self.leave(walk, call), lambda: self.act(walk, call, choice, explores)
        )
        return walk, cell

    def update(
        self, cell: _Memory, row: _Memory, call: _Call, view: View, agent_updates: Int[Array, ""]
    ) -> tuple[_Memory, _Memory]:
        """The new cell and row. The row holds the cell if the action left the state as it was."""
        in_row = view.first_cell + jnp.arange(len(row.values)) == call.cell
        updates = cell.updates + call.action_trusted
        row_updates = jnp.where(in_row, updates, row.updates)
        worth = jnp.where(row_updates > 0, row.values, self.settings.optimism)
        best = jnp.where(view.weights > 0, worth, _LOWEST).max()
        target = call.action_gain + call.action_decay * jnp.where(view.done, 0.0, best)
        age = jnp.where(self.settings.count_per_agent, agent_updates, updates)
        step_size = jnp.maximum(1 / jnp.maximum(age, 1), self.settings.step_floor)
        value = cell.values + call.action_trusted * step_size * (target - cell.values)
        return _Memory(value, updates), _Memory(jnp.where(in_row, value, row.values), row_updates)

    def choose(
        self, row: _Memory, view: View, clock: Int[Array, ""]
    ) -> tuple[Int[Array, ""], Bool[Array, ""]]:
        """An untried action if there is one, else an ε-greedy one; and whether it explores."""
        if self.script is not None:
            return self.script.actions[clock], self.script.explores[clock]
        allowed = view.weights > 0
        values = jnp.where(allowed, row.values, _LOWEST)
        untried = allowed & (row.updates == 0)
        wanders = self.uniform(clock, 1) < self.settings.epsilon
        candidates = jnp.where(untried.any(), untried, wanders | (values == values.max()))
        bounds = jnp.cumsum(view.weights * (candidates | view.frozen))
        choice = (bounds <= self.uniform(clock, 2) * bounds[-1]).sum()
        return choice, (untried.any() | wanders) & ~view.frozen

    def act(
        self, walk: _Walk, call: _Call, choice: Int[Array, ""], explores: Bool[Array, ""]
    ) -> _Walk:
        noise = self.noise(walk.clock)
        variables, reward, child = self.task.act(call.agent, choice, walk.variables, noise)
        call = call._replace(
            steps=call.steps + 1,
            explored=call.explored | explores,
            action_gain=reward,
            action_decay=jnp.float32(self.settings.discount),
            action_trusted=jnp.bool(True),
        )
        stack = _put(_put(walk.stack, walk.depth, call), walk.depth + 1, _new_call(child))
        depth, total = walk.depth + (child >= 0), walk.total + reward
        return _Walk(variables, stack, depth, walk.clock + 1, total, walk.agent_updates)

    def leave(self, walk: _Walk, call: _Call) -> _Walk:
        above = jnp.maximum(walk.depth - 1, 0)
        parent = _get(walk.stack, above)
        parent = parent._replace(
            explored=parent.explored | call.explored,
            action_gain=parent.action_gain + call.gain,
            # A call that does nothing still takes one step.
            action_decay=jnp.minimum(parent.action_decay, call.decay),
            action_trusted=~(call.explored & self.settings.wait_for_children),
        )
        return walk._replace(stack=_put(walk.stack, above, parent), depth=walk.depth - 1)

    def noise(self, clock: Int[Array, ""]) -> Int[Array, ""]:
        if self.script is not None:
            return self.script.noise[clock]
        return (self.bits(clock, 0) >> (32 - NOISE_BITS)).astype(jnp.int32)

    def uniform(self, clock: Int[Array, ""], stream: int) -> Float[Array, ""]:
        return (self.bits(clock, stream) >> 9) * 2.0**-23

    def bits(self, clock: Int[Array, ""], stream: int) -> UInt32[Array, ""]:
        """Hashes a counter under the episode's seed. `jax.random` would cost more than the step."""
        counter = (3 * clock + stream).astype(jnp.uint32)
        return _scramble(_scramble(counter + self.seed[0]) ^ self.seed[1])


def _scramble(x: UInt32[Array, ""]) -> UInt32[Array, ""]:
    """MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def _new_call(agent: Int[Array, ""]) -> _Call:
    count, nothing, whole, no = jnp.int32(0), jnp.float32(0), jnp.float32(1), jnp.bool(False)
    return _Call(agent, count, nothing, whole, no, count, nothing, whole, no)


# `.at[]` would make scatters, which XLA does not compile into a single-function loop.
def _add(array: Array, index: Int[Array, ""], amount: Array) -> Array:
    return lax.dynamic_update_index_in_dim(array, array[index] + amount, index, 0)


def _put(stack: _Call, depth: Int[Array, ""], call: _Call) -> _Call:
    return jax.tree.map(lambda xs, x: lax.dynamic_update_index_in_dim(xs, x, depth, 0), stack, call)


def _get(stack: _Call, depth: Int[Array, ""]) -> _Call:
    return jax.tree.map(lambda xs: xs[depth], stack)
