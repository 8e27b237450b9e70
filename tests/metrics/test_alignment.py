import pytest

from rlnlg.metrics.alignment import alignment_score, content_words


def test_articles_pronouns_conjunctions_and_numbers_do_not_count():
    text = "Walk 20 metres to the old lift, and it will be on your left."
    assert content_words(text) == ["walk", "metres", "to", "old", "lift", "be", "on", "left"]


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("", 0),
        ("Pass the sofa and the lamp.", 0),
        ("Turn left, then turn right.", 40),
        ("Turn left. TURN LEFT.", 100),
    ],
)
def test_the_share_of_words_that_recur(text, score):
    assert alignment_score(text) == pytest.approx(score)
