from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest

from rlnlg.decoding.beam import beam_search
from rlnlg.decoding.scoring import score
from rlnlg.decoding.stepwise import sample
from rlnlg.nn.t5 import FrozenWeights, merge_adapters
from rlnlg.nn.t5.layers import position_buckets
from rlnlg.text.batching import Sequences
from rlnlg.training.optimizer import Optimizer
from rlnlg.training.pretrained.loading import load
from rlnlg.training.steps import likelihood_step
from tests import tiny_t5


def random_rows(seed, lengths):
    random = np.random.default_rng(seed)
    return [[*random.integers(3, 70, length - 1), 1] for length in lengths]


# Wide enough to be packed and to pass the last position bucket.
SOURCES = random_rows(0, [5, 40, 1, 17, 9])
TARGETS = random_rows(1, [30, 2, 9, 1, 14])
SOURCE, TARGET = Sequences.of(SOURCES).padded(), Sequences.of(TARGETS).padded()
KEY = jax.random.key(0)


@jax.jit(static_argnums=0)
def logits_of(model, params, key=None):
    return model.project(params, model.unroll(params, SOURCE, TARGET, key))[TARGET != 0]


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5")
    tiny_t5.write_model(folder)
    return load(folder)


@pytest.mark.parametrize(("gated", "layers"), [(False, 2), (True, 1)])
def test_a_padded_batch_has_the_logits_of_a_plain_t5(tmp_path, gated, layers):
    tensors = tiny_t5.write_model(tmp_path, gated=gated, layers=layers)
    _, model, params = load(tmp_path)
    pairs = zip(SOURCES, TARGETS, strict=True)
    expected = [tiny_t5.reference_logits(tensors, *pair, layers) for pair in pairs]
    np.testing.assert_allclose(logits_of(model, params), np.concatenate(expected), atol=1e-4)


def test_position_buckets_start_where_those_of_the_released_models_do():
    behind = position_buckets(32, 128, bidirectional=True)[128::-1]
    assert list(np.flatnonzero(np.diff(behind)) + 1) == [*range(1, 9), 12, 16, 23, 32, 46, 64, 91]


def test_beams_in_a_growing_cache_have_the_scores_of_teacher_forcing(pretrained):
    _, model, params = pretrained

    @jax.jit
    def both(params):
        beams = beam_search(model, params, SOURCE[:2], width=2, max_length=40, banned=(0, 1))
        return beams, score(model, params, SOURCE[[0, 0, 1, 1]], beams.tokens.reshape(4, 40))

    beams, scores = both(params)
    assert (beams.lengths == 40).all()
    np.testing.assert_allclose(beams.log_probs.reshape(4, 40), scores, atol=1e-4)


def test_leaving_ended_rows_behind_changes_no_sample(pretrained):
    _, model, params = pretrained
    lengths = np.random.default_rng(0).permutation(np.arange(25, 41))
    source = Sequences.of(random_rows(2, lengths // 8)).padded()
    forced = Sequences.of(random_rows(3, lengths)).padded()

    @jax.jit
    def both(params):
        drawn = sample(model, params, source, KEY, max_length=40, samples=2, prefix=forced)
        return drawn, score(model, params, source, drawn.tokens)

    drawn, scores = both(params)
    np.testing.assert_array_equal(drawn.tokens, np.repeat(forced, 2, axis=0))
    np.testing.assert_array_equal(drawn.lengths, np.repeat(lengths, 2))
    np.testing.assert_allclose(drawn.log_probs, scores, atol=1e-4)


def test_a_step_past_the_end_of_the_cache_shows(pretrained):
    _, model, params = pretrained
    memory, carry = jax.jit(model.encode)(params, SOURCE[:1])
    step, token = jax.jit(model.step), np.array([0])
    first, carry = step(params, memory, model.reserve(carry, 1), token)
    assert np.isfinite(first).all() and np.isnan(step(params, memory, carry, token)[0]).all()


def test_padding_does_not_change_a_sentence_vector(pretrained):
    summarize = jax.jit(partial(pretrained.model.summarize, pretrained.params))
    vectors = summarize(SOURCE)
    np.testing.assert_allclose(vectors[:1], summarize(np.array(SOURCES[:1])), atol=1e-5)
    assert np.abs(vectors[0] - vectors[1]).max() > 0.1


def test_dropout_needs_a_key(pretrained):
    _, model, params = pretrained
    dropped = logits_of(replace(model, dropout=0.3), params, KEY)
    assert np.abs(dropped - logits_of(model, params)).max() > 0.5


def test_bfloat16_is_close_to_float32(pretrained):
    _, model, params = pretrained
    rough = logits_of(replace(model, dtype="bfloat16"), params)
    assert rough.dtype == np.float32
    assert 1e-4 < np.abs(rough - logits_of(model, params)).mean() < 0.03


def test_adapters_learn_over_weights_that_stay_outside_the_program(pretrained):
    _, plain, weights = pretrained
    model = replace(plain, adapter_rank=2, frozen=FrozenWeights(weights))
    adapters = jax.jit(model.init)(KEY)
    np.testing.assert_allclose(logits_of(model, adapters), logits_of(plain, weights), atol=1e-5)

    optimizer = Optimizer(learning_rate=2e-3)
    learner, losses = optimizer.init(adapters), []
    for _ in range(100):
        learner, metrics = likelihood_step(model, optimizer, learner, SOURCE, TARGET, KEY)
        losses.append(metrics["loss"])
    assert losses[-1] < losses[0] / 2

    tuned = logits_of(model, learner.params)
    np.testing.assert_allclose(logits_of(*merge_adapters(model, learner.params)), tuned, atol=1e-3)
    np.testing.assert_allclose(logits_of(model, adapters), logits_of(plain, weights), atol=1e-5)
    arguments = logits_of.lower(model, adapters).compile().memory_analysis().argument_size_in_bytes
    assert arguments >= sum(weight.nbytes for weight in jax.tree.leaves(weights))
