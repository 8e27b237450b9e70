"""Smoothed sentence BLEU on token ids, for rewards inside `jit`."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

_ORDERS = 4
_BITS = 32


def sentence_bleu(
    hypothesis: Int[Array, "*batch length"],
    reference: Int[Array, "*batch length"] | Int[Array, "*batch references length"],
    *,
    pad_id: int = 0,
    eos_id: int | None = None,
) -> Float[Array, "*batch"]:
    """BLEU from 0 to 1, with one added to the counts of 2-, 3- and 4-grams (Lin and Och, 2004).

    A text ends at its first `pad_id` or `eos_id`. With one more axis, `reference` holds several
    references for each hypothesis; empty ones are ignored.

    >>> round(float(sentence_bleu(jnp.array([5, 6, 7, 0]), jnp.array([5, 6, 8]))), 4)
    0.6866
    """
    if reference.ndim == hypothesis.ndim:
        reference = reference[..., None, :]
    ends = (pad_id, pad_id if eos_id is None else eos_id)
    in_hypothesis, in_reference = before_end(hypothesis, ends), before_end(reference, ends)
    length = in_hypothesis.sum(axis=-1)

    in_references = _match_rows(hypothesis[..., None, :], reference, in_reference)
    in_itself = _match_rows(hypothesis, hypothesis, in_hypothesis)
    places = jnp.arange(hypothesis.shape[-1])
    earlier = _to_bits(places < places[:, None])
    log_precision = jnp.zeros(length.shape)
    for order in range(1, _ORDERS + 1):
        # The k-th use of an n-gram is matched if some reference has it at least k times.
        matched = _count(in_itself & earlier) < _count(in_references).max(axis=-2)
        total = jnp.maximum(length - order + 1, 0)
        matches = (matched & (places < total[..., None])).sum(axis=-1)
        smoothing = int(order > 1)
        log_precision += jnp.log((matches + smoothing) / jnp.maximum(total + smoothing, 1))
        in_itself, in_references = _lengthen(in_itself), _lengthen(in_references)

    reference_length = _closest(in_reference.sum(axis=-1), length)
    log_brevity = jnp.minimum(0, 1 - reference_length / jnp.maximum(length, 1))
    return jnp.exp(log_brevity + log_precision / _ORDERS)


def before_end(tokens: Array, ends: tuple[int, int]) -> Bool[Array, "*batch length"]:
    """Marks the tokens that come before the first of either end token."""
    places = jnp.arange(tokens.shape[-1])
    is_end = (tokens == ends[0]) | (tokens == ends[1])
    return places < jnp.where(is_end, places, len(places)).min(axis=-1, keepdims=True)


def _match_rows(tokens: Array, others: Array, real: Array) -> UInt32[Array, "*batch length words"]:
    """For each token, a row of bits that marks its places among `others`."""
    return _to_bits((tokens[..., :, None] == others[..., None, :]) & real[..., None, :])


def _to_bits(flags: Bool[Array, "*rows places"]) -> UInt32[Array, "*rows words"]:
    """Place p is bit `p // words` of word `p % words`, so moving by one place is cheap."""
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % _BITS)]
    grid = jnp.pad(flags, padding).reshape(*flags.shape[:-1], _BITS, -1)
    values = jnp.uint32(1) << jnp.arange(_BITS, dtype=jnp.uint32)[:, None]
    return jnp.where(grid, values, 0).sum(axis=-2, dtype=jnp.uint32)


def _lengthen(rows: UInt32[Array, "*batch length words"]) -> UInt32[Array, "*batch length words"]:
    """An (n+1)-gram matches where its n-gram does, and the next n-gram does one place on."""
    following = jnp.roll(rows, -1, axis=-2)
    return rows & jnp.concatenate([following[..., 1:], following[..., :1] >> 1], axis=-1)


def _count(rows: UInt32[Array, "*rows words"]) -> UInt32[Array, "*rows"]:
    return jax.lax.population_count(rows).sum(axis=-1)


def _closest(lengths: Int[Array, "*batch references"], length: Array) -> Int[Array, "*batch"]:
    """The nearest reference length, and the shorter of two that are equally near."""
    excess = lengths - length[..., None]
    distance = jnp.where(lengths > 0, 2 * jnp.abs(excess) + (excess > 0), jnp.iinfo(jnp.int32).max)
    return jnp.where(distance == distance.min(axis=-1, keepdims=True), lengths, 0).max(axis=-1)
