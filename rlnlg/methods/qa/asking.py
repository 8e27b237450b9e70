"""Documents to question and answer pairs: pick answers, write questions, keep what checks out."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from rlnlg.decoding.beam import beam_search
from rlnlg.methods.qa.crops import Corpus, Crop, Spans
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.lexicon import Words, form_of
from rlnlg.methods.qa.model import AnyGenerator, Models
from rlnlg.methods.qa.picker import pick_answers
from rlnlg.methods.qa.predict import TrainedReader
from rlnlg.methods.qa.writing import spell
from rlnlg.nn.protocol import Tree
from rlnlg.text.documents import Passage
from rlnlg.text.offsets import cut_into_words

_PASSAGES_AT_ONCE = 64
_ANSWERS_AT_ONCE = 32
_BEAM = 4


class Pair(NamedTuple):
    id: str
    context: str
    question: str
    answer: str
    answer_start: int
    confidence: float  # the reader's probability of this answer to this question
    source: str
    title: str


class QuestionWriter(NamedTuple):
    models: Models
    reader: TrainedReader
    knowledge: Knowledge
    picker: Tree
    generator: Tree

    def pairs(self, passages: Iterable[Passage], per_passage: int) -> Iterator[Pair]:
        """No question comes twice, whatever its letter case and spacing."""
        seen = set()
        for chunk in itertools.batched(passages, _PASSAGES_AT_ONCE, strict=False):
            for pair in self._pairs_of(chunk, per_passage):
                if pair.id not in seen:
                    seen.add(pair.id)
                    yield pair

    def _pairs_of(self, passages: Sequence[Passage], count: int) -> Iterator[Pair]:
        models, rows = self.models, np.arange(len(passages))
        corpus = models.corpus(cut_into_words(passage.text for passage in passages))
        spans = pick_answers(models.picker, self.picker, self.knowledge, corpus, rows, count=count)
        if not len(spans.text):
            return
        questions = self._candidates(corpus, spans)
        repeated = spans.take(np.repeat(np.arange(len(spans.text)), _BEAM))
        readings = self.reader.read(corpus, models.corpus(cut_into_words(questions)), repeated.text)
        found, confidence = readings.quote(corpus), readings.confidence
        for number, (row, first, last) in enumerate(zip(*spans, strict=True)):
            place = corpus.texts.characters(row, first, last)
            source, title, context, _ = passages[row]
            answer = context[place]
            for index in range(number * _BEAM, (number + 1) * _BEAM):
                question = questions[index]
                if question and found[index] == answer and not _gives_away(question, answer):
                    sure = round(float(confidence[index]), 3)
                    yield Pair(
                        _id(question), context, question, answer, place.start, sure, source, title
                    )
                    break

    def _candidates(self, corpus: Corpus, spans: Spans) -> list[str]:
        """`_BEAM` questions for each answer, best first. One that never ended is left empty."""
        models, count, beams = self.models, len(spans.text), []
        settings, weights = (
            models.config.generation,
            (self.generator, self.knowledge, models.vocabulary),
        )
        for start in range(0, count, _ANSWERS_AT_ONCE):
            rows = np.minimum(np.arange(start, start + _ANSWERS_AT_ONCE), count - 1)
            crop = corpus.crop(spans.take(rows), settings.crop)
            beams.append(_search(models.generator, settings.max_length, *weights, crop))
        tokens = np.concatenate(beams)[:count].reshape(count * _BEAM, -1)
        tokens *= (tokens == models.generator.eos_id).any(axis=1, keepdims=True)
        questions = spell(models, corpus, spans.take(np.repeat(np.arange(count), _BEAM)), tokens)
        return [question[:1].upper() + question[1:] for question in questions]


@jax.jit(static_argnames=("generator", "max_length"))
def _search(
    generator: AnyGenerator,
    max_length: int,
    params: Tree,
    knowledge: Knowledge,
    vocabulary: Words,
    crop: Crop,
) -> Array:
    return beam_search(
        generator,
        params,
        generator.source(knowledge, vocabulary, crop),
        width=_BEAM,
        max_length=max_length,
        length_penalty=1.0,
        banned=(generator.unk_id,),
        no_repeat_ngram=3,
    ).tokens


def _gives_away(question: str, answer: str) -> bool:
    texts = cut_into_words([form_of(question), form_of(answer)])
    asked, answered = (f" {' '.join(texts.words(index))} " for index in range(2))
    return answered in asked


def _id(question: str) -> str:
    return hashlib.sha256("".join(form_of(question).split()).encode()).hexdigest()[:24]
