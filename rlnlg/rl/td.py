"""Temporal-difference targets and losses for Q-learning."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from rlnlg.decoding.logits import argmax
from rlnlg.nn.protocol import Tree


def td_target(
    reward: Float[Array, "*batch"],
    done: Bool[Array, "*batch"],
    next_values: Float[Array, "*batch actions"],
    *,
    discount: float | Array,
    next_choices: Float[Array, "*batch actions"] | None = None,
) -> Float[Array, "*batch"]:
    """`reward + discount * max Q(s', a')`, or the reward alone when done. It has no gradient.

    For double Q-learning, `next_choices` are the online network's values: they pick the action,
    and `next_values` only prices it. Illegal actions must already be masked.
    """
    action = argmax(next_values if next_choices is None else next_choices)
    future = jnp.where(done, 0, value_of(next_values, action))
    return jax.lax.stop_gradient(reward + discount * future)


def td_loss(
    values: Float[Array, "*batch actions"],
    action: Int[Array, "*batch"],
    target: Float[Array, "*batch"],
    *,
    huber_delta: float | Array | None = None,
) -> Float[Array, "*batch"]:
    """Each transition's squared error, which grows only linearly past `huber_delta`."""
    error = value_of(values, action) - jax.lax.stop_gradient(target)
    return error**2 if huber_delta is None else 2 * optax.huber_loss(error, delta=huber_delta)


def value_of(
    values: Float[Array, "*batch actions"], action: Int[Array, "*batch"]
) -> Float[Array, "*batch"]:
    return jnp.take_along_axis(values, action[..., None], axis=-1)[..., 0]


def sync_target(online: Tree, target: Tree, step: Int[Array, ""], period: int | Array) -> Tree:
    """The target network after `step`: a copy of the online one every `period` steps."""
    return jax.lax.cond(step % period == 0, lambda: online, lambda: target)
