from hypothesis import given
from hypothesis import strategies as st

from rlnlg.text.tokenizer import Tokenizer
from rlnlg.text.words import join_words, split_words, tidy, units

TEXTS = ["It's 3.5 km (or so), isn't it?", "我喜欢 JAX。", "नमस्ते दुनिया", "a <pad> and </s> <s>"]
SUBWORDS = Tokenizer.train(TEXTS, size=300)


@given(st.text())
def test_words_join_to_the_text(text):
    assert join_words(split_words(text)) == tidy(text)


@given(st.text() | st.sampled_from(TEXTS))
def test_subwords_spell_anything_and_never_give_a_special_id(text):
    ids = SUBWORDS.encode([tidy(text)]).padded()
    assert SUBWORDS.decode(ids) == [tidy(text)]
    assert ids[0, -1] == SUBWORDS.eos_id
    assert (ids[0, :-1] > SUBWORDS.unk_id).all()


def test_the_word_tokenizer_splits_as_split_words_does():
    tokenizer = Tokenizer.train(TEXTS, size=100, kind="words")
    vocabulary, ids = tokenizer.vocabulary(), tokenizer.encode(TEXTS)
    for row, text in enumerate(TEXTS):
        assert [vocabulary[id] for id in ids[row][:-1]] == split_words(text)
    assert tokenizer.decode(tokenizer.encode(["a zebra and"]).padded()) == ["a <unk> and"]


def test_metrics_count_characters_in_unspaced_scripts():
    assert units("我喜欢 JAX and tea.") == ["我", "喜", "欢", "JAX", "and", "tea."]
