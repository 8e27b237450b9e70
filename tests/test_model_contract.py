"""What every model must do under the shared decoders, scorer and losses."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.decoding.beam import beam_search
from rlnlg.decoding.scoring import score
from rlnlg.decoding.stepwise import greedy, sample
from rlnlg.methods.qa import generator as questions
from rlnlg.methods.qa.lexicon import LETTERS_PER_WORD, Words
from rlnlg.nn.protocol import repeat_rows
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.nn.t5 import T5
from rlnlg.rl.losses import likelihood_loss

VOCABULARY, LENGTH = 9, 6
SOURCES = np.array([[4, 5, 6, 7, 8], [6, 4, 0, 0, 0], [8, 8, 5, 0, 0]])


class Case(NamedTuple):
    model: Any
    source: Callable = lambda ids: ids
    params: Any = None


def question_source(ids):
    """Word 8 stands for one outside the vocabulary, which can only be copied."""
    letters = np.zeros((*ids.shape, LETTERS_PER_WORD), int)
    words = Words(id=ids, form=ids, stem=ids, suffix=ids, shape=ids, letters=letters)
    copies = np.where(ids == 8, VOCABULARY + (ids == 8).argmax(axis=1, keepdims=True), ids)
    in_answer = np.broadcast_to(np.arange(ids.shape[1]) == 1, ids.shape)
    return questions.Source(words, np.sin(ids[..., None] * np.arange(3)), copies, in_answer)


RECURRENT = {"vocabulary_size": VOCABULARY, "embedding_size": 6, "hidden_size": 6}
CASES = {
    "lstm": Case(Seq2Seq(**RECURRENT)),
    "gru without attention": Case(
        Seq2Seq(**RECURRENT, cell="gru", attention=False, bidirectional=False, tied=False)
    ),
    "gru with copying": Case(questions.Generator(VOCABULARY, 6, 6, 0.0), question_source),
    "t5": Case(
        T5(
            vocabulary_size=VOCABULARY,
            width=8,
            heads=2,
            head_size=4,
            feed_forward_size=8,
            encoder_layers=1,
            decoder_layers=1,
        )
    ),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    """Large random weights, so that no fault hides behind a flat distribution."""
    model, source, _ = CASES[request.param]
    inputs = [source(SOURCES)] * isinstance(model, questions.Generator)
    shapes = jax.eval_shape(model.init, jax.random.key(0), *inputs)
    random = np.random.default_rng(0)
    params = jax.tree.map(lambda leaf: jnp.asarray(random.normal(0, 0.5, leaf.shape)), shapes)
    return Case(model, source, params)


@partial(jax.jit, static_argnums=0)
def sampled(model, params, source, temperature):
    key = jax.random.key(0)
    return sample(model, params, source, key, max_length=LENGTH, samples=3, temperature=temperature)


@partial(jax.jit, static_argnums=0)
def rescored(model, params, source, decoded, temperature):
    return score(model, params, source, decoded.tokens, mask=decoded.mask, temperature=temperature)


@partial(jax.jit, static_argnums=0)
def loss_and_gradient(model, params, source, target):
    return jax.value_and_grad(lambda p: likelihood_loss(model, p, source, target)[0])(params)


@pytest.mark.parametrize("temperature", [0.5, 1.0, 3.0])
def test_sampled_and_rescored_log_probabilities_agree(case, temperature):
    source = case.source(SOURCES)
    drawn = sampled(case.model, case.params, source, temperature)
    again = rescored(case.model, case.params, source, drawn, temperature)
    assert len(np.unique(drawn.tokens, axis=0)) > 3
    np.testing.assert_allclose(again, drawn.log_probs, atol=1e-4)


def test_a_beam_of_one_is_greedy(case):
    @jax.jit
    def both(params, source):
        beam = beam_search(case.model, params, source, width=1, max_length=LENGTH)
        return greedy(case.model, params, source, max_length=LENGTH), beam

    likeliest, beam = both(case.params, case.source(SOURCES))
    np.testing.assert_array_equal(beam.tokens[:, 0], likeliest.tokens)
    np.testing.assert_allclose(beam.log_probs[:, 0], likeliest.log_probs, atol=1e-5)


def test_a_beam_holds_different_texts_with_their_true_scores_best_first(case):
    source = case.source(SOURCES)
    search = jax.jit(partial(beam_search, case.model, width=3, max_length=LENGTH))
    beams = search(case.params, source)
    flat = jax.tree.map(lambda leaf: leaf.reshape(9, *leaf.shape[2:]), jax.device_get(beams))
    again = rescored(case.model, case.params, source, flat, 1.0)
    np.testing.assert_allclose(again, flat.log_probs, atol=1e-4)
    assert (np.diff(np.asarray(beams.log_probs).sum(axis=-1)) <= 0).all()
    assert all(len(np.unique(tokens, axis=0)) == 3 for tokens in np.asarray(beams.tokens))


@pytest.mark.parametrize("case", ["lstm", "gru with copying"], indirect=True)
def test_a_search_that_skips_ended_beams_finds_what_a_small_one_does(case):
    search = jax.jit(partial(beam_search, case.model, width=3, max_length=LENGTH))
    source = case.source(SOURCES)
    few, many = (jax.device_get(search(case.params, repeat_rows(source, n))) for n in (1, 16))
    np.testing.assert_array_equal(many.tokens, few.tokens.repeat(16, axis=0))
    np.testing.assert_allclose(many.log_probs, few.log_probs.repeat(16, axis=0), atol=1e-5)


@pytest.mark.parametrize("case", ["lstm", "gru with copying"], indirect=True)
def test_dropping_the_rows_that_have_ended_changes_no_sample(case, monkeypatch):
    def drawn():
        many = partial(sample, case.model, max_length=40, samples=24, temperature=2.0)
        return jax.device_get(jax.jit(many)(case.params, case.source(SOURCES), jax.random.key(0)))

    narrowed = drawn()
    monkeypatch.setattr("rlnlg.decoding.loops.packing_pays", lambda: False)
    assert np.quantile(narrowed.lengths, 0.75) < narrowed.lengths.max(), "no row was dropped"
    np.testing.assert_array_equal(narrowed.tokens, drawn().tokens)


def test_padding_and_batch_mates_change_neither_a_score_nor_a_gradient(case):
    model, source, params = case
    target = np.array([[5, 4, model.eos_id]])
    alone = loss_and_gradient(model, params, source(SOURCES[1:2, :2]), target)

    def in_a_batch(*targets):
        padded = np.array([row + [model.pad_id] * (LENGTH - len(row)) for row in targets])
        return loss_and_gradient(model, params, source(SOURCES), padded)

    # The loss is a mean over tokens, so its sum with the mates less their own sum is the example's.
    first, last = [7, 7, 6, 5, 4, model.eos_id], [model.eos_id]
    together, mates = in_a_batch(first, target[0].tolist(), last), in_a_batch(first, [], last)
    share = jax.tree.map(lambda a, b: (10 * a - 7 * b) / 3, *jax.device_get((together, mates)))
    assert max(np.abs(leaf).max() for leaf in jax.tree.leaves(alone[1])) > 0.1
    chex.assert_trees_all_close(share, alone, atol=1e-4)


@pytest.mark.parametrize("case", ["lstm"], indirect=True)
def test_skipping_the_padding_in_the_layers_changes_no_gradient_even_under_vmap(case, monkeypatch):
    drawn = sampled(case.model, case.params, SOURCES, 3.0)
    # Two batches, each with three targets to a source.
    sources, targets = (np.stack([x, x[::-1]]) for x in (SOURCES, np.asarray(drawn.tokens)))

    def gradients():
        total = jax.value_and_grad(lambda *inputs: score(case.model, *inputs).sum())
        return jax.jit(jax.vmap(total, (None, 0, 0)))(case.params, sources, targets)

    plain = gradients()
    for limit in ("_FEWEST_ROWS", "_FEWEST_PRODUCTS"):
        monkeypatch.setattr(f"rlnlg.nn.recurrent.{limit}", 0)
    chex.assert_trees_all_close(gradients(), plain, atol=1e-4, rtol=1e-4)
