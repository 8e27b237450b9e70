"""What the readers, the generator and the answer picker share: token embeddings and span scores."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.methods.qa.lexicon import SUFFIXES, UNKNOWN, Shape, Words
from rlnlg.nn.products import Dense
from rlnlg.nn.recurrent import Bidirectional

MASKED = -1e9  # far below any score, yet a sum of several stays finite
TRAINED_WORDS = 512  # few labels say nothing useful about rarer words
VECTOR_SCALE = 6.0  # takes rows of about unit length to entries of about unit size

_ALWAYS_KEPT_WORDS = 100
_small = nn.initializers.normal(0.05)


class SpanScores(NamedTuple):
    """`scores[:, i, n]` is for the tokens `i` to `i + n`. Less `log_total`, it is log P."""

    scores: Float[Array, "batch tokens longest"]
    log_total: Float[Array, " batch"]

    def log_probability(
        self, first: Int[Array, " batch"], last: Int[Array, " batch"]
    ) -> Float[Array, " batch"]:
        """An answer of more than `longest` tokens counts as its beginning."""
        extra = jnp.minimum(last - first, self.scores.shape[2] - 1)
        return self.scores[jnp.arange(len(first)), first, extra] - self.log_total

    def best(self) -> tuple[Int[Array, " batch"], Int[Array, " batch"]]:
        index = self.scores.reshape(len(self.scores), -1).argmax(axis=1)
        first, extra = jnp.divmod(index, self.scores.shape[2])
        return first, first + extra


def rngs(key: PRNGKeyArray | None) -> dict[str, PRNGKeyArray]:
    """For `apply`. Dropout is on only when there is a key."""
    return {} if key is None else {"dropout": key}


def drop(module: nn.Module, values: Float[Array, "batch tokens size"], rate: float) -> Array:
    """Dropout with one mask for a whole sequence, which suits a GRU and draws few numbers."""
    if not (rate and module.has_rng("dropout")):
        return values
    shape = (len(values), 1, values.shape[2])
    return values * (jax.random.bernoulli(module.make_rng("dropout"), 1 - rate, shape) / (1 - rate))


def bigru(size: int, inputs: list[Array], words: Words, name: str) -> Array:
    return Bidirectional(size, "gru", name=name)(jnp.concatenate(inputs, -1), words.present)[0]


class TokenEmbedding(nn.Module):
    """A token's frozen vector, projected, plus trained vectors for its word, suffix and shape."""

    size: int
    dropout: float

    @nn.compact
    def __call__(
        self, words: Words, vectors: Float[Array, "batch tokens frozen"]
    ) -> Float[Array, "batch tokens size"]:
        ids = words.id
        if self.has_rng("dropout"):  # New texts hold more unknown words than the labelled ones.
            hidden = jax.random.bernoulli(self.make_rng("dropout"), self.dropout / 3, ids.shape)
            ids = jnp.where(hidden & (ids >= _ALWAYS_KEPT_WORDS), UNKNOWN, ids)
        vectors = drop(self, vectors * VECTOR_SCALE, self.dropout)
        return (
            Dense(self.size, use_bias=False, name="vector")(vectors) * (ids != UNKNOWN)[..., None]
            + nn.Embed(TRAINED_WORDS, self.size, embedding_init=_small, name="word")(trained(ids))
            + nn.Embed(SUFFIXES, self.size, embedding_init=_small, name="suffix")(words.suffix)
            + Dense(self.size, name="shape")(jax.nn.one_hot(words.shape, len(Shape)))
        )


def trained(ids: Array) -> Array:
    return jnp.where(ids < TRAINED_WORDS, ids, UNKNOWN)


class SpanScorer(nn.Module):
    """One softmax over spans, scored by their ends, length, inner tokens and how the ends agree."""

    longest: int
    agreement_size: int = 16

    @nn.compact
    def __call__(
        self,
        states: Float[Array, "batch tokens size"],
        query: Float[Array, "batch query"],
        real: Bool[Array, "batch tokens"],
    ) -> SpanScores:
        batch, _, size = states.shape
        heads = Dense(2 * size, kernel_init=nn.initializers.normal(0.02), name="ends")(query)
        start, end = jnp.einsum("btd,bkd->kbt", states, heads.reshape(batch, 2, size))
        sides = Dense(2 * self.agreement_size + 3, kernel_init=_small, name="sides")(states)
        left, right = jnp.split(sides[..., 3:], 2, axis=-1)
        agreement = jnp.einsum("bid,bjd->bij", left, right) / self.agreement_size**0.5
        # Running sums make a span's inner score a difference between its two ends.
        inner = sides[..., 2] / self.longest**0.5
        total = jnp.cumsum(inner, axis=1)
        scores = (
            band(start + sides[..., 0] - total + inner, end + sides[..., 1] + total, self.longest)
            + _diagonals(agreement, self.longest)
            + Dense(self.longest, kernel_init=nn.initializers.zeros, name="length")(query)[:, None]
        )
        scores = mask_spans(scores, real)
        return SpanScores(scores, jax.nn.logsumexp(scores, axis=(1, 2)))


def band(start: Array, end: Array, longest: int) -> Float[Array, "batch tokens longest"]:
    """`start[i] + end[i + n]`."""
    tokens = end.shape[1]
    end = jnp.pad(end, ((0, 0), (0, longest)))
    return start[..., None] + jnp.stack([end[:, n : n + tokens] for n in range(longest)], -1)


def mask_spans(scores: Array, real: Bool[Array, "batch tokens"]) -> Array:
    """Rules out the spans that reach the tag or the padding."""
    last = jnp.arange(scores.shape[1])[:, None] + jnp.arange(scores.shape[2])
    return jnp.where(last < real.sum(axis=1)[:, None, None], scores, MASKED)


def _diagonals(pairs: Float[Array, "batch tokens tokens"], count: int) -> Array:
    """`pairs[i, i + n]`, by reading the matrix with rows one longer, which needs no gather."""
    batch, tokens, _ = pairs.shape
    flat = jnp.pad(pairs.reshape(batch, -1), ((0, 0), (0, tokens)))
    return flat.reshape(batch, tokens, tokens + 1)[..., :count]
