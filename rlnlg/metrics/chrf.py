"""chrF (Popović, 2015), the F-score of character n-grams: sacrebleu's, on text."""

import itertools
from collections.abc import Sequence

from sacrebleu.metrics import CHRF

from rlnlg.metrics.reported import References, announce


def corpus_chrf(outputs: Sequence[str], references: References) -> float:
    """From 0 to 100."""
    metric = CHRF()
    result = metric.corpus_score(outputs, list(itertools.zip_longest(*references)))
    announce("chrf", str(metric.get_signature()))
    return result.score


def sentence_chrfs(outputs: Sequence[str], references: References) -> list[float]:
    """From 0 to 1, against the reference that suits each output best."""
    metric = CHRF()
    pairs = zip(outputs, references, strict=True)
    return [metric.sentence_score(output, texts).score / 100 for output, texts in pairs]
