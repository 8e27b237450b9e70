import pytest

from rlnlg.metrics.squad import answer_scores


@pytest.mark.parametrize(
    ("prediction", "references", "exact_match", "f1"),
    [
        ("The Lift.", ["lift"], 100, 100),
        ("glass door", ["the door"], 0, 200 / 3),
        ("door", ["red wall", "a red door", "door"], 100, 100),
        ("very very big", ["very big"], 0, 80),
        ("well-known", ["well known"], 0, 0),
        ("theatre", ["atre"], 0, 0),
        ("", ["door"], 0, 0),
        ("北京大学", ["北京"], 0, 200 / 3),
        ("《北京》。", ["北京"], 100, 100),
        ("1998年", ["1998 年底"], 0, 80),
    ],
)
def test_known_scores(prediction, references, exact_match, f1):
    scores = answer_scores([prediction], [references])
    assert scores["exact_match"][0] == exact_match
    assert scores["f1"][0] == pytest.approx(f1)


def test_an_english_set_counts_words_even_in_a_chinese_quotation():
    scores = answer_scores(["大元", "x"], [["大元通制"], ["a long answer in plain English"]])
    assert scores["f1"][0] == 0
