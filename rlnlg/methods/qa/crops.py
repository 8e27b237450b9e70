"""Texts to arrays of one width: crops around answers for training, windows for prediction."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from rlnlg.errors import UserError
from rlnlg.methods.qa.lexicon import LETTERS_PER_WORD, Lexicon, Words
from rlnlg.text.batching import NO_ROW, round_width
from rlnlg.text.offsets import Texts
from rlnlg.text.tokenizer import Tokenizer

CONTEXT_REACH = 5  # the paper's W

_FEW_WINDOWS = 8
_MANY_WINDOWS = 64


class Spans(NamedTuple):
    """Answers, as the text that holds each and its first and last token there."""

    text: Int[np.ndarray, " answers"]
    first: Int[np.ndarray, " answers"]
    last: Int[np.ndarray, " answers"]

    @classmethod
    def of(cls, answers: Iterable[tuple[int, int, int]]) -> Spans:
        return cls(*np.array(list(answers), np.int32).reshape(-1, 3).T)

    def take(self, rows: Any) -> Spans:
        return Spans(*(field[rows] for field in self))


class Crop(NamedTuple):
    """Parts of paragraphs, with each one's answer counted from the part's own start."""

    words: Words
    first: Any
    last: Any


def contains_answer(crop: Crop, question: Words) -> Bool[Array, " batch"]:
    """Whether a question holds all its answer's tokens, in order and side by side."""
    places, length = jnp.arange(question.form.shape[1]), crop.last - crop.first + 1
    answer = jnp.take_along_axis(crop.words.form, crop.first[:, None] + places, 1, mode="clip")
    shifted = jnp.pad(question.form, ((0, 0), (0, len(places))))[:, places[:, None] + places]
    agrees = (shifted == answer[:, None]) | (places >= length[:, None, None])
    return agrees.all(axis=2).any(axis=1) & (length <= len(places))


class Corpus:
    """Texts as the models read them. A `pretrained` tokenizer spells words in its pieces."""

    def __init__(self, texts: Texts, lexicon: Lexicon, pretrained: Tokenizer | None = None):
        self.texts = texts
        self.lengths = texts.lengths
        self._table = lexicon.describe(texts.spellings)
        self._tokens = np.append(texts.tokens, [-1])
        if pretrained:  # A word has other pieces when no space comes before it, so two entries.
            pieces = pretrained.word_pieces(texts.spellings, LETTERS_PER_WORD)
            letters = np.pad(pieces.reshape(-1, LETTERS_PER_WORD), ((0, 2), (0, 0)))
            self._table = self._table.take(np.arange(len(letters)) // 2)._replace(letters=letters)
            self._tokens = np.append(2 * texts.tokens + texts.follows_no_space, [-1])

    def at(self, rows: np.ndarray, places: Int[np.ndarray, "rows width"]) -> Words:
        """The tokens at some places of some texts. Places outside a text give padding."""
        inside = (rows != NO_ROW)[:, None] & (places >= 0) & (places < self.lengths[rows, None])
        index = np.where(inside, self.texts.bounds[rows, None] + places, -1)
        return self._table.take(self._tokens[index])

    def window(self, rows: np.ndarray, width: int, starts: np.ndarray | int = 0) -> Words:
        return self.at(rows, np.reshape(starts, (-1, 1)) + np.arange(width))

    def starts_around(
        self, spans: Spans, width: int, random: np.random.Generator | None = None
    ) -> Int[np.ndarray, " answers"]:
        """Where crops that hold the answers begin: centred on them, or anywhere at random."""
        spare = np.maximum(width - (spans.last - spans.first + 1), 0)
        share = 0.5 if random is None else random.uniform(0.15, 0.85, len(spare))
        starts = spans.first - (spare * share).astype(int)
        return np.clip(starts, 0, np.maximum(self.lengths[spans.text] - width, 0))

    def crop(self, spans: Spans, width: int, random: np.random.Generator | None = None) -> Crop:
        starts = self.starts_around(spans, width, random)
        last = np.minimum(spans.last - starts, width - 1)
        return Crop(self.window(spans.text, width, starts), spans.first - starts, last)

    def context_questions(self, spans: Spans, width: int) -> Words:
        """The Context baseline's questions: the tokens before and after each answer."""
        before = np.minimum(spans.first, CONTEXT_REACH)[:, None]
        index = np.arange(width)
        places = np.where(index < before, spans.first[:, None], spans.last[:, None] + 1)
        places = np.where(index < before + CONTEXT_REACH, places + index - before, -1)
        return self.at(spans.text, places)


class Windows(NamedTuple):
    """A batch of windows. `rows` index the lengths that were windowed; filler is `NO_ROW`."""

    rows: Int[np.ndarray, " batch"]
    starts: Int[np.ndarray, " batch"]
    width: int


def slide(
    lengths: np.ndarray, width: int, stride: int, least_widths: np.ndarray | int = 0
) -> Iterator[Windows]:
    """Windows that cover every token of every text, in batches of few different shapes."""
    if not 0 < stride <= width:
        raise UserError(f"The stride, {stride}, must be from 1 to the window's width, {width}.")
    counts = (lengths > 0) * (1 + -(-np.maximum(lengths - width, 0) // stride))
    rows = np.repeat(np.arange(len(lengths)), counts)
    numbers = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    starts = np.minimum(numbers * stride, np.maximum(lengths[rows] - width, 0))
    needs = np.maximum(lengths, least_widths)[rows]
    # A scan takes an accelerator as long for many rows as for few, and each shape compiles slowly.
    many, narrowest = (_MANY_WINDOWS, 128) if jax.default_backend() == "cpu" else (512, width)
    size = _FEW_WINDOWS if len(rows) <= _MANY_WINDOWS else many
    order = np.argsort(-needs, kind="stable")
    for batch in np.split(order, range(size, len(order), size)) if len(order) else ():
        filler = (0, size - len(batch))
        yield Windows(
            np.pad(rows[batch], filler, constant_values=NO_ROW),
            np.pad(starts[batch], filler),
            min(width, round_width(int(needs[batch[0]]), narrowest)),
        )
