"""Answering from many passages: BM25 picks a few, and the reader reads those."""

from collections.abc import Sequence
from typing import NamedTuple

import bm25s
import numpy as np

from rlnlg.errors import UserError
from rlnlg.methods.qa.lexicon import stem_of
from rlnlg.methods.qa.model import Models
from rlnlg.methods.qa.predict import TrainedReader
from rlnlg.text.documents import Passage
from rlnlg.text.offsets import cut_into_words

LEAST_CONFIDENCE = 0.1

_PASSAGES_READ = 8
_RETRIEVAL_WEIGHT = 1.0  # of a passage's BM25 score, beside the reader's score of a span
_LEAST_COVERAGE = 0.3


class Answer(NamedTuple):
    answer: str
    confidence: float
    source: str
    title: str
    context: str
    answer_start: int


class Library:
    def __init__(self, models: Models, reader: TrainedReader, passages: Sequence[Passage]) -> None:
        self._models, self._reader = models, reader
        self._passages = list({x.text: x for x in reversed(passages)}.values())[::-1]
        texts = cut_into_words(f"{x.title} {x.text}" for x in self._passages)
        if not len(texts.tokens):
            raise UserError("The documents hold no text.")
        self._terms: dict[str, int] = {}
        terms = np.array(
            [self._terms.setdefault(stem_of(x), len(self._terms)) for x in texts.spellings]
        )
        self._held = np.split(terms[texts.tokens], texts.bounds[1:-1])
        self._index = bm25s.BM25()
        self._index.index(
            ([x.tolist() for x in self._held], dict(self._terms)), show_progress=False
        )

    def answer(self, question: str, least_confidence: float = LEAST_CONFIDENCE) -> Answer | None:
        """None if no passage has enough of the question's words, or if the reader is unsure."""
        found, coverage = self.best(question)
        sure = found and found.confidence >= least_confidence and coverage >= _LEAST_COVERAGE
        return found if sure else None

    def best(self, question: str) -> tuple[Answer | None, float]:
        """The likeliest answer, and the share of the question's words that its passage holds."""
        asked = cut_into_words([question])
        words = [word for word in asked.words(0) if word[0].isalnum()]
        terms = np.array([self._terms.get(stem_of(word), -1) for word in words], int)
        if not (terms >= 0).any():
            return None, 0.0
        relevance = self._index.get_scores(np.unique(terms[terms >= 0]).tolist())
        rows = np.argsort(-relevance, kind="stable")[:_PASSAGES_READ]
        paragraphs = self._models.corpus(cut_into_words(self._passages[row].text for row in rows))
        questions = self._models.corpus(cut_into_words([question] * len(rows)))
        readings = self._reader.read(paragraphs, questions, np.arange(len(rows)))

        prior = _RETRIEVAL_WEIGHT * relevance[rows]
        best = int(np.argmax(readings.score + prior))
        total = np.logaddexp.reduce(readings.log_total + prior)
        confidence = round(float(np.exp(readings.score[best] + prior[best] - total)), 3)
        place = paragraphs.texts.characters(*map(int, readings.spans.take(best)))
        source, title, context, _ = self._passages[rows[best]]
        answer = Answer(context[place], confidence, source, title, context, place.start)
        weights = np.asarray(self._reader.knowledge.rarity)[
            self._models.lexicon.describe(words).id[:-1]
        ]
        return answer, float(
            weights @ np.isin(terms, self._held[rows[best]]) / max(weights.sum(), 1e-6)
        )
