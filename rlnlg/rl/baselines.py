"""Baselines: what a sample's reward is compared with. The advantage is the difference."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rlnlg.decoding.stepwise import Decoded


def leave_one_out(rewards: Float[Array, "batch samples ..."]) -> Float[Array, "batch samples ..."]:
    """For each sample, the mean reward of the other samples of its input."""
    chex.assert_axis_dimension_gt(rewards, 1, 1)
    return (rewards.sum(axis=1, keepdims=True) - rewards) / (rewards.shape[1] - 1)


def running_mean(
    mean: Float[Array, ""], rewards: Float[Array, "..."], rate: float | Array = 0.05
) -> Float[Array, ""]:
    """The next value of an exponential average. Subtract the old one, which keeps it unbiased."""
    return mean + rate * (rewards.mean() - mean)


class LearntBaseline(NamedTuple):
    """A linear estimate of the reward from the decoder's features, as in Ranzato et al. (2016).

    It is a ridge regression on fading sums, so it has no learning rate and suits rewards of any
    scale. Predict before you update, which keeps the gradient unbiased.
    """

    gram: Float[Array, "features+1 features+1"]
    moments: Float[Array, " features+1"]

    @classmethod
    def empty(cls, features: int) -> LearntBaseline:
        return cls(jnp.zeros((features + 1, features + 1)), jnp.zeros(features + 1))

    def predict(self, features: Float[Array, "*tokens features"]) -> Float[Array, "*tokens"]:
        size = len(self.moments)
        ridge = (1e-2 * jnp.trace(self.gram) / size + 1e-6) * jnp.eye(size)
        return _with_bias(features) @ jnp.linalg.solve(self.gram + ridge, self.moments)

    def update(
        self,
        features: Float[Array, "batch length features"],
        mask: Bool[Array, "batch length"],
        rewards: Float[Array, " batch"],
        memory: float | Array = 0.95,
    ) -> LearntBaseline:
        inputs = jnp.where(mask[..., None], _with_bias(features), 0)
        return LearntBaseline(
            memory * self.gram + jnp.einsum("blf,blg->fg", inputs, inputs),
            memory * self.moments + jnp.einsum("blf,b->f", inputs, rewards),
        )


def group_advantages(rewards: Float[Array, "batch samples"]) -> Float[Array, "batch samples"]:
    """GRPO's advantages (Shao et al., 2024): each input's rewards at zero mean and unit spread."""
    chex.assert_axis_dimension_gt(rewards, 1, 1)
    # Rewards that are all alike become exact zeros, and not magnified rounding errors.
    shifted = rewards - rewards[:, :1]
    return jax.nn.standardize(shifted, axis=1, epsilon=1e-12)


def minimum_risk_advantages(
    rewards: Float[Array, "batch samples"], samples: Decoded, sharpness: float | Array
) -> Float[Array, "batch samples"]:
    """Advantages that make the policy gradient minimum-risk training (Shen et al., 2016).

    That maximises the expected reward over an input's distinct samples, each weighted by its
    probability to the power `sharpness`. The gradient's constant factor `sharpness` is left out.
    """
    tokens = samples.tokens.reshape(*rewards.shape, -1)
    same = (tokens[:, :, None] == tokens[:, None, :]).all(axis=-1)
    log_probs = samples.log_probs.sum(axis=-1).reshape(rewards.shape)
    weights = jax.nn.softmax(sharpness * log_probs, where=~jnp.tril(same, -1).any(axis=-1))
    expected = (weights * rewards).sum(axis=1, keepdims=True)
    return rewards.shape[1] * weights * (rewards - expected)


def _with_bias(features: Array) -> Array:
    ones = jnp.ones((*features.shape[:-1], 1))
    return jnp.concatenate([features.astype(jnp.float32), ones], axis=-1)
