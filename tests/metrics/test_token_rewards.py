import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnlg.metrics.repetition import repetition
from rlnlg.metrics.rouge import rouge_l

END = 2
texts = st.lists(st.integers(3, 6), max_size=9)
jitted_rouge = jax.jit(lambda hypothesis, references: rouge_l(hypothesis, references, eos_id=END))
jitted_repetition = jax.jit(lambda tokens, n: repetition(tokens, n=n, eos_id=END), static_argnums=1)


def padded(text):
    """What follows the end token must not count."""
    return np.array([*text, END, *[3] * (10 - len(text))])


def longest_common(a, b):
    if not a or not b:
        return 0
    if a[0] == b[0]:
        return 1 + longest_common(a[1:], b[1:])
    return max(longest_common(a[1:], b), longest_common(a, b[1:]))


@given(texts, texts, texts)
def test_rouge_l_is_the_best_f1_of_the_longest_common_subsequence(text, first, second):
    expected = max(2 * longest_common(text, r) / max(len(text + r), 1) for r in (first, second))
    references = np.stack([padded(first), padded(second)])
    assert jitted_rouge(padded(text), references) == pytest.approx(expected)


@given(texts, st.sampled_from([1, 3]))
def test_repetition_is_the_share_of_ngrams_seen_before(text, n):
    grams = [tuple(text[start : start + n]) for start in range(len(text) - n + 1)]
    expected = (len(grams) - len(set(grams))) / max(len(grams), 1)
    assert jitted_repetition(padded(text), n) == pytest.approx(expected)
