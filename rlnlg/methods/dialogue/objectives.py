"""From the rewards of sampled replies to their advantages, in the paper's two forms."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rlnlg.rl.baselines import leave_one_out

Level = Float[Array, " nodes"]  # One turn of a tree. The replies to one state are neighbours.


def reinforce_advantages(
    rewards: Float[Array, "turns batch samples"],
    starts: Bool[Array, " turns"],
    discount: float | Array,
) -> Float[Array, "turns batch samples"]:
    """The reward to go, less that of the opening's other dialogues. It stops at the next start."""

    def earlier(later: Array, turn: tuple[Array, Array]) -> tuple[Array, Array]:
        reward, start = turn
        to_go = reward + discount * later
        return jnp.where(start, 0, to_go), to_go

    _, returns = jax.lax.scan(earlier, jnp.zeros_like(rewards[0]), (rewards, starts), reverse=True)
    return returns - jax.vmap(leave_one_out)(returns)


def tree_advantages(
    rewards: Sequence[Level],
    mean_log_probs: Sequence[Level],
    candidates: int,
    discount: float | Array,
) -> list[Level]:
    """The derivative of the tree's expected return by each reply's mean token log-probability.

    A state's candidates are weighted by the softmax of those means. The return is summed over
    the openings.
    """

    def expected_return(mean_log_probs: Sequence[Level]) -> Array:
        later = jnp.zeros(())
        for reward, mean in zip(rewards[::-1], mean_log_probs[::-1], strict=True):
            weights = jax.nn.softmax(mean.reshape(-1, candidates))
            later = (weights * (reward + discount * later).reshape(-1, candidates)).sum(axis=1)
        return later.sum()

    return list(jax.grad(expected_return)(mean_log_probs))
