"""LSTM and GRU layers that keep only the recurrence itself inside the scan."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rlnlg.nn.packing import packing_pays
from rlnlg.nn.products import Dense, product
from rlnlg.nn.ragged import State, Weights, ragged_scan

# With less to do, skipping the padding would never repay the second that it takes to compile.
_FEWEST_ROWS, _FEWEST_PRODUCTS = 16, 5e7


class Cell(NamedTuple):
    """The element-wise part of a step. It gets the input's and the state's shares of the gates."""

    gates: int
    states: int
    update: Callable[[State, Array, Array], State]


def _lstm(state: State, gates: Array) -> State:
    write, forget, candidate, read = jnp.split(gates, 4, axis=-1)
    # The offset starts the forget gate open.
    cell = nn.sigmoid(forget + 1) * state[1] + nn.sigmoid(write) * jnp.tanh(candidate)
    return nn.sigmoid(read) * jnp.tanh(cell), cell


def _gru(state: State, from_input: Array, from_state: Array) -> State:
    input_reset, input_keep, input_new = jnp.split(from_input, 3, axis=-1)
    state_reset, state_keep, state_new = jnp.split(from_state, 3, axis=-1)
    keep = nn.sigmoid(input_keep + state_keep)
    candidate = jnp.tanh(input_new + nn.sigmoid(input_reset + state_reset) * state_new)
    return (keep * state[0] + (1 - keep) * candidate,)


CELLS = {
    "lstm": Cell(4, 2, lambda state, from_input, from_state: _lstm(state, from_input + from_state)),
    "gru": Cell(3, 1, _gru),
}


class Recurrent(nn.Module):
    """One layer in one direction. Masked positions leave the state as it is.

    With `ragged`, an LSTM on a CPU spends no time on them. That suits batches with much padding.
    """

    size: int
    cell: str = "lstm"
    reverse: bool = False
    ragged: bool = False

    def setup(self) -> None:
        width = CELLS[self.cell].gates * self.size
        self.input = Dense(width)
        self.kernel = self.param("kernel", nn.initializers.lecun_normal(), (self.size, width))

    def __call__(
        self,
        inputs: Float[Array, "batch length features"],
        mask: Bool[Array, "batch length"],
        state: State | None = None,
    ) -> tuple[Float[Array, "batch length size"], State]:
        """The output at every position, and the last state."""
        cell = CELLS[self.cell]
        state = _at_rest(cell, self.kernel, inputs) if state is None else state
        if not self.skips_padding(inputs):
            return _scan(cell, self.kernel, self.gate_inputs(inputs), mask, state, self.reverse)
        return ragged_scan(_lstm, self.weights(), inputs, mask, state, self.reverse)

    def weights(self) -> Weights:
        dense = self.input.variables["params"]
        return Weights(dense["kernel"], dense["bias"], self.kernel)

    def gate_inputs(self, inputs: Array) -> Float[Array, "length batch gates"]:
        return self.input(inputs.swapaxes(0, 1))

    def step(self, state: State, inputs: Float[Array, "batch features"]) -> State:
        return CELLS[self.cell].update(state, self.input(inputs), state[0] @ self.kernel)

    def skips_padding(self, inputs: Array) -> bool:
        batch, length, features = inputs.shape
        products = batch * length * (features + self.size) * self.kernel.shape[1]
        large = batch >= _FEWEST_ROWS and products >= _FEWEST_PRODUCTS
        wanted = self.ragged and self.cell == "lstm"
        return wanted and large and packing_pays() and not self.is_initializing()


class Bidirectional(nn.Module):
    """Two `Recurrent` layers of `size` each. Their outputs and last states are joined."""

    size: int
    cell: str = "lstm"
    ragged: bool = False

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "batch length features"], mask: Bool[Array, "batch length"]
    ) -> tuple[Float[Array, "batch length 2*size"], State]:
        forward = Recurrent(self.size, self.cell, ragged=self.ragged, name="forward")
        backward = Recurrent(
            self.size, self.cell, reverse=True, ragged=self.ragged, name="backward"
        )
        if forward.skips_padding(inputs):
            both = _in_one_ragged_scan(forward, backward, inputs, mask)
        elif jax.default_backend() == "cpu":
            both = forward(inputs, mask), backward(inputs, mask)
        else:  # An accelerator mostly waits for launches, and one scan halves them.
            both = _in_one_scan(forward, backward, inputs, mask)
        return jax.tree.map(lambda *halves: jnp.concatenate(halves, axis=-1), *both)


def _in_one_scan(forward: Recurrent, backward: Recurrent, inputs: Array, mask: Array) -> tuple:
    cell = CELLS[forward.cell]
    outputs, state = jax.vmap(partial(_scan, cell, state=_at_rest(cell, forward.kernel, inputs)))(
        jnp.stack([forward.kernel, backward.kernel]),
        jnp.stack([forward.gate_inputs(inputs), backward.gate_inputs(inputs[:, ::-1])]),
        jnp.stack([mask, mask[:, ::-1]]),
    )
    ahead, behind = zip(*state, strict=True)
    return (outputs[0], ahead), (outputs[1, :, ::-1], behind)


def _in_one_ragged_scan(
    forward: Recurrent, backward: Recurrent, inputs: Array, mask: Array
) -> tuple:
    """XLA runs two loops in turn on one core, but spreads a stacked product over two."""
    weights = jax.tree.map(lambda *pair: jnp.stack(pair), forward.weights(), backward.weights())
    state = _at_rest(CELLS["lstm"], forward.kernel, inputs)
    both = jax.vmap(lambda own, reverse: ragged_scan(_lstm, own, inputs, mask, state, reverse))(
        weights, jnp.array([False, True])
    )
    return tuple(jax.tree.map(operator.itemgetter(side), both) for side in (0, 1))


def _at_rest(cell: Cell, kernel: Array, inputs: Array) -> State:
    return (jnp.zeros((len(inputs), len(kernel)), jnp.result_type(inputs, kernel)),) * cell.states


def _scan(
    cell: Cell,
    kernel: Float[Array, "size gates"],
    from_inputs: Float[Array, "length batch gates"],
    mask: Bool[Array, "batch length"],
    state: State,
    reverse: bool = False,
) -> tuple[Float[Array, "batch length size"], State]:
    def advance(state: State, inputs: tuple[Array, Array]) -> tuple[State, Array]:
        from_input, real = inputs
        moved = cell.update(state, from_input, product(state[0], kernel))
        state = jax.tree.map(lambda new, old: jnp.where(real[:, None], new, old), moved, state)
        return state, state[0]

    state, outputs = jax.lax.scan(advance, state, (from_inputs, mask.T), reverse=reverse)
    return outputs.swapaxes(0, 1), state
