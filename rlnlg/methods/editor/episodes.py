"""Editing a batch of texts to the end, inside one compiled loop."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.methods.editor.edits import (
    Edit,
    Kind,
    Network,
    Text,
    action_values,
    apply_edit,
    edit_of,
    horizon,
    with_stop,
)
from rlnlg.methods.editor.oracle import find_repairs
from rlnlg.nn.protocol import Tree
from rlnlg.rl.exploration import epsilon_greedy
from rlnlg.rl.td import value_of

_CPU_ROWS_AT_ONCE = 32


class Policy(NamedTuple):
    """How to choose. The network's weights choose if there are any; otherwise the oracle does."""

    params: Tree = None
    margin: float | Array = 0.0  # An edit is made only if it beats stopping by more than this.
    epsilon: float | Array = 0.0  # The chance of a random edit instead.


class Episodes(NamedTuple):
    """Entries past a row's number of `steps` mean nothing."""

    steps: Int[Array, " batch"]
    texts: Int[Array, "batch horizon+1 width"]  # The start, then the text after each edit.
    edits: Edit  # Of `[batch, horizon]` arrays.
    values: Float[Array, "batch horizon"]  # Each edit's Q-value.
    leads: Float[Array, "batch horizon"]  # By how much that beat stopping.


@jax.jit(static_argnames="network")
def run_episodes(
    network: Network,
    frozen: Tree,
    policy: Policy,
    source: Text,
    start: Text,
    key: PRNGKeyArray,
    *,
    limit: Int[Array, " batch"] | None = None,
    target: Text | None = None,
) -> Episodes:
    """Edits until the policy stops, a text comes round again, or the horizon or `limit` is reached.

    Only the oracle is given a `target`. Episodes differ widely in length, so on a CPU each turn of
    the loop works on a few of the unfinished rows, and those that have ended cost nothing.
    """
    batch, width = start.shape
    limits = horizon(source, start) if limit is None else jnp.minimum(horizon(source, start), limit)
    at_once = min(batch, _CPU_ROWS_AT_ONCE) if jax.default_backend() == "cpu" else batch

    def choose(rows: Array, text: Text, key: PRNGKeyArray) -> tuple[Edit, Array, Array]:
        options = network.options(frozen, source[rows], text)
        if target is None:
            values = network.values(policy.params, source[rows], text, options).actions
        else:
            repairs = find_repairs(text, target[rows]).among(options)
            values = action_values(jnp.where(repairs, 1.0, -1.0), 0.0, options)
        # Stopping wins a tie.
        with_margin = values.at[:, -1].add(policy.margin + 1e-7)
        action = epsilon_greedy(
            key, with_margin, policy.epsilon, with_stop(options.legal * 1.0, 1e-9)
        )
        value = value_of(values, action)
        return edit_of(action, options), value, value - values[:, -1]

    def turn(state: tuple[Episodes, Bool[Array, " batch"], PRNGKeyArray]) -> tuple:
        episodes, active, key = state
        key, choice_key = jax.random.split(key)
        # Rows past the end fill the turn. Reading them is clamped and writing them is dropped.
        (rows,) = jnp.nonzero(active, size=at_once, fill_value=batch)
        step, history = episodes.steps[rows], episodes.texts[rows]
        edit, value, lead = choose(rows, episodes.texts[rows, step], choice_key)
        text = apply_edit(episodes.texts[rows, step], edit)
        seen = (history == text[:, None]).all(axis=-1).any(axis=-1)
        edited = (edit.kind != Kind.STOP) & ~(seen & (policy.epsilon == 0))
        records = jax.tree.map(
            lambda all, one: all.at[rows, step].set(one, mode="drop"),
            episodes[2:],
            (edit, value, lead),
        )
        episodes = Episodes(
            episodes.steps.at[rows].add(edited, mode="drop"),
            episodes.texts.at[rows, step + 1].set(text, mode="drop"),
            *records,
        )
        return episodes, active.at[rows].set(edited & (step + 1 < limits[rows]), mode="drop"), key

    zeros = jnp.zeros((batch, 2 * width), jnp.int32)
    texts = jnp.zeros((batch, 2 * width + 1, width), jnp.int32).at[:, 0].set(start)
    empty = Episodes(zeros[:, 0], texts, Edit(zeros, zeros, zeros), zeros * 0.0, zeros * 0.0)
    return jax.lax.while_loop(lambda state: state[1].any(), turn, (empty, limits > 0, key))[0]
