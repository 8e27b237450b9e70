"""An LSTM layer for a CPU that pays for real tokens only.

Real tokens are packed by time, with the longest sequences first. The sequences that are still going
are then neighbours at every step, so a loop over blocks of them reads and writes plain slices. One
table holds all the states: the first ones, and then the one after each packed token.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rlnlg.nn.packing import (
    multiply,
    packed_size,
    read_rows,
    take_rows,
    weight_gradient,
    write_rows,
)

# The output comes first. An LSTM's cell follows it.
State = tuple[Float[Array, "batch size"], ...]
Update = Callable[[State, Float[Array, "batch gates"]], State]


class Weights(NamedTuple):
    input: Float[Array, "features gates"]
    bias: Float[Array, " gates"]
    state: Float[Array, "size gates"]


class _Layout(NamedTuple):
    going: Int[Array, " length"]  # How many sequences take each step.
    starts: Int[Array, " length+1"]  # Where the table has the states after so many steps.
    reads: Int[Array, " rows"]  # Where it has the state before each token.


def ragged_scan(
    update: Update,
    weights: Weights,
    inputs: Float[Array, "batch length features"],
    mask: Bool[Array, "batch length"],
    state: State,
    reverse: bool | Bool[Array, ""],
) -> tuple[Float[Array, "batch length size"], State]:
    """The output at every position, and the last state. Masked positions leave it as it is."""
    (batch, length), lengths = mask.shape, mask.sum(axis=1)
    # A larger block multiplies faster, but holds more sequences that have ended.
    block = min(max(batch // 2, 1), 64)
    size = packed_size(mask.size + block)
    order = jnp.argsort(-lengths)
    rank = jnp.argsort(order)
    going = (lengths > jnp.arange(length)[:, None]).sum(axis=1)
    starts = jnp.pad(batch + jnp.cumsum(going) - going, (1, 0))
    seen = jnp.cumsum(mask, axis=1)
    seen = jnp.where(reverse, lengths[:, None] - seen + mask, seen)
    after = starts[seen] + rank[:, None]

    def packed(values: Int[Array, "batch length"], fill: int) -> Int[Array, " rows"]:
        rows = jnp.where(mask, after - batch, size)
        return jnp.full(size, fill).at[rows].set(values, mode="drop")

    places = packed(jnp.arange(mask.size).reshape(mask.shape), mask.size)
    rows = take_rows(inputs.reshape(mask.size, -1), places)
    layout = _Layout(going, starts, packed(starts[seen - 1] + rank[:, None], batch + size))
    table = tuple(jnp.pad(part[order], ((0, size), (0, 0))) for part in state)
    table = _fill(update, block, weights, rows, table, layout)
    return table[0][after], tuple(part[starts[lengths] + rank] for part in table)


# A loop with a traced count has no reverse-mode gradient, so it is written out.
@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _fill(
    update: Update, block: int, weights: Weights, rows: Array, table: State, layout: _Layout
) -> State:
    return _forward(update, block, weights, rows, table, layout, keep_gates=False)[0]


def _forward(
    update: Update,
    block: int,
    weights: Weights,
    rows: Array,
    table: State,
    layout: _Layout,
    keep_gates: bool = True,
) -> tuple[State, tuple]:
    """One array holds the inputs' share of the gates, then the gates, then their gradient."""
    batch = len(table[0]) - len(rows)

    def advance(before: Array, after: Array, real: Array, carry: tuple) -> tuple:
        table, gates = carry
        state, share = read_rows(table, before, block), read_rows(gates, after - batch, block)
        own = share + weights.bias + state[0] @ weights.state
        if keep_gates:
            gates = write_rows(gates, jnp.where(real, own, share), after - batch)
            own = read_rows(gates, after - batch, block)  # Or XLA would copy all the old ones.
        # What a block's spare rows write, the next block overwrites.
        return write_rows(table, update(state, own), after), gates

    start = table, multiply(rows, weights.input, layout.going.sum())
    table, gates = _over_blocks(advance, start, layout, block, backwards=False)
    return table, (weights, rows, table, layout, gates)


def _backward(update: Update, block: int, saved: tuple, d_table: State) -> tuple:
    weights, rows, table, layout, gates = saved
    batch, tokens, transposed = len(table[0]) - len(rows), layout.going.sum(), weights.state.T

    def retreat(before: Array, after: Array, real: Array, carry: tuple) -> tuple:
        d_table, gates, d_bias = carry
        own = read_rows(gates, after - batch, block)
        _, pull_back = jax.vjp(update, read_rows(table, before, block), own)
        d_moved = tuple(jnp.where(real, part, 0) for part in read_rows(d_table, after, block))
        (d_output, *d_rest), d_own = pull_back(d_moved)
        d_state = (d_output + d_own @ transposed, *d_rest)
        d_state = jax.tree.map(jnp.add, read_rows(d_table, before, block), d_state)
        gates = write_rows(gates, jnp.where(real, d_own, own), after - batch)
        return write_rows(d_table, d_state, before), gates, d_bias + d_own

    start = d_table, gates, jnp.zeros((block, len(weights.bias)), weights.bias.dtype)
    d_table, d_gates, d_bias = _over_blocks(retreat, start, layout, block, backwards=True)
    read = jnp.concatenate([rows, take_rows(table[0], layout.reads)], axis=1)
    d_input, d_state = jnp.split(weight_gradient(read, d_gates, tokens), [rows.shape[1]])
    d_weights = Weights(d_input, d_bias.sum(axis=0), d_state)
    return d_weights, multiply(d_gates, weights.input.T, tokens), d_table, None


_fill.defvjp(_forward, _backward)


def _over_blocks[T](
    visit: Callable[[Array, Array, Array, T], T],
    carry: T,
    layout: _Layout,
    block: int,
    backwards: bool,
) -> T:
    """`visit` gets a block's places in the table before and after its step, and its real rows."""
    steps = (layout.going > 0).sum()

    def one_block(loop: tuple[Array, Array, T]) -> tuple[Array, Array, T]:
        done, offset, carry = loop
        step = steps - 1 - done if backwards else done
        left = layout.going[step] - offset
        real = jnp.arange(block)[:, None] < left
        carry = visit(layout.starts[step] + offset, layout.starts[step + 1] + offset, real, carry)
        return done + (left <= block), jnp.where(left > block, offset + block, 0), carry

    zero = jnp.zeros_like(steps)
    return jax.lax.while_loop(lambda loop: loop[0] < steps, one_block, (zero, zero, carry))[2]
