"""Baselines: what a sample's reward is compared with. The advantage is the difference."""

import chex
from jaxtyping import Array, Float


def leave_one_out(rewards: Float[Array, "batch samples"]) -> Float[Array, "batch samples"]:
    """For each sample, the mean reward of the other samples of its input."""
    chex.assert_axis_dimension_gt(rewards, 1, 1)
    return (rewards.sum(axis=1, keepdims=True) - rewards) / (rewards.shape[1] - 1)


def running_mean(
    mean: Float[Array, ""], rewards: Float[Array, "..."], rate: float | Array = 0.05
) -> Float[Array, ""]:
    """The next value of an exponential average. Subtract the old one, which keeps it unbiased."""
    return mean + rate * (rewards.mean() - mean)
