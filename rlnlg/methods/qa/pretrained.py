"""A pretrained T5 as the reader and as the generator.

The rest of the method goes on counting in words. Each word's `letters` hold its T5 pieces, and
these models lay those end to end on the device.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Int

from rlnlg.methods.qa.crops import Crop, contains_answer
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.layers import SpanScorer, SpanScores
from rlnlg.methods.qa.lexicon import LETTERS_PER_WORD, PAD, UNKNOWN, Words
from rlnlg.methods.qa.reader import Reader
from rlnlg.nn.protocol import Tree
from rlnlg.nn.t5 import T5

# Worded like tasks that T5 and Flan-T5 were trained on. Each part comes before one of two texts.
READING_PROMPT = ("question:", "context:")
ASKING_PROMPT = ("Write a question about the text. The answer is:", "Text:")

_PIECES_A_WORD = 1.5  # The room that a text is given. English needs about 1.25.

Pieces = Int[Array, "batch words pieces"]
Tokens = Int[Array, "batch length"]
Prompt = tuple[tuple[int, ...], ...]


class Layout(NamedTuple):
    tokens: Tokens
    first: Int[Array, "batch words"]  # Where each word's pieces begin,
    last: Int[Array, "batch words"]  # and end.


def lay_out(pieces: Pieces, width: int) -> Layout:
    """Words' pieces end to end. To fit, long words lose their ends, but no word goes."""
    counts, places = (pieces != PAD).sum(axis=-1), jnp.arange(pieces.shape[-1])
    fits = jnp.minimum(counts[..., None], places + 1).sum(axis=1) <= width
    counts = jnp.minimum(counts, fits.sum(axis=1, keepdims=True))
    first = jnp.cumsum(counts, axis=1) - counts
    targets = jnp.where(places < counts[..., None], first[..., None] + places, width)
    rows = jnp.arange(len(pieces))[:, None, None]
    tokens = jnp.zeros((len(pieces), width), jnp.int32).at[rows, targets].set(pieces, mode="drop")
    return Layout(tokens, first, first + counts - 1)


class PretrainedReader(Reader):
    """T5's encoder over the question, the domain tag and the paragraph, with span scores on top."""

    t5: T5
    prompt: Prompt

    @nn.compact
    def __call__(
        self, knowledge: Knowledge, paragraph: Words, question: Words, tag: ArrayLike
    ) -> SpanScores:
        batch, width = paragraph.id.shape
        # The embedding table ends in rows that no piece uses.
        tag = jnp.where(tag == PAD, PAD, self.t5.vocabulary_size - jnp.asarray(tag))
        asked = jnp.concatenate([question.letters, _one_each(tag.reshape(-1, 1), batch)], axis=1)
        layout = _prompted(self.t5, self.prompt, [asked, paragraph.letters])
        weights = self.param("t5", lambda key: encoder_weights(self.t5.init(key)))
        key = self.make_rng("dropout") if self.has_rng("dropout") else None
        states = self.t5.read(weights, layout.tokens, key)
        first, last = (
            jnp.take_along_axis(states, places[:, -width - 1 : -1, None], axis=1, mode="clip")
            for places in (layout.first, layout.last)
        )
        words = nn.LayerNorm(name="norm")(first + last)
        scorer = SpanScorer(self.longest_answer, name="spans")
        return scorer(words, jnp.ones((batch, 1)), paragraph.real)


def encoder_weights(weights: Tree) -> Tree:
    return {name: weights[name] for name in ("embedding", "encoder") if name in weights}


@dataclass(frozen=True, kw_only=True)
class PretrainedGenerator(T5):
    """Has the same methods as the GRU `Generator`, but writes pieces and needs no vocabulary."""

    prompt: Prompt
    unk_id: int

    def source(self, knowledge: Knowledge, vocabulary: Words, crop: Crop) -> Tokens:
        return _prompted(self, self.prompt, [_answer(crop), crop.words.letters]).tokens

    def target(self, vocabulary: Words, source: Tokens, question: Words) -> Tokens:
        batch, width = question.id.shape
        pieces = jnp.concatenate([question.letters, _one_each([[self.eos_id]], batch)], axis=1)
        return _joined(pieces)[:, :width]

    def words(self, vocabulary: Words, source: Tokens, tokens: Tokens) -> Words:
        return _as_words(jnp.where(tokens == self.eos_id, PAD, tokens))

    def contains_answer(self, crop: Crop, question: Words) -> Bool[Array, " batch"]:
        answer = _as_words(_joined(_answer(crop)))
        last = answer.real.sum(axis=1) - 1
        return contains_answer(Crop(answer, jnp.zeros_like(last), last), question)


def _prompted(model: T5, prompt: Prompt, texts: Sequence[Pieces]) -> Layout:
    batch, parts = len(texts[0]), []
    for label, text in zip(prompt, texts, strict=True):
        parts += [_one_each([label], batch), text]
    pieces = jnp.concatenate([*parts, _one_each([[model.eos_id]], batch)], axis=1)
    return lay_out(pieces, int(_PIECES_A_WORD * pieces.shape[1]))


def _answer(crop: Crop, longest: int = 16) -> Pieces:
    places = crop.first[:, None] + jnp.arange(longest)
    pieces = jnp.take_along_axis(crop.words.letters, places[..., None], axis=1, mode="clip")
    return jnp.where((places <= crop.last[:, None])[..., None], pieces, PAD)


def _joined(pieces: Pieces) -> Tokens:
    return lay_out(pieces, pieces.shape[1] * pieces.shape[2]).tokens


def _one_each(tokens: Tree, batch: int) -> Pieces:
    """Each token as a word of one piece."""
    tokens = jnp.asarray(tokens, jnp.int32)
    tokens = jnp.broadcast_to(tokens, (batch, tokens.shape[1]))
    return jnp.pad(tokens[..., None], ((0, 0), (0, 0), (0, LETTERS_PER_WORD - 1)))


def _as_words(tokens: Tokens) -> Words:
    ids, blank = jnp.where(tokens == PAD, PAD, UNKNOWN), jnp.zeros_like(tokens)
    return Words(ids, tokens, tokens, blank, blank, _one_each(tokens, len(tokens)))
