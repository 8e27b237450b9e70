import jax
import numpy as np
import pytest

from rlnlg.methods.qa.crops import Corpus, Crop, contains_answer
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.lexicon import GENERATED_TAG, HUMAN_TAG, PAD, Lexicon
from rlnlg.methods.qa.matching import pair_matches, sentence_numbers
from rlnlg.methods.qa.reader import GatedAttentionReader, gated_attention, tagged
from rlnlg.methods.qa.updates import Examples, reader_loss
from rlnlg.text.offsets import cut_into_words

LEXICON = Lexicon.count([cut_into_words(["a b c d e"])], min_count=1, size=9)
KNOWLEDGE = Knowledge(np.eye(9, 4, -4, np.float32), np.ones(9, np.float32))


def words(*strings, width=8):
    return Corpus(cut_into_words(strings), LEXICON).window(np.arange(len(strings)), width)


def test_the_tag_follows_the_last_real_token():
    both = jax.jit(tagged)(words("a b c", "a", width=3), np.array([HUMAN_TAG, GENERATED_TAG]))
    assert both.id.tolist() == [[4, 5, 6, HUMAN_TAG], [4, GENERATED_TAG, PAD, PAD]]
    assert both.real.sum(axis=1).tolist() == [3, 1]


@pytest.fixture(scope="module")
def paper_reader():
    """The reader and random weights for it, made without compiling its initialisers."""
    reader, random = GatedAttentionReader(4, 2, 0.0, 3), np.random.default_rng(0)
    inputs = KNOWLEDGE, words("a"), words("a"), PAD
    shapes = jax.eval_shape(reader.init, jax.random.key(0), *inputs)
    return reader, jax.tree.map(lambda x: random.normal(0, 0.3, x.shape).astype(x.dtype), shapes)


def test_the_papers_reader_scores_real_tokens_only(paper_reader):
    reader, params = paper_reader
    read, inputs = jax.jit(reader.spans), (KNOWLEDGE, words("a b c d e", "a x"), words("b", "x a"))
    human, made = (read(params, *inputs, tag) for tag in (HUMAN_TAG, GENERATED_TAG))
    assert not np.allclose(human.scores, made.scores)
    # Of at most three tokens, five tokens have 5 + 4 + 3 spans, and two have 2 + 1.
    assert (np.asarray(human.scores) > -1e6).sum(axis=(1, 2)).tolist() == [12, 3]

    flat = {
        "params": params["params"] | {"ends": jax.tree.map(np.zeros_like, params["params"]["ends"])}
    }
    scores, log_total = jax.device_get(read(flat, *inputs, HUMAN_TAG))
    for first in ([0, 0], [4, 1]):  # the first token, and the one next to the tag
        np.testing.assert_allclose(scores[[0, 1], first, 0] - log_total, -2 * np.log([5, 2]), 1e-6)


def test_the_loss_is_a_sum_of_means_over_kept_rows(paper_reader):
    def examples(paragraphs, kept):
        zeros = np.zeros(len(kept), int)
        crop = Crop(words(*paragraphs), zeros, zeros)
        return Examples(crop, words(*"b" * len(kept)), HUMAN_TAG, np.array(kept))

    batches = {
        "once": examples(["a b c", "d e"], [True, True]),
        "twice": examples(["a b c", "d e", "a b c", "d e", "e"], [True] * 4 + [False]),
    }
    measure = jax.jit(reader_loss, static_argnums=0)
    loss, means = jax.device_get(measure(*paper_reader, KNOWLEDGE, batches))
    assert means["twice_loss"] == pytest.approx(means["once_loss"], rel=1e-5)
    assert loss == pytest.approx(2 * means["once_loss"], rel=1e-5)


def test_the_gate_multiplies_by_an_attended_question():
    states, query = np.array([[[np.log(3), 2.0]]]), np.array([[[1.0, 0], [0, 0], [9, 9]]])
    gated = jax.jit(gated_attention)(states, query, words("a b", width=3))
    np.testing.assert_allclose(gated, [[[0.75 * np.log(3), 0]]], atol=1e-6)


def test_unknown_words_match_by_form_stem_and_phrase():
    paragraph, question = words("Zorg invented Quux", width=4), words("zorg invents Blah", width=4)
    matches = np.stack(jax.jit(pair_matches)(paragraph, question, np.zeros((1, 4, 4))), axis=-1)
    assert matches.max(axis=2)[0, :, :3].tolist() == [[1, 1, 1], [0, 1, 1], [0, 0, 0], [0, 0, 0]]


def test_initials_and_abbreviations_end_no_sentence():
    numbers = jax.jit(sentence_numbers)(words("J. Doe etc. came. He left", width=9))
    assert numbers.tolist() == [[0] * 7 + [1] * 2]


def test_a_question_contains_an_answer_only_whole_and_in_order():
    crop = Crop(words(*["a b c d"] * 4), np.full(4, 1), np.full(4, 2))
    questions = words("x B c", "c b", "b x c", "a x b", width=3)
    assert jax.jit(contains_answer)(crop, questions).tolist() == [True, False, False, False]
