"""How a paragraph's tokens match a question's: the evidence that few labels cannot teach."""

from collections.abc import Iterable

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rlnlg.methods.qa.lexicon import Shape, Words

# Each pair's same word, same stem, same two words in a row, and similar meaning. They are kept
# apart, because a CPU is slow over a short last axis.
Matches = tuple[Float[Array, "batch paragraph question"], ...]

_NEARBY = 0.8  # how much a match still counts one token further away


def sentence_numbers(words: Words) -> Int[Array, "batch tokens"]:
    """A stop ends a sentence, unless an initial comes before it or lower case after it."""
    before, after = _shift(words.shape, 1), _shift(words.shape, -1)
    ends = (words.shape == Shape.STOP) & (before != Shape.INITIAL) & (after != Shape.LOWER)
    return jnp.cumsum(ends, axis=1) - ends


def pair_matches(
    paragraph: Words, question: Words, cosines: Float[Array, "batch paragraph question"]
) -> Matches:
    real = paragraph.real[:, :, None] & question.real[:, None, :]
    word = real & (paragraph.form[:, :, None] == question.form[:, None, :])
    stem = real & (paragraph.stem[:, :, None] == question.stem[:, None, :])
    phrase = stem & (_shift(_shift(stem, 1), 1, axis=2) | _shift(_shift(stem, -1), -1, axis=2))
    similar = jnp.where(stem, 1.0, real * jnp.maximum(cosines, 0.0) ** 2)
    return tuple(kind.astype(similar.dtype) for kind in (word, stem, phrase, similar))


def best_matches(matches: Iterable[Array], axis: int) -> Float[Array, "batch tokens kinds"]:
    return jnp.stack([kind.max(axis=axis) for kind in matches], axis=-1)


def paragraph_features(
    matches: Matches,
    rarity: Float[Array, "batch question"],
    sentences: Int[Array, "batch paragraph"],
) -> Float[Array, "batch paragraph features"]:
    """How well each token, its neighbours and its sentence match the question's rarer words."""
    _, stem, _, similar = matches
    weighted = best_matches((kind * rarity[:, None] for kind in matches), axis=2)
    # A word that the paragraph repeats says less about where the answer is.
    telling = jnp.einsum("bpq,bq->bp", stem, rarity / jnp.maximum(stem.sum(axis=1), 1))
    together = sentences[:, :, None] == sentences[:, None, :]
    previous = sentences[:, :, None] - 1 == sentences[:, None, :]
    shares = rarity / jnp.maximum(rarity.sum(axis=1, keepdims=True), 1e-6)
    covered = jnp.stack(
        [
            _coverage(together, stem, shares),
            _coverage(together, similar**4, shares),
            _coverage(together | previous, stem, shares),
            jnp.einsum("bpt,bt->bp", together, telling) / 3,
        ],
        axis=-1,
    )
    behind_best = covered - covered.max(axis=1, keepdims=True)
    single = jnp.stack([telling, *_nearby(telling, together)], axis=-1)
    best = best_matches(matches, axis=2)
    return jnp.concatenate([best, weighted, single, covered, 2 * behind_best], -1)


def _coverage(
    region: Bool[Array, "batch paragraph paragraph"], matches: Array, shares: Array
) -> Float[Array, "batch paragraph"]:
    """The share of the question that each token's region holds."""
    found = jnp.minimum(jnp.einsum("bpt,btq->bpq", region.astype(matches.dtype), matches), 1.0)
    return jnp.einsum("bpq,bq->bp", found, shares)


def _nearby(weights: Array, together: Array) -> tuple[Array, Array]:
    """Decaying sums of `weights` to the left and to the right, within the sentence."""
    places = jnp.arange(weights.shape[1])
    distance = places[:, None] - places[None, :]
    decay = together * _NEARBY ** jnp.abs(distance)
    left, right = (
        jnp.einsum("bpt,bt->bp", decay * side, weights) for side in (distance > 0, distance < 0)
    )
    return left, right


def _shift(values: Array, by: int, axis: int = 1) -> Array:
    """Moves values `by` places along an axis, filling with zeros."""
    places = jnp.arange(values.shape[axis]) - by
    inside = (places >= 0) & (places < values.shape[axis])
    return jnp.roll(values, by, axis) * inside.reshape(-1, *[1] * (values.ndim - axis - 1))
