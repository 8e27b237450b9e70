import pytest
import sacrebleu

from rlnlg.metrics.chrf import corpus_chrf, sentence_chrfs
from rlnlg.metrics.reported import bleu_gain, corpus_bleu

REFERENCES = [[f"the {n} dogs ran to the park at noon"] for n in range(40)]
PERFECT = [texts[0] for texts in REFERENCES]


def test_chrf_takes_the_best_reference():
    assert sentence_chrfs(["a cat", "xyz"], [["a dog", "a cat"], ["a dog"]]) == [1.0, 0.0]


def test_corpus_chrf_allows_uneven_references():
    expected = sacrebleu.corpus_chrf(["a cat", "a hat"], [["a cot", "a bat"]]).score
    assert corpus_chrf(["a cat", "a hat"], [["zzz", "a cot"], ["a bat"]]) == pytest.approx(expected)


def test_a_steady_lead_has_an_interval_above_zero():
    worse = [text.replace("park", "shop") for text in PERFECT[:20]] + PERFECT[20:]
    gain = bleu_gain(PERFECT, worse, REFERENCES, resamples=200)
    assert gain.points == pytest.approx(100 - corpus_bleu(worse, REFERENCES))
    assert 0 < gain.low < gain.points < gain.high


def test_a_lead_on_one_example_may_be_chance():
    gain = bleu_gain(PERFECT, ["no", *PERFECT[1:]], REFERENCES, resamples=200)
    assert gain.low == 0 < gain.points


def test_the_bootstrap_is_paired():
    uneven = ["no"] * 20 + PERFECT[20:]
    assert bleu_gain(uneven, uneven, REFERENCES, resamples=50) == (0, 0, 0)
