"""Exact match and F1 of answers, as SQuAD 1.1 defines them (Rajpurkar et al., 2016)."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from jaxtyping import Float

from rlnlg.text.words import UNSPACED_CHARACTER, units

_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_UNSPACED_SHARE = 0.2  # of all answers' characters; Chinese ones hold many digits and Latin names


def answer_scores(
    predictions: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, Float[np.ndarray, " questions"]]:
    """Each question's `f1` and `exact_match` against its best reference, from 0 to 100.

    If the references are in a script without spaces, F1 counts characters and ignores that
    script's punctuation too. The choice is made once for the whole set, so an English set that
    quotes a few Chinese words is scored exactly as SQuAD's own script scores it.

    >>> answer_scores(["glass door"], [["the door"]])["f1"].round(2).tolist()
    [66.67]
    """
    everything = "".join(answer for answers in references for answer in answers)
    unspaced = len(regex.findall(UNSPACED_CHARACTER, everything))
    by_character = unspaced > _UNSPACED_SHARE * len(everything)
    f1, exact = [], []
    for prediction, answers in zip(predictions, references, strict=True):
        predicted = _normalise(prediction, by_character)
        expected = [_normalise(answer, by_character) for answer in answers]
        f1.append(max(_f1(predicted, tokens) for tokens in expected))
        exact.append(predicted in expected)
    return {"f1": 100 * np.array(f1), "exact_match": 100.0 * np.array(exact)}


def _normalise(text: str, by_character: bool) -> list[str]:
    text = _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION))
    return units(regex.sub(r"\p{P}", "", text)) if by_character else text.split()


def _f1(predicted: list[str], expected: list[str]) -> float:
    shared = (Counter(predicted) & Counter(expected)).total()
    return 2 * shared / (len(predicted) + len(expected)) if shared else 0.0
