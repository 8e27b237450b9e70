"""The fast forms against the plain ones."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.decoding import scoring
from rlnlg.decoding.logits import argmax, draw, largest, log_probs_of, unmasked_mean
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.rl.losses import likelihood_loss

KEY = jax.random.key(0)


def test_draws_follow_the_softmax_across_blocks():
    probs = np.zeros(150)
    probs[[0, 63, 64, 100, 149]] = [0.1, 0.2, 0.3, 0.15, 0.25]
    logits = jnp.tile(jnp.log(probs) + 7, (40_000, 1))
    shares = np.bincount(jax.jit(draw)(KEY, logits), minlength=150) / 40_000
    assert shares == pytest.approx(probs, abs=0.01)
    assert not shares[probs == 0].any()


def test_largest_is_top_k():
    values = jax.random.normal(KEY, (5, 3001))
    chex.assert_trees_all_equal(
        jax.jit(largest, static_argnums=1)(values, 7), tuple(jax.lax.top_k(values, 7))
    )


def test_argmax_takes_the_first_of_equals():
    assert argmax(jnp.array([[1.0, 3, 3], [5, 0, 5], [0, 0, 1]])).tolist() == [1, 0, 2]


@pytest.mark.parametrize("masked", [None, -np.inf, np.finfo(np.float32).min])
def test_the_smoothed_terms_have_the_known_values_and_gradients(masked):
    logits = jnp.array([[1.0, 2.0, 6.0], [3.0, 5.0, 1.0 if masked is None else masked]])
    shares = np.array([[1 / 3] * 3, [1 / 3] * 3 if masked is None else [0.5, 0.5, 0]])
    assert unmasked_mean(logits) == pytest.approx(np.array([3, 3 if masked is None else 4]))
    assert jax.grad(lambda x: unmasked_mean(x).sum())(logits) == pytest.approx(shares)
    slopes = jax.grad(lambda x: log_probs_of(x, jnp.array([2, 0])).sum())(logits)
    assert slopes == pytest.approx(np.eye(3)[[2, 0]] - np.array(jax.nn.softmax(logits)), abs=1e-6)


def test_packing_tokens_changes_no_score_loss_or_gradient(monkeypatch):
    model = Seq2Seq(vocabulary_size=11, embedding_size=4, hidden_size=4, bidirectional=False)
    params = jax.jit(model.init)(KEY)
    random = np.random.default_rng(0)
    full = random.integers(3, 11, (100, 12))

    def everything(params, tokens):
        loss = jax.value_and_grad(likelihood_loss, argnums=1, has_aux=True)
        return loss(model, params, tokens, tokens), scoring.score(model, params, tokens, tokens)

    compiled = []
    for packed in (True, False):
        monkeypatch.setattr(scoring, "packing_pays", lambda packed=packed: packed)
        compiled.append(jax.jit(lambda *x: everything(*x)).lower(params, full).compile())
    # After the whole chunks come no tokens, one or two small chunks, or a nearly full one.
    for count in (0, 50, 512, 513, 512 + 97, 512 + 192, 512 + 193, 1200):
        lengths = np.bincount(random.permutation(1200)[:count] // 12, minlength=100)
        tokens = full * (np.arange(12) < lengths[:, None])
        chex.assert_trees_all_close(*(run(params, tokens) for run in compiled), atol=1e-4)
