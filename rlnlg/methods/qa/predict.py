"""Reading paragraphs of any length, a window at a time."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float

from rlnlg.methods.qa.crops import Corpus, Spans, slide
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.lexicon import Words
from rlnlg.methods.qa.reader import Reader
from rlnlg.nn.protocol import Tree

_WINDOW_PER_QUESTION_TOKEN = 4  # ties the two widths together, which keeps shapes few
_LEAST_QUESTION_WIDTH = 32


class Readings(NamedTuple):
    """The best span for each pair of a paragraph and a question. An empty paragraph has none."""

    spans: Spans
    score: Float[np.ndarray, " pairs"]
    log_total: Float[np.ndarray, " pairs"]  # of all spans in the window that holds the best

    @property
    def confidence(self) -> Float[np.ndarray, " pairs"]:
        return np.exp(self.score - self.log_total)

    def quote(self, paragraphs: Corpus) -> list[str]:
        return [
            paragraphs.texts.quote(text, first, last) if np.isfinite(score) else ""
            for text, first, last, score in zip(*self.spans, self.score, strict=True)
        ]


class TrainedReader(NamedTuple):
    reader: Reader
    params: Tree
    knowledge: Knowledge
    tag: int
    window: int
    stride: int

    def read(self, paragraphs: Corpus, questions: Corpus, rows: np.ndarray) -> Readings:
        """Asks question `i` of the paragraph `rows[i]`."""
        first, last = np.zeros((2, len(rows)), int)
        best, log_total = np.full((2, len(rows)), -np.inf)
        needs = questions.lengths * _WINDOW_PER_QUESTION_TOKEN
        for pairs, starts, width in slide(
            paragraphs.lengths[rows], self.window, self.stride, needs
        ):
            paragraph = paragraphs.window(rows[pairs], width, starts)
            question_width = max(width // _WINDOW_PER_QUESTION_TOKEN, _LEAST_QUESTION_WIDTH)
            inputs = self.knowledge, paragraph, questions.window(pairs, question_width), self.tag
            found = jax.device_get(_best_spans(self.reader, self.params, *inputs))
            for pair, start, (i, j, score, total) in zip(
                pairs, starts, zip(*found, strict=True), strict=True
            ):
                if pair >= 0 and score > best[pair]:
                    first[pair], last[pair] = start + i, start + j
                    best[pair], log_total[pair] = score, total
        return Readings(Spans(rows, first, last), best, log_total)


@jax.jit(static_argnames="reader")
def _best_spans(
    reader: Reader, params: Tree, knowledge: Knowledge, paragraph: Words, question: Words, tag: int
) -> tuple[Array, ...]:
    spans = reader.spans(params, knowledge, paragraph, question, tag)
    return *spans.best(), spans.scores.max(axis=(1, 2)), spans.log_total
