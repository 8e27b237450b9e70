"""A mixture of generating a word and copying one from the source.

Ids from the vocabulary's size upwards are source words outside the vocabulary: `size + j` is the
word that first occurs at position `j`.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

_NEVER = -1e9  # finite, so that a gradient through it is zero and not NaN
_TINY = 1e-30


def extended_ids(
    words: Int[Array, "batch length"],
    source: Int[Array, "batch source"],
    vocabulary: Int[Array, " size"],
    unknown_id: int,
) -> Int[Array, "batch length"]:
    """Each word's place in the vocabulary, else its first place in the source, else unknown.

    All three name words by any integers that are equal for equal words.

    >>> extended_ids(jnp.array([[7, 9, 5]]), jnp.array([[8, 9, 9]]), jnp.array([0, 6, 7]), 0)
    Array([[2, 4, 0]], dtype=int32)
    """
    known = jnp.concatenate([jnp.tile(vocabulary, (len(source), 1)), source], axis=1)
    places = jnp.arange(known.shape[1])
    first = jnp.where(words[:, :, None] == known[:, None, :], places, len(places)).min(axis=-1)
    return jnp.where(first < len(places), first, unknown_id)


def mix(
    gate: Float[Array, " *tokens"],
    logits: Float[Array, "*tokens size"],
    attention: Float[Array, "*tokens source"],
    source_ids: Int[Array, "*tokens source"],
    source_mask: Bool[Array, "*tokens source"],
) -> Float[Array, "*tokens size+source"]:
    """log(g softmax(logits) + (1 - g) p_copy), where g is the sigmoid of `gate`.

    p_copy is the softmax of the `attention` scores, added up over the places that hold each word.
    The mixture is made in log space, so it stays finite when the gate saturates.
    """
    size, length = logits.shape[-1], attention.shape[-1]
    weights = jax.nn.softmax(jnp.where(source_mask, attention, _NEVER)) * source_mask
    copied = _sum_by_id(weights, source_ids, size + length)
    copied = jnp.where(copied > _TINY, jnp.log(jnp.maximum(copied, _TINY)), _NEVER)
    wider = [(0, 0)] * (logits.ndim - 1) + [(0, length)]
    generated = jnp.pad(jax.nn.log_softmax(logits), wider, constant_values=_NEVER)
    gate = jnp.where(source_mask.any(axis=-1), gate, -_NEVER)[..., None]
    return jnp.logaddexp(jax.nn.log_sigmoid(gate) + generated, jax.nn.log_sigmoid(-gate) + copied)


def _sum_by_id(weights: Array, ids: Array, width: int) -> Array:
    flat = weights.reshape(-1, weights.shape[-1])
    rows = jnp.arange(len(flat))[:, None]
    totals = jnp.zeros((len(flat), width), flat.dtype).at[rows, ids.reshape(flat.shape)].add(flat)
    return totals.reshape(*weights.shape[:-1], width)
