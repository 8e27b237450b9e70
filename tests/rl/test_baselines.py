import jax
import numpy as np

from rlnlg.decoding.stepwise import Decoded
from rlnlg.rl import baselines


def test_leave_one_out_averages_the_other_samples():
    np.testing.assert_allclose(baselines.leave_one_out(np.array([[1.0, 2, 6]])), [[4, 3.5, 1.5]])


def test_group_advantages_have_unit_spread_or_are_zero():
    advantages = jax.jit(baselines.group_advantages)(np.array([[1, 1, 4], [0.7, 0.7, 0.7]]))
    np.testing.assert_allclose(advantages[0], np.array([-1, -1, 2]) / 2**0.5, atol=1e-5)
    assert not np.any(advantages[1])


def test_minimum_risk_advantages_give_the_gradient_of_the_expected_reward():
    rewards, log_probs, sharpness = (
        np.array([0.2, 0.9, 0.2, 0.5]),
        np.array([-1.0, -3, -1, -2]),
        0.5,
    )
    samples = Decoded(np.array([[5], [6], [5], [7]]), log_probs[:, None], np.ones(4, int))
    distinct = np.array([0, 1, 3])

    def expected_reward(log_probs):
        return jax.nn.softmax(sharpness * log_probs[distinct]) @ rewards[distinct]

    advantages = jax.jit(baselines.minimum_risk_advantages)(rewards[None], samples, sharpness)
    exact = jax.jit(jax.grad(expected_reward))(log_probs)
    np.testing.assert_allclose(sharpness * np.asarray(advantages)[0] / 4, exact, atol=1e-6)


def test_the_learnt_baseline_fits_rewards_of_any_scale_and_ignores_padding():
    features = np.random.default_rng(0).normal(size=(200, 2, 3))
    rewards, mask = 500 + features[:, 0] @ [100, -50, 0], np.tile([True, False], (200, 1))

    @jax.jit
    def fitted():
        return baselines.LearntBaseline.empty(3).update(features, mask, rewards).predict(features)

    assert np.abs(np.asarray(fitted())[:, 0] - rewards).mean() < 0.02 * 500
