"""The BLEU that results report: sacrebleu's, on text."""

import itertools
import logging
from collections.abc import Sequence
from functools import cache

from sacrebleu.metrics import BLEU

from rlnlg.text.words import is_unspaced, units

References = Sequence[Sequence[str]]  # For each output, one or more.

_LOG = logging.getLogger(__name__)


def corpus_bleu(outputs: Sequence[str], references: References) -> float:
    """Corpus BLEU from 0 to 100, with sacrebleu's defaults. Unspaced scripts count characters."""
    metric = BLEU(force=True)
    streams = list(itertools.zip_longest(*(map(_spaced, texts) for texts in references)))
    result = metric.corpus_score([_spaced(output) for output in outputs], streams)
    _announce("bleu", str(metric.get_signature()))
    return result.score


def sentence_bleus(outputs: Sequence[str], references: References) -> list[float]:
    """Each output's add-one smoothed BLEU, from 0 to 1, on words as the spaces divide them."""
    metric = BLEU(tokenize="none", smooth_method="add-k", smooth_value=1, effective_order=True)
    scores = [
        min(metric.sentence_score(_spaced(output), [*map(_spaced, texts)]).score / 100, 1.0)
        for output, texts in zip(outputs, references, strict=True)
    ]
    _announce("sentence_bleu", str(metric.get_signature()))
    return scores


def _spaced(text: str) -> str:
    return " ".join(units(text)) if is_unspaced(text) else text


@cache
def _announce(name: str, signature: str) -> None:
    _LOG.info("%s is sacrebleu's %s", name, signature)
