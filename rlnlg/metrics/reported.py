"""The BLEU that results report: sacrebleu's, on text."""

import itertools
import logging
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU

from rlnlg.text.words import is_unspaced, units

References = Sequence[Sequence[str]]  # For each output, one or more.

_LOG = logging.getLogger(__name__)


def corpus_bleu(outputs: Sequence[str], references: References) -> float:
    """Corpus BLEU from 0 to 100, with sacrebleu's defaults. Unspaced scripts count characters."""
    metric = BLEU(force=True)
    streams = list(itertools.zip_longest(*(map(_spaced, texts) for texts in references)))
    result = metric.corpus_score([_spaced(output) for output in outputs], streams)
    announce("bleu", str(metric.get_signature()))
    return result.score


def sentence_bleus(outputs: Sequence[str], references: References) -> list[float]:
    """Each output's add-one smoothed BLEU, from 0 to 1, on words as the spaces divide them."""
    metric = BLEU(tokenize="none", smooth_method="add-k", smooth_value=1, effective_order=True)
    scores = [
        min(metric.sentence_score(_spaced(output), [*map(_spaced, texts)]).score / 100, 1.0)
        for output, texts in zip(outputs, references, strict=True)
    ]
    announce("sentence_bleu", str(metric.get_signature()))
    return scores


class Gain(NamedTuple):
    """A difference in corpus BLEU, and its 95% interval."""

    points: float
    low: float
    high: float


def bleu_gain(
    outputs: Sequence[str], rivals: Sequence[str], references: References, resamples: int = 1000
) -> Gain:
    """How far `outputs` lead `rivals`, by a paired bootstrap over the examples (Koehn, 2004)."""
    counts = np.stack([_counts(texts, references) for texts in (outputs, rivals)], axis=1)

    def gain(rows: np.ndarray) -> float:
        ours, theirs = (
            BLEU.compute_bleu(total[:4], total[4:8], total[8], total[9], "exp").score
            for total in counts[rows].sum(axis=0).tolist()
        )
        return ours - theirs

    random, size = np.random.default_rng(0), len(outputs)
    gains = [gain(random.integers(size, size=size)) for _ in range(resamples)]
    return Gain(gain(np.arange(size)), *np.percentile(gains, [2.5, 97.5]).tolist())


def _counts(outputs: Sequence[str], references: References) -> list[list[int]]:
    """What each example adds to corpus BLEU's sums."""
    metric = BLEU(effective_order=True)
    scores = (
        metric.sentence_score(_spaced(output), [*map(_spaced, texts)])
        for output, texts in zip(outputs, references, strict=True)
    )
    return [[*score.counts, *score.totals, score.sys_len, score.ref_len] for score in scores]


def _spaced(text: str) -> str:
    return " ".join(units(text)) if is_unspaced(text) else text


@cache
def announce(name: str, signature: str) -> None:
    _LOG.info("%s is sacrebleu's %s", name, signature)
