import jax
import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from rlnlg.metrics.bleu import sentence_bleu
from rlnlg.metrics.reported import corpus_bleu, sentence_bleus

SACREBLEU = BLEU(tokenize="none", smooth_method="add-k", smooth_value=1, effective_order=True)


@pytest.mark.parametrize(("length", "wrong", "expected"), [(11, 5, 0.7334), (30, 15, 0.9125)])
def test_one_wrong_word(length, wrong, expected):
    reference = np.arange(1, length + 1)
    hypotheses = np.stack([np.where(np.arange(length) == wrong, 99, reference), reference])
    scores = jax.jit(sentence_bleu)(hypotheses, np.stack([reference, reference]))
    assert scores.tolist() == pytest.approx([expected, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("width", "reference_width", "count"), [(32, 9, 1), (7, 32, 3), (70, 100, 2)]
)
def test_agrees_with_sacrebleu(width, reference_width, count):
    """Few kinds of token make repeats common, which is what clipping has to get right."""
    random = np.random.default_rng(width)

    def texts(shape, shortest):
        lengths = random.integers(shortest, shape[-1] + 1, (*shape[:-1], 1))
        return random.integers(1, 5, shape) * (np.arange(shape[-1]) < lengths)

    def spelled(ids):
        return " ".join(map(str, ids[ids > 0]))

    hypotheses, references = texts((200, width), 0), texts((200, count, reference_width), 1)
    expected = [
        SACREBLEU.sentence_score(spelled(hypothesis), [*map(spelled, several)]).score / 100
        for hypothesis, several in zip(hypotheses, references, strict=True)
    ]
    np.testing.assert_allclose(jax.jit(sentence_bleu)(hypotheses, references), expected, atol=1e-5)


def test_a_text_ends_at_its_end_token():
    assert sentence_bleu(np.array([5, 6, 2, 9]), np.array([5, 6, 2]), eos_id=2) == 1


def test_reported_scores_count_characters_in_chinese():
    spaced = sentence_bleus(["a b c d"], [["a b c e"]])
    assert 0 < spaced[0] < 1
    assert sentence_bleus(["我喜欢茶"], [["我喜欢水"]]) == spaced
    assert corpus_bleu(["我很喜欢喝茶"], [["我很喜欢喝水"]]) == pytest.approx(75.98, abs=0.01)
