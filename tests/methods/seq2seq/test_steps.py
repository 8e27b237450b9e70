"""The real rollout and update, on a task small enough to enumerate."""

import itertools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.methods.seq2seq import steps
from rlnlg.methods.seq2seq.data import TokenExamples
from rlnlg.methods.seq2seq.rewards import TokenReward
from rlnlg.nn.protocol import shift_right
from rlnlg.rl.baselines import LearntBaseline
from rlnlg.rl.losses import Objective
from rlnlg.training.optimizer import Optimizer

END, A, B = 2, 3, 4
LENGTH, INPUTS, SAMPLES, TEMPERATURE = 3, 8000, 4, 0.8
RANDOM = np.random.default_rng(0)
WEIGHTS, REFERENCE = RANDOM.normal(size=(2, 5, 3)).astype(np.float32)
EXAMPLES = TokenExamples(np.ones((INPUTS, 1), int), np.tile([[[B, A, END]]], (INPUTS, 1, 1)), None)
TEXTS = [
    (*words, END)[:LENGTH]
    for n in range(LENGTH + 1)
    for words in itertools.product((A, B), repeat=n)
]


@dataclass(frozen=True)
class Bigrams:
    """`params[previous token]` are the logits of END, A and B."""

    pad_id, bos_id, eos_id = 0, 1, END

    def encode(self, params, source):
        return source, source

    def step(self, params, memory, carry, token):
        return self.project(params, jax.nn.one_hot(token, 5)), carry

    def unroll(self, params, source, target, key=None):
        return jax.nn.one_hot(shift_right(target, self.bos_id), 5)

    def project(self, params, features):
        return (features @ jnp.pad(params, ((0, 0), (2, 0)))).at[..., :2].set(-1e9)


def worth(tokens):
    return 0.5 + (tokens == A).sum(axis=-1) - (tokens[..., 0] == B)


REWARDS = (("worth", TokenReward(lambda outputs, examples: worth(outputs))),)


def step_log_probs(weights, text):
    """For each step of the text, those of all three tokens."""
    scaled = weights[[1, *text[:-1]]] / TEMPERATURE
    return scaled - np.log(np.exp(scaled).sum(axis=1, keepdims=True))


def log_prob(weights, text):
    return step_log_probs(weights, text)[range(len(text)), np.array(text) - END].sum()


def exact_gradient(function):
    """By central differences, so that it shares nothing with the code under test."""
    nudges = 1e-5 * np.eye(WEIGHTS.size).reshape(-1, *WEIGHTS.shape)
    slopes = [(function(WEIGHTS + nudge) - function(WEIGHTS - nudge)) / 2e-5 for nudge in nudges]
    return np.reshape(slopes, WEIGHTS.shape)


def expected_reward(weights, kl=0.0):
    return sum(
        np.exp(log_prob(weights, text))
        * (worth(np.array(text)) - kl * (log_prob(weights, text) - log_prob(REFERENCE, text)))
        for text in TEXTS
    )


def draw(baseline="none", **options):
    recipe = steps.Recipe(model=Bigrams(), baseline=baseline, samples=SAMPLES, rewards=REWARDS)
    key = jax.random.key(0)
    return steps.rollout(
        recipe, WEIGHTS, EXAMPLES, key, max_length=LENGTH, temperature=TEMPERATURE, **options
    )


def ascent(drawn, baseline, *, memory=None, scale=1, likelihood=None, **objective):
    """The change that one step of plain gradient ascent makes, and the baseline's next state."""
    optimizer = Optimizer(name="sgd", learning_rate=1.0, clip=1e9)
    rates = steps.Rates(optimizer, Objective(TEMPERATURE, **objective), likelihood)
    state = steps.State(optimizer.init(WEIGHTS), memory)
    recipe = steps.Recipe(model=Bigrams(), baseline=baseline, samples=SAMPLES)
    rewards = scale * np.asarray(drawn.scores["worth"])
    state, _ = steps.update(recipe, rates, state, EXAMPLES, drawn, rewards, REFERENCE)
    return np.asarray(state.learner.params) - WEIGHTS, state.baseline


@pytest.mark.parametrize("baseline", ["none", "running_mean", "learnt", "greedy", "leave_one_out"])
def test_each_unbiased_estimator_matches_the_exact_gradient(baseline):
    drawn = draw("greedy" if baseline == "greedy" else "none")
    memory = {"running_mean": jnp.zeros(()), "learnt": LearntBaseline.empty(5)}.get(baseline)
    _, memory = ascent(drawn, baseline, memory=memory)
    if baseline == "running_mean":
        assert float(memory) == pytest.approx(expected_reward(WEIGHTS), abs=0.02)
    estimate, _ = ascent(drawn, baseline, memory=memory)
    exact = exact_gradient(expected_reward)
    assert np.abs(exact).max() > 0.25
    np.testing.assert_allclose(estimate, exact, atol=0.015)


@pytest.mark.parametrize("baseline", ["grpo", "minimum_risk"])
def test_the_biased_estimators_still_climb(baseline):
    estimate, exact = ascent(draw(), baseline)[0].ravel(), exact_gradient(expected_reward).ravel()
    assert estimate @ exact > 0.8 * np.linalg.norm(estimate) * np.linalg.norm(exact)


def test_the_kl_term_follows_the_divergence_of_whole_sequences():
    exact = exact_gradient(lambda weights: expected_reward(weights, kl=0.5))
    assert np.abs(exact - exact_gradient(expected_reward)).max() > 0.1
    np.testing.assert_allclose(ascent(draw(), "leave_one_out", kl=0.5)[0], exact, atol=0.02)


def test_the_entropy_bonus_raises_the_entropy_of_each_step_that_is_reached():
    def entropy(weights):
        steps = [(text, step_log_probs(weights, text)) for text in TEXTS]
        return -sum(np.exp(log_prob(WEIGHTS, t)) * (np.exp(lp) * lp).sum() for t, lp in steps)

    estimate, _ = ascent(draw(), "none", scale=0, entropy=1.0)
    np.testing.assert_allclose(estimate, exact_gradient(entropy), atol=0.01)


def test_clipping_stops_a_token_that_has_moved_far_enough():
    drawn = draw()
    np.testing.assert_allclose(*(ascent(drawn, "none", clip=c)[0] for c in (0.2, None)), atol=1e-4)
    for factor, moves in ((1.1, True), (1.3, False)):
        stale = drawn.samples._replace(log_probs=drawn.samples.log_probs - np.log(factor))
        ends_first = (np.asarray(stale.lengths) == 1).reshape(INPUTS, SAMPLES).astype(np.float32)
        good = drawn._replace(samples=stale, scores={"worth": ends_first})
        assert ascent(good, "none", clip=0.2)[0].any() == moves


def test_mixer_forces_the_start_of_the_target_and_learns_it_by_likelihood():
    drawn = draw(forced_share=2 / 3)
    tokens = np.asarray(drawn.samples.tokens)
    assert (tokens[:, :2] == [B, A]).all()
    assert set(tokens[:, 2]) == {END, A, B}
    exact = exact_gradient(lambda weights: log_prob(weights, (B, A)))
    np.testing.assert_allclose(ascent(drawn, "none", scale=0)[0], exact, atol=2e-3)


def test_the_likelihood_mix_adds_the_targets_mean_cross_entropy():
    exact = exact_gradient(lambda weights: log_prob(weights * TEMPERATURE, (B, A, END)) / 3)
    np.testing.assert_allclose(
        ascent(draw(), "none", scale=0, likelihood=2.0)[0], 2 * exact, atol=2e-3
    )
