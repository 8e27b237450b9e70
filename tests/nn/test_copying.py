import jax
import numpy as np
import pytest

from rlnlg.nn.copying import mix

IDS = np.array([[1, 4, 4, 0]])  # a word of the vocabulary, an unknown one twice, and padding


@jax.jit
def mixture(gate, mask):
    def log_probs(gate, logits, attention):
        return mix(gate, logits, attention, IDS, mask)

    inputs = gate, np.log([[0.5, 0.25, 0.25]]), np.log([[1.0, 1.0, 2.0, 9.0]])
    return log_probs(*inputs), jax.grad(lambda *x: log_probs(*x)[0, 1], (0, 1, 2))(*inputs)


def test_copying_adds_up_the_places_of_a_word():
    log_probs, _ = mixture(np.zeros(1), IDS != 0)
    expected = [0.25, 0.125 + 0.125, 0.125, 0, 0.375, 0, 0]
    np.testing.assert_allclose(np.exp(log_probs[0]), expected, atol=1e-6)


@pytest.mark.parametrize("gate", [-200.0, 200.0])
@pytest.mark.parametrize("mask", [IDS != 0, IDS < 0])
def test_a_saturated_gate_or_an_empty_source_stays_finite(gate, mask):
    log_probs, gradients = mixture(np.array([gate]), mask)
    assert np.exp(log_probs).sum() == pytest.approx(1)
    assert all(np.isfinite(values).all() for values in (log_probs, *gradients))
