"""Masked dot-product attention."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def mask_scores(scores: Float[Array, "..."], allowed: Bool[Array, "..."]) -> Float[Array, "..."]:
    """Rules scores out with the finite minimum, so that a row with none allowed gives no NaN."""
    return jnp.where(allowed, scores, jnp.finfo(scores.dtype).min)


def attend(
    queries: Float[Array, "batch queries size"],
    keys: Float[Array, "batch keys size"],
    values: Float[Array, "batch keys features"],
    mask: Bool[Array, "batch keys"],
) -> tuple[Float[Array, "batch queries features"], Float[Array, "batch queries keys"]]:
    """Each query's mixture of the values, and its weights. Scores are not scaled."""
    scores = jnp.einsum("bqs,bks->bqk", queries, keys)
    weights = jax.nn.softmax(mask_scores(scores, mask[:, None, :]))
    return jnp.einsum("bqk,bkf->bqf", weights, values), weights


def masked_mean(
    values: Float[Array, "batch length features"], mask: Bool[Array, "batch length"]
) -> Float[Array, "batch features"]:
    """Even attention over the real positions. A row with none gives zeros."""
    return jnp.einsum("bl,blf->bf", mask / jnp.maximum(mask.sum(1, keepdims=True), 1), values)
