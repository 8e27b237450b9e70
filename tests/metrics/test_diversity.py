from rlnlg.metrics.diversity import commonest_share, distinct, wording


def test_both_orders_are_divided_by_the_number_of_tokens():
    texts = ["I don't know.", "i don't care."]
    assert distinct(texts, 1) == 5 / 8
    assert distinct(texts, 2) == 5 / 8
    assert distinct(texts * 2, 1) == 5 / 16


def test_an_ngram_never_spans_two_texts():
    assert distinct(["a", "b"], 2) == 0


def test_unspaced_scripts_count_characters():
    assert distinct(["不知道", "知道"], 1) == 3 / 5
    assert distinct(["不知道", "知道"], 2) == 2 / 5


def test_no_tokens_give_zero():
    assert distinct([""], 1) == 0


def test_wording_ignores_case_and_punctuation():
    assert wording("Yes, I do!") == wording("yes i do") == ("yes", "i", "do")
    assert commonest_share(["OK.", "ok!", "No.", "Yes."]) == 0.5
