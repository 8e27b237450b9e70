"""Choosing actions while learning."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rlnlg.decoding.logits import argmax, draw


def epsilon_greedy(
    key: PRNGKeyArray,
    values: Float[Array, "batch actions"],
    epsilon: float | Array,
    weights: Float[Array, "batch actions"],
) -> Int[Array, " batch"]:
    """The best action or, with probability `epsilon`, one drawn in proportion to `weights`.

    Give an illegal action a weight of zero and a masked value.
    """
    whether_key, which_key = jax.random.split(key)
    explore = jax.random.bernoulli(whether_key, epsilon, values.shape[:1])
    return jnp.where(explore, draw(which_key, jnp.log(weights)), argmax(values))
