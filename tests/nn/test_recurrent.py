import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.nn import recurrent
from rlnlg.nn.recurrent import Bidirectional, Recurrent

KEY = jax.random.key(0)
INPUTS = jax.random.normal(KEY, (2, 5, 3))
MASK = jnp.arange(5) < jnp.array([[5], [3]])


def flax_cell(cell, params):
    """Flax's own cell with our weights, split gate by gate."""
    gates = {"lstm": "ifgo", "gru": "rzn"}[cell]
    arrays = (params["input"]["kernel"], params["input"]["bias"], params["kernel"])
    weights = {}
    for gate, kernel, bias, from_state in zip(
        gates, *(jnp.split(array, len(gates), axis=-1) for array in arrays), strict=True
    ):
        weights[f"i{gate}"], weights[f"h{gate}"] = {"kernel": kernel}, {"kernel": from_state}
        weights[f"{'h' if cell == 'lstm' else 'i'}{gate}"]["bias"] = bias + (gate == "f")
    if cell == "gru":
        weights["hn"]["bias"] = jnp.zeros(4)
    return (nn.LSTMCell if cell == "lstm" else nn.GRUCell)(4), weights


@pytest.mark.parametrize("cell", ["lstm", "gru"])
@pytest.mark.parametrize("reverse", [False, True])
def test_agrees_with_flax_on_padded_rows(cell, reverse):
    layer = Recurrent(4, cell, reverse)
    variables = jax.jit(layer.init)(KEY, INPUTS, MASK)
    outputs, state = jax.jit(layer.apply)(variables, INPUTS, MASK)

    reference, weights = flax_cell(cell, variables["params"])
    rnn = nn.RNN(reference, reverse=reverse, keep_order=True)
    expected = jax.jit(rnn.apply)({"params": {"cell": weights}}, INPUTS, seq_lengths=MASK.sum(1))
    chex.assert_trees_all_close(outputs[MASK], expected[MASK], atol=1e-3, rtol=1e-3)
    chex.assert_trees_all_close(state[0][1], outputs[1, 0 if reverse else 2])


def test_the_accelerator_form_of_both_directions_is_the_same(monkeypatch):
    layer = Bidirectional(4)
    variables = jax.jit(layer.init)(KEY, INPUTS, MASK)
    results = []
    for backend in ("cpu", "gpu"):
        monkeypatch.setattr(jax, "default_backend", lambda backend=backend: backend)
        results.append(jax.jit(lambda: layer.apply(variables, INPUTS, MASK))())
    chex.assert_trees_all_close(*results, atol=1e-5)


@pytest.mark.parametrize("layer", [Recurrent(4, reverse=True), Bidirectional(4)])
def test_skipping_the_padding_changes_neither_a_value_nor_a_gradient(layer, monkeypatch):
    monkeypatch.setattr(recurrent, "_FEWEST_PRODUCTS", 0)
    random = np.random.default_rng(0)
    # Empty rows, full ones, gaps, and more tokens than one chunk of a packed product.
    mask = (np.arange(20) < random.integers(20, size=(17, 1))) & (random.random((17, 20)) < 0.9)
    mask[3], mask[5] = False, True
    inputs, state = random.normal(size=(17, 20, 3)), tuple(random.normal(size=(2, 17, 4)))
    states = [state] if isinstance(layer, Recurrent) else []
    shapes = jax.eval_shape(layer.init, KEY, inputs, mask)
    variables = jax.tree.map(lambda leaf: random.normal(0, 0.5, leaf.shape), shapes)

    def values_and_gradients(ragged):
        def run(variables, inputs, states):
            return layer.clone(ragged=ragged).apply(variables, inputs, mask, *states)

        values, pull_back = jax.vjp(run, *jax.device_put((variables, inputs, states)))
        return values, pull_back(jax.tree.map(jnp.cos, values))

    both = [jax.jit(values_and_gradients, static_argnums=0).trace(x) for x in (False, True)]
    assert ["while" in str(traced.jaxpr) for traced in both] == [False, True]
    chex.assert_trees_all_close(*(x.lower().compile()() for x in both), atol=1e-4, rtol=1e-4)
