import json
from collections import Counter

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from rlnlg import methods
from rlnlg.errors import UserError
from rlnlg.methods.qa import data, recipe
from rlnlg.methods.qa.crops import Corpus, Spans, slide
from rlnlg.methods.qa.demo import demo_labels
from rlnlg.methods.qa.knowledge import gather_knowledge
from rlnlg.methods.qa.lexicon import UNKNOWN, Lexicon
from rlnlg.text.documents import Passage
from rlnlg.text.labels import Label, to_squad
from rlnlg.text.offsets import cut_into_words

LETTERS = "abcdefghijklmnopqrst"


def corpus_of(*strings):
    texts = cut_into_words(strings)
    lexicon = Lexicon.count([texts], min_count=1, size=100)
    return Corpus(texts, lexicon), lambda ids: "".join(lexicon.words[i] for i in ids if i)


def load(**changes):
    config = methods.get_config("qa", "smoke")
    config.update_from_flattened_dict(changes)
    return data.load(config)


def test_parts_share_no_article_and_labelled_subsets_are_nested():
    few, more = load(label_rate=0.1), load(label_rate=0.5)
    titles = [{x.title for x in part.labels} for part in (more.train, more.validation, more.test)]
    assert sum(map(len, titles)) == len(set.union(*titles))
    assert len(few.train.labels) == round(0.1 * (len(demo_labels()) - len(few.test.labels)))
    assert few.train.labels == more.train.labels[: len(few.train.labels)]
    assert set(few.train.paragraphs.strings) == {label.context for label in few.train.labels}


def test_labels_under_one_title_are_split_by_paragraph(tmp_path):
    path = tmp_path / "labels.json"
    path.write_text(json.dumps(to_squad(x._replace(title="All") for x in demo_labels())))
    loaded = load(**{"inputs.data": str(path)})
    held_out = {x.context for x in loaded.test.labels + loaded.validation.labels}
    assert len(held_out) > 20
    assert held_out.isdisjoint(loaded.train.paragraphs.strings + loaded.unlabelled.strings)


def test_unlabelled_text_from_a_held_out_article_is_left_out():
    sentence = "This sentence is long enough that no two texts would hold it by chance. "
    held_out = [Label("1", "Caf%C3%A9_society", f"Short. {sentence}", "?")]
    passages = [
        Passage("", "Café Society", "Other words."),
        Passage("", "", f"A later edit. {sentence}More."),
        Passage("", "Tea", "Short. And unrelated."),
    ]
    assert data.apart_from(held_out, passages) == passages[2:]


@pytest.mark.parametrize(
    ("first", "last", "question"),
    [(7, 8, "cdefgjklmn"), (0, 0, "bcdef"), (18, 19, "nopqr"), (0, 19, "")],
)
def test_context_questions(first, last, question):
    corpus, spell = corpus_of("z", " ".join(LETTERS), "z")
    assert spell(corpus.context_questions(Spans.of([(1, first, last)]), 12).id[0]) == question


@given(st.integers(0, 19), st.integers(0, 5), st.integers(6, 30), st.integers(0, 99))
def test_a_crop_holds_its_answer(first, extra, width, seed):
    corpus, spell = corpus_of("z", " ".join(LETTERS), "z")
    spans = Spans.of([(1, first, min(first + extra, 19))])
    words, (start,), (end,) = corpus.crop(spans, width, np.random.default_rng(seed))
    assert spell(words.id[0, start : end + 1]) == LETTERS[first : first + extra + 1]
    assert words.real.sum() == min(width, 20)


@given(st.lists(st.integers(0, 700), max_size=20), st.integers(20, 300), st.integers(10, 20))
def test_windows_cover_every_token(lengths, width, stride):
    seen = [np.zeros(length, bool) for length in lengths]
    for rows, starts, size in slide(np.array(lengths, int), width, stride):
        for row, start in zip(rows[rows >= 0], starts, strict=False):
            seen[row][start : start + size] = True
    assert all(tokens.all() for tokens in seen)


def test_a_stride_longer_than_the_window_is_refused():
    with pytest.raises(UserError, match="stride"):
        next(slide(np.array([9]), width=4, stride=5))


def test_the_saved_tokenizer_gives_the_lexicons_ids():
    texts = cut_into_words(["In 1984, Émile's <pad> cost 1,200.5 in 北京. In 2001 too."])
    lexicon = Lexicon.count([texts], min_count=1, size=8)
    ids = lexicon.describe(texts.spellings).id[texts.tokens].tolist()
    saved = lexicon.to_tokenizer()
    assert tokenizers.Tokenizer.from_str(saved).encode(texts.strings[0]).ids == ids
    assert Lexicon.from_tokenizer(saved).words == lexicon.words
    assert min(ids) == UNKNOWN


def test_given_vectors_serve_words_that_the_text_lacks():
    texts, given = cut_into_words(["a b", "a c"]), {"Rare": np.array([1, 0]), "a": np.array([0, 1])}
    lexicon = Lexicon.count([texts], given, min_count=1, size=9)
    vectors, rarity = gather_knowledge(lexicon, [texts], size=0, given=given)
    a, b, rare = (lexicon.ids[word] for word in ("a", "b", "rare"))
    np.testing.assert_allclose(vectors[[rare, b]], [[0.707, -0.707], [0, 0]], atol=1e-3)
    assert rarity[a] < rarity[b] < rarity[rare] == 1


def test_answer_types_are_drawn_by_their_shares_among_those_present():
    assert sum(recipe.SHARES.values()) == pytest.approx(100)
    types, random = {0: "date", 1: "date", 2: "date", 3: "noun phrase"}, np.random.default_rng(0)
    firsts = Counter(recipe.draw_by_type(types, 1, random)[0] for _ in range(2000))
    assert firsts[3] / 2000 == pytest.approx(31.8 / (31.8 + 8.9), abs=0.03)
    assert sorted(recipe.draw_by_type(types, 5, random)) == [0, 1, 2, 3]


def test_the_papers_recipe_finds_typed_answers():
    pytest.importorskip("en_core_web_sm")
    text = "Marie Curie moved to Paris in 1891 and bought the old house for $500."
    pipeline, texts = recipe.load_pipeline("en_core_web_sm"), cut_into_words([text * 4])
    found = {(kind, span.text) for kind, span in recipe.candidates(pipeline(text))}
    assert found >= {("location", "Paris"), ("date", "1891"), ("noun phrase", "the old house")}
    options = {"count": 5, "longest": 3, "random": np.random.default_rng(0)}
    spans = recipe.extract_answers(pipeline, texts, np.array([0]), **options)
    assert len(set(zip(*spans, strict=True))) == 5
    assert (spans.last - spans.first).max() < 3
