"""The question generator: a GRU encoder-decoder with an answer feature, attention and copying."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.methods.qa.crops import Crop, contains_answer
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.layers import MASKED, TokenEmbedding, drop, rngs
from rlnlg.methods.qa.lexicon import Words
from rlnlg.methods.qa.matching import sentence_numbers
from rlnlg.nn.copying import extended_ids, mix
from rlnlg.nn.protocol import Tree, shift_right
from rlnlg.nn.recurrent import Bidirectional, Recurrent

PAD_ID, BOS_ID, EOS_ID, UNKNOWN_ID = range(4)
SPECIAL_SPELLINGS = ("<pad>", "<s>", "</s>", "<unk>")


class Source(NamedTuple):
    """A part of a paragraph with its answer marked."""

    words: Words
    vectors: Float[Array, "batch tokens frozen"]
    ids: Int[Array, "batch tokens"]  # what copying each token would emit
    in_answer: Array


class Memory(NamedTuple):
    states: Float[Array, "batch tokens size"]
    ids: Int[Array, "batch tokens"]


class Features(NamedTuple):
    """All that the mixture needs for one token."""

    output: Array
    attention: Array
    source_ids: Array


@dataclass(frozen=True)
class Generator:
    """Meets the `Model` protocol. Its logits are log-probabilities over vocabulary and source."""

    vocabulary_size: int
    embedding_size: int
    size: int  # of the decoder, and of the encoder's directions together
    dropout: float
    bidirectional: bool = True

    pad_id = PAD_ID
    bos_id = BOS_ID
    eos_id = EOS_ID
    unk_id = UNKNOWN_ID

    def init(self, key: PRNGKeyArray, source: Source) -> Tree:
        return _Network(self).init(key, source, source.ids)

    def encode(self, params: Tree, source: Source) -> tuple[Memory, Array]:
        return self._apply(params, "encode", source)

    def step(self, params: Tree, memory: Memory, carry: Array, token: Array) -> tuple[Array, Array]:
        return self._apply(params, "step", memory, carry, token)

    def unroll(
        self, params: Tree, source: Source, target: Array, key: PRNGKeyArray | None = None
    ) -> Features:
        return self._apply(params, "unroll", source, target, rngs=rngs(key))

    def project(self, params: Tree, features: Features) -> Array:
        return self._apply(params, "project", features)

    def source(self, knowledge: Knowledge, vocabulary: Words, crop: Crop) -> Source:
        """`vocabulary` describes the words that the generator can write without copying."""
        words, places = crop.words, jnp.arange(crop.words.id.shape[1])
        ids = extended_ids(words.form, words.form, vocabulary.form, UNKNOWN_ID)
        in_answer = (places >= crop.first[:, None]) & (places <= crop.last[:, None])
        return Source(
            words, knowledge.vectors_of(words), jnp.where(words.real, ids, PAD_ID), in_answer
        )

    def target(
        self, vocabulary: Words, source: Source, question: Words
    ) -> Int[Array, "batch length"]:
        """A question as the generator would write it, with its end token if there is room."""
        ids = extended_ids(question.form, source.words.form, vocabulary.form, UNKNOWN_ID)
        at_end = jnp.arange(ids.shape[1]) == question.real.sum(axis=1, keepdims=True)
        return jnp.where(question.real, ids, jnp.where(at_end, EOS_ID, PAD_ID))

    def words(self, vocabulary: Words, source: Source, tokens: Int[Array, "batch length"]) -> Words:
        """A generated question as the reader reads it. The end token becomes padding."""
        tokens = jnp.where(tokens == EOS_ID, PAD_ID, tokens)
        size, rows = len(vocabulary.id), jnp.arange(len(tokens))[:, None]

        def pick(written: Array, copied: Array) -> Array:
            is_copy = (tokens >= size).reshape(tokens.shape + (1,) * (written.ndim - 1))
            copies = jnp.asarray(copied)[rows, jnp.maximum(tokens - size, 0)]
            return jnp.where(is_copy, copies, jnp.asarray(written)[jnp.minimum(tokens, size - 1)])

        return jax.tree.map(pick, vocabulary, source.words)

    def contains_answer(self, crop: Crop, question: Words) -> Bool[Array, " batch"]:
        return contains_answer(crop, question)

    def _apply(self, params: Tree, method: str, *arguments: Any, **options: Any) -> Any:
        return _Network(self).apply(params, *arguments, method=method, **options)


class _Network(nn.Module):
    model: Generator

    def setup(self) -> None:
        model, size = self.model, self.model.size
        self.source_embedding = TokenEmbedding(model.embedding_size, model.dropout)
        self.encoder = (
            Bidirectional(size // 2, "gru") if model.bidirectional else Recurrent(size, "gru")
        )
        self.bridge = nn.Dense(size)
        self.target_embedding = nn.Embed(model.vocabulary_size, model.embedding_size)
        self.decoder = Recurrent(size, "gru")
        self.query = nn.Dense(size, use_bias=False)
        self.combine = nn.Dense(size)
        self.logits = nn.Dense(model.vocabulary_size)
        self.gate = nn.Dense(1)

    def __call__(self, source: Source, target: Array) -> Array:
        return self.project(self.unroll(source, target))

    def encode(self, source: Source) -> tuple[Memory, Array]:
        sentences = sentence_numbers(source.words)
        in_sentence = sentences == (sentences * source.in_answer).max(axis=1, keepdims=True)
        tokens = self._drop(self.source_embedding(source.words, source.vectors))
        marks = 3.0 * jnp.stack([source.in_answer, in_sentence], axis=-1)
        states, _ = self.encoder(jnp.concatenate([tokens, marks], axis=-1), source.words.real)
        states = self._drop(states)
        answer = _average(states, source.in_answer[:, None])[:, 0]
        return Memory(states, source.ids), jnp.tanh(self.bridge(answer))

    def step(self, memory: Memory, carry: Array, token: Array) -> tuple[Array, Array]:
        (carry,) = self.decoder.step((carry,), self._read(memory, token[:, None])[:, 0])
        return self.project(self._attend(memory, carry[:, None]))[:, 0], carry

    def unroll(self, source: Source, target: Array) -> Features:
        memory, carry = self.encode(source)
        inputs = self._drop(self._read(memory, shift_right(target, BOS_ID)))
        states, _ = self.decoder(inputs, jnp.ones(target.shape, bool), (carry,))
        return self._attend(memory, states)

    def project(self, features: Features) -> Array:
        writable = jnp.arange(self.model.vocabulary_size) >= EOS_ID
        logits = jnp.where(writable, self.logits(features.output), MASKED)
        gate, source_ids = self.gate(features.output)[..., 0], features.source_ids
        return mix(gate, logits, features.attention, source_ids, source_ids != PAD_ID)

    def _read(self, memory: Memory, tokens: Array) -> Array:
        """A copied word comes back as unknown, with the encoder's states where it stands."""
        known = jnp.where(tokens < self.model.vocabulary_size, tokens, UNKNOWN_ID)
        embedded = self.target_embedding(known) * self.model.embedding_size**0.5 / 2
        places = (tokens[:, :, None] == memory.ids[:, None]) & (memory.ids != PAD_ID)[:, None]
        return jnp.concatenate([embedded, _average(memory.states, places)], axis=-1)

    def _attend(self, memory: Memory, states: Array) -> Features:
        scores = jnp.einsum("btd,bsd->bts", self.query(states), memory.states) / 4
        scores = jnp.where((memory.ids != PAD_ID)[:, None], scores, MASKED)
        seen = jnp.concatenate([states, jax.nn.softmax(scores) @ memory.states], axis=-1)
        output = self._drop(jnp.tanh(self.combine(seen)))
        return Features(output, scores, jnp.broadcast_to(memory.ids[:, None], scores.shape))

    def _drop(self, values: Array) -> Array:
        return drop(self, values, self.model.dropout)


def _average(states: Array, places: Array) -> Array:
    return places / jnp.maximum(places.sum(axis=-1, keepdims=True), 1) @ states
