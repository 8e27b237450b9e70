"""Labels split by article, and unlabelled text that shares nothing with the held-out parts."""

import logging
import random
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.qa.crops import Spans
from rlnlg.methods.qa.demo import demo_labels, demo_passages
from rlnlg.text.documents import Passage, read_passages, sentences
from rlnlg.text.files import report_skipped
from rlnlg.text.labels import Label, read_labels
from rlnlg.text.offsets import Texts, cut_into_words
from rlnlg.text.splits import load_splits
from rlnlg.text.vectors import read_vectors
from rlnlg.text.words import tidy

_LOG = logging.getLogger(__name__)
_FEWEST_ARTICLES = 10  # with fewer titles than this, the parts are split by paragraph
_SHARED_SENTENCE = 60  # bytes; a shorter sentence can be in two texts by chance


class Part(NamedTuple):
    """Labels cut into words. Question `i` is about the paragraph `rows[i]`."""

    labels: list[Label]
    paragraphs: Texts
    questions: Texts
    rows: np.ndarray

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Part:
        contexts: dict[str, int] = {}
        rows = np.array([contexts.setdefault(x.context, len(contexts)) for x in labels], int)
        questions = cut_into_words(label.question for label in labels)
        return cls(list(labels), cut_into_words(contexts), questions, rows)

    def located(self) -> tuple[np.ndarray, Spans]:
        """The questions whose answers have a place in their paragraphs, and those places."""
        places = {
            index: (row, *self.paragraphs.covering(row, x.start, x.start + len(x.answers[0])))
            for index, (x, row) in enumerate(zip(self.labels, self.rows, strict=True))
            if x.start is not None
        }
        return np.array(list(places), int), Spans.of(places.values())


class Data:
    """Unlabelled text and word vectors are read on first use, since testing needs neither."""

    def __init__(self, config: ConfigDict) -> None:
        self._config, self._encoding = config, config.data.encoding or None
        train, validation, test = load_splits(
            config, read=self._read, demo=demo_labels, key=_article
        )
        validation = _without_contexts_of(test, validation, "validation")
        self._all_training = _without_contexts_of(test + validation, train, "training")
        count = max(1, round(config.label_rate * (len(train) + len(validation))))
        self.train = Part.of(labelled_subset(self._all_training, count, config.seed))
        self.validation, self.test = Part.of(validation), Part.of(test)
        if not config.data.only_test:
            for name, part in {"training": self.train, "validation": self.validation}.items():
                if all(label.start is None for label in part.labels):
                    raise UserError(f"No {name} question has an answer that is in its context.")
            sizes = len(self.train.labels), len(validation), len(test)
            _LOG.info("Questions: %d to train on, %d to validate and %d to test", *sizes)

    @cached_property
    def unlabelled(self) -> Texts:
        """`--unlabelled`, or else the paragraphs of the training part."""
        inputs = self._config.inputs
        if inputs.unlabelled:
            passages = list(read_passages(Path(inputs.unlabelled), self._encoding))
        elif inputs.data:
            return cut_into_words(dict.fromkeys(label.context for label in self._all_training))
        else:
            passages = demo_passages()
        kept = apart_from(self.validation.labels + self.test.labels, passages)
        report_skipped(len(passages) - len(kept), "unlabelled passages from held-out articles")
        if not kept:
            raise UserError(f"{inputs.unlabelled} holds no text outside the held-out articles.")
        return cut_into_words(dict.fromkeys(passage.text for passage in kept))

    @cached_property
    def vectors(self) -> Mapping[str, np.ndarray]:
        path = self._config.inputs.vectors
        return read_vectors(Path(path), self._encoding) if path else {}

    def _read(self, paths: list[Path]) -> list[Label]:
        labels = [label for path in paths for label in read_labels(path, self._encoding)]
        if len({label.title for label in labels}) < _FEWEST_ARTICLES:
            return [label._replace(title="") for label in labels]
        return labels


def load(config: ConfigDict) -> Data:
    if not 0 < config.label_rate <= 1:
        raise UserError(f"label_rate must be above 0 and at most 1, not {config.label_rate}.")
    return Data(config)


def labelled_subset(labels: list[Label], count: int, seed: int) -> list[Label]:
    """The start of one seeded shuffle, so that a lower rate's labels are among a higher one's."""
    usable = [label for label in labels if label.start is not None]
    random.Random(seed).shuffle(usable)
    return usable[:count]


def apart_from(held_out: list[Label], passages: list[Passage]) -> list[Passage]:
    """The passages that have neither the title of a held-out article nor one of its sentences."""
    titles = {_title(label.title) for label in held_out} - {""}
    seen = {mark for context in {label.context for label in held_out} for mark in _marks(context)}
    return [
        x for x in passages if _title(x.title) not in titles and seen.isdisjoint(_marks(x.text))
    ]


def _marks(text: str) -> set[str]:
    long = (x for x in sentences(text) if len(x.encode(errors="replace")) >= _SHARED_SENTENCE)
    return {tidy(text), *map(tidy, long)}


def _title(title: str) -> str:
    """SQuAD writes titles as in Wikipedia's addresses."""
    return tidy(unquote(title).replace("_", " ")).casefold()


def _article(label: Label) -> str:
    return _title(label.title) or tidy(label.context)


def _without_contexts_of(held_out: list[Label], labels: list[Label], part: str) -> list[Label]:
    """A paragraph can stand under two titles, or under none in one file."""
    contexts = set(map(tidy, {label.context for label in held_out}))
    repeated = {text for text in {label.context for label in labels} if tidy(text) in contexts}
    kept = [label for label in labels if label.context not in repeated]
    report_skipped(len(labels) - len(kept), f"{part} questions on held-out paragraphs")
    return kept
