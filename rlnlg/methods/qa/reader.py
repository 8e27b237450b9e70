"""The two readers, which model P(answer | paragraph, question) under a domain tag."""

from typing import Any, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PRNGKeyArray

from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.layers import (
    MASKED,
    TRAINED_WORDS,
    VECTOR_SCALE,
    SpanScorer,
    SpanScores,
    TokenEmbedding,
    band,
    bigru,
    drop,
    mask_spans,
    rngs,
    trained,
)
from rlnlg.methods.qa.lexicon import LETTERS, Words
from rlnlg.methods.qa.matching import (
    Matches,
    best_matches,
    pair_matches,
    paragraph_features,
    sentence_numbers,
)
from rlnlg.nn.products import Dense
from rlnlg.nn.protocol import Tree
from rlnlg.nn.recurrent import Bidirectional

_LETTER_SIZE = 25
_SPARE_VECTORS = 4096
_ALIGNED_SIZE = 48
_MATCH_WEIGHTS = (1.0, 1.0, 1.0, 4.0)  # so that from the start a token attends to its match
_NO_MATCH_SCORE = 3.0


def tagged(words: Words, tag: ArrayLike) -> Words:
    """One column wider, with the tag straight after each row's last token. `PAD` is no tag."""
    widen = lambda field: jnp.pad(field, [(0, 0), (0, 1)] + [(0, 0)] * (field.ndim - 2))  # noqa: E731
    words = jax.tree.map(widen, words)
    after = jnp.arange(words.id.shape[1]) == words.real.sum(axis=1, keepdims=True)
    return words._replace(id=jnp.where(after, jnp.reshape(tag, (-1, 1)), words.id))


class Reader(nn.Module):
    size: int
    layers: int
    dropout: float
    longest_answer: int

    @nn.nowrap
    def spans(self, params: Tree, *inputs: Any, key: PRNGKeyArray | None = None) -> SpanScores:
        """`apply` on the inputs of `__call__`. Dropout is on only when there is a key."""
        return cast(SpanScores, self.apply(params, *inputs, rngs=rngs(key)))

    def __call__(
        self, knowledge: Knowledge, paragraph: Words, question: Words, tag: ArrayLike
    ) -> SpanScores:
        return self.read(knowledge, tagged(paragraph, tag), tagged(question, tag))

    def read(self, knowledge: Knowledge, paragraph: Words, question: Words) -> SpanScores:
        raise NotImplementedError


class GatedAttentionReader(Reader):
    """The paper's reader: the stack of Dhingra et al. (2017), with start and end softmaxes."""

    @nn.compact
    def read(self, knowledge: Knowledge, paragraph: Words, question: Words) -> SpanScores:
        embed = WordAndLetters(name="embedding")
        tokens, asked = embed(knowledge, paragraph), embed(knowledge, question)
        for layer in range(self.layers - 1):
            states = bigru(self.size, [tokens], paragraph, f"paragraph_{layer}")
            query = bigru(self.size, [asked], question, f"question_{layer}")
            tokens = drop(self, gated_attention(states, query, question), self.dropout)
        states = bigru(self.size, [tokens], paragraph, "paragraph_last")
        ends = jnp.where(paragraph.real[..., None], Dense(2, name="ends")(states), MASKED)
        scores = mask_spans(band(ends[..., 0], ends[..., 1], self.longest_answer), paragraph.real)
        return SpanScores(scores, jax.nn.logsumexp(ends, axis=1).sum(axis=-1))


def gated_attention(
    states: Float[Array, "batch paragraph size"],
    query: Float[Array, "batch question size"],
    question: Words,
) -> Float[Array, "batch paragraph size"]:
    scores = jnp.einsum("bpd,bqd->bpq", states, query)
    return states * (jax.nn.softmax(jnp.where(question.present[:, None], scores, MASKED)) @ query)


class WordAndLetters(nn.Module):
    """A frozen word vector joined to a BiGRU's summary of the word's letters."""

    size: int = 50

    @nn.compact
    def __call__(self, knowledge: Knowledge, words: Words) -> Float[Array, "batch tokens size"]:
        vectors = knowledge.vectors_of(words) * VECTOR_SCALE
        vectors = jnp.pad(vectors, ((0, 0), (0, 0), (0, max(self.size - vectors.shape[2], 0))))
        size = vectors.shape[2]
        # A word without a vector gets a random one, so that it can still be found in both texts.
        spare = nn.Embed(
            _SPARE_VECTORS, size, embedding_init=nn.initializers.normal(0.8), name="spare"
        )
        spare_vectors = jax.lax.stop_gradient(spare(words.form % _SPARE_VECTORS))
        vectors = jnp.where(vectors.any(axis=-1, keepdims=True), vectors, spare_vectors)
        vectors += nn.Embed(TRAINED_WORDS, size, name="word")(trained(words.id))  # and the tags

        letters = words.letters.reshape(-1, words.letters.shape[-1])
        spelt = nn.Embed(LETTERS, _LETTER_SIZE, name="letter")(letters) * _LETTER_SIZE**0.5
        _, (summary,) = Bidirectional(_LETTER_SIZE, "gru", name="letters")(spelt, letters != 0)
        summary = Dense(size // 2, name="summary")(summary).reshape(*words.id.shape, -1)
        return jnp.concatenate([vectors, summary], axis=-1)


class TunedReader(Reader):
    """Made for few labels: every layer is told what matches the question, and what it asks for."""

    @nn.compact
    def read(self, knowledge: Knowledge, paragraph: Words, question: Words) -> SpanScores:
        vectors, asked_vectors = knowledge.vectors_of(paragraph), knowledge.vectors_of(question)
        matches = pair_matches(paragraph, question, _cosines(vectors, asked_vectors))
        rarity = knowledge.rarity[question.id] * question.real
        evidence = [
            2 * paragraph_features(matches, rarity, sentence_numbers(paragraph)),
            2 * knowledge.rarity[paragraph.id][..., None],
        ]
        embed = TokenEmbedding(self.size, self.dropout, name="embedding")
        asked = drop(self, embed(question, asked_vectors), self.dropout)
        asked = bigru(
            self.size,
            [asked, best_matches(matches, axis=1), rarity[..., None]],
            question,
            "question",
        )
        asked = drop(self, asked, self.dropout)
        query = self._summarise(asked, question)

        states = embed(paragraph, vectors)
        for layer in range(self.layers):
            states = drop(self, states, self.dropout)
            aligned = Alignment(name=f"alignment_{layer}")(states, asked, matches, question)
            inputs = [self._modulate(states, query, f"gate_{layer}"), aligned, *evidence]
            states = bigru(self.size, inputs, paragraph, f"paragraph_{layer}")
        scorer = SpanScorer(self.longest_answer, name="spans")
        return scorer(drop(self, states, self.dropout), query, paragraph.real)

    @nn.nowrap
    def _summarise(self, asked: Array, question: Words) -> Float[Array, "batch query"]:
        scores = jnp.where(question.present[..., None], Dense(2, name="pool")(asked), MASKED)
        pooled = jnp.einsum("bqk,bqd->bkd", jax.nn.softmax(scores, axis=1), asked)
        return pooled.reshape(len(asked), -1)

    @nn.nowrap
    def _modulate(self, states: Array, query: Array, name: str) -> Array:
        dense = Dense(2 * states.shape[2], kernel_init=nn.initializers.normal(0.02), name=name)
        gate, shift = jnp.split(dense(query)[:, None], 2, axis=-1)
        return states * (1 + gate) + shift


class Alignment(nn.Module):
    """What the question says around the token that each paragraph token matches, if any."""

    @nn.compact
    def __call__(
        self, states: Array, asked: Array, matches: Matches, question: Words
    ) -> Float[Array, "batch paragraph aligned"]:
        size = states.shape[2]
        weights = self.param("match_weights", lambda _: jnp.array(_MATCH_WEIGHTS))
        keys = Dense(size, name="key")(asked) / size**0.5
        scores = jnp.einsum("bpd,bqd->bpq", states, keys)
        scores += sum(weight * kind for weight, kind in zip(weights, matches, strict=True))
        scores = jnp.where(question.present[:, None], scores, MASKED)
        total = jnp.logaddexp(jax.nn.logsumexp(scores, axis=-1, keepdims=True), _NO_MATCH_SCORE)
        return jnp.exp(scores - total) @ Dense(_ALIGNED_SIZE, name="value")(asked)


def _cosines(paragraph: Array, question: Array) -> Float[Array, "batch paragraph question"]:
    squares = (paragraph**2).sum(axis=-1)[:, :, None] * (question**2).sum(axis=-1)[:, None]
    return jnp.einsum("bpd,bqd->bpq", paragraph, question) * jax.lax.rsqrt(squares + 1e-6)


READERS: dict[str, type[Reader]] = {"tuned": TunedReader, "paper": GatedAttentionReader}
