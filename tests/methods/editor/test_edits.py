import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ml_collections import ConfigDict

from rlnlg.methods.editor.dqn import exploration_weights
from rlnlg.methods.editor.edits import Edit, Kind, Options, apply_edit, horizon, legal_edits
from rlnlg.methods.editor.learner_errors import KINDS, LearnerErrors
from rlnlg.methods.editor.lexicon import EOS_ID, Lexicon
from rlnlg.methods.editor.oracle import find_repairs
from rlnlg.methods.editor.rewards import bleu, reward_and_done
from rlnlg.methods.editor.windows import cut, cut_alike, rejoin, words_of
from rlnlg.text.words import tidy


def text(*words, width=8):
    return np.array([[*words, EOS_ID, *[0] * (width - len(words) - 1)]])


@pytest.mark.parametrize(
    ("kind", "place", "expected"),
    [
        (Kind.REPLACE, 1, (4, 9, 6)),
        (Kind.INSERT, 0, (9, 4, 5, 6)),
        (Kind.INSERT, 3, (4, 5, 6, 9)),
        (Kind.DELETE, 2, (4, 5)),
        (Kind.SWAP, 0, (5, 4, 6)),
        (Kind.STOP, 8, (4, 5, 6)),
    ],
)
def test_each_kind_of_edit(kind, place, expected):
    edit = Edit(*(np.array([value]) for value in (kind, place, 9)))
    assert np.array_equal(apply_edit(text(4, 5, 6), edit), text(*expected))


def test_the_horizon_is_twice_the_length():
    sentence = text(*range(4, 34), width=40)
    assert horizon(sentence, sentence) == 60


@functools.cache
def distance(a, b):
    """The textbook recursion, with swaps of neighbours."""
    if not a or not b:
        return len(a) + len(b)
    ways = [distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0])]
    if len(a) > 1 and a[:2] == b[1::-1]:
        ways.append(distance(a[2:], b[2:]) + 1)
    return min(ways)


@jax.jit
def all_edits(start, target):
    kinds = jnp.array([Kind.REPLACE] * 3 + [Kind.INSERT] * 3 + [Kind.DELETE, Kind.SWAP])
    words = jnp.broadcast_to(jnp.array([4, 5, 6, 4, 5, 6, 0, 0]), (1, 8, 8))
    options = Options(kinds, words, legal_edits(start, kinds, words))
    edits = Edit(jnp.tile(kinds, 8), jnp.repeat(jnp.arange(8), 8), words.ravel())
    return find_repairs(start, target).among(options).ravel(), apply_edit(
        start.repeat(64, 0), edits
    )


SHORT = st.lists(st.integers(4, 6), max_size=6).map(tuple)


@given(SHORT, SHORT)
def test_every_repair_is_a_step_nearer_and_a_wrong_text_has_one(start, target):
    repairs, results = jax.device_get(all_edits(text(*start), text(*target)))
    assert repairs.any() == (start != target)
    for result in results[repairs]:
        assert distance(tuple(result[result > EOS_ID]), target) < distance(start, target)


def test_exploration_favours_wrong_places_and_takes_only_legal_edits():
    start, kinds, words = (
        text(4, 5, 6, width=4),
        jnp.array([Kind.REPLACE] * 2),
        jnp.full((1, 4, 2), 9),
    )
    options = Options(kinds, words, legal_edits(start, kinds, words))
    weights = exploration_weights(options, find_repairs(start, text(4, 7, 6)).wrong_places(), 3.0)
    assert weights[0].tolist() == [0.5, 0.5, 2, 2, 0.5, 0.5, 0, 0, 1]


@pytest.mark.parametrize(
    ("kind", "expected", "done"),
    [
        ("sign", [1, 0, 1], [True, True, False]),
        ("change", [0.2666, 0, 0.2334], [True, True, False]),
        ("bleu", [1, 0.7334, 0.7334], [False] * 3),
    ],
)
def test_rewards_of_a_repair_a_stop_and_a_gain_short_of_success(kind, expected, done):
    target = text(*range(4, 15), width=12)
    flawed = bleu(np.where(target == 9, 99, target), target)[0]
    before, after = jnp.array([flawed, flawed, 0.5]), jnp.array([1, flawed, flawed])
    rewards, ends = reward_and_done(kind, before, after, jnp.array([False, True, False]), 0.92)
    assert rewards.tolist() == pytest.approx(expected, abs=1e-4)
    assert ends.tolist() == done


def test_the_lexicon_learns_its_edits_and_keeps_unknown_words_apart():
    edits = [(words_of("he walk to shop"), words_of("he walks to the shop"))] * 2
    settings = ConfigDict({"size": 100, "frequent": 5, "endings": 5})
    lexicon = Lexicon.learn([words for pair in edits for words in pair], edits, settings)
    assert (lexicon.frequent, lexicon.endings) == ([" the"], [["", "s"]])
    walk, walks = (lexicon.words.index(word) for word in (" walk", " walks"))
    assert lexicon.tables().ids[walks] in lexicon.tables().forms[walk]

    source, draft = words_of("he Zog Zag <pad>"), words_of("Zag qux he")
    source_ids, draft_ids = (ids[0].tolist() for ids in lexicon.encode([source], [draft]))
    assert draft_ids[0] == source_ids[2] != source_ids[1]
    assert [lexicon.decode(ids, source, draft) for ids in (source_ids, draft_ids)] == [
        source,
        draft,
    ]


@given(st.text("ab ,.你。", max_size=80), st.integers(1, 9))
def test_windows_lose_nothing(line, max_length):
    windows = cut(words_of(line), max_length)
    assert all(0 < len(window) <= max_length for window in windows)
    assert rejoin(windows, windows) == tidy(line)


def test_a_long_pair_is_cut_at_the_same_pause_on_both_sides():
    sources = cut(words_of("He go to to town. She stay at home"), 8)
    targets = cut_alike(sources, words_of("He goes to town. She stays at home"))
    assert targets == [words_of("He goes to town."), words_of("She stays at home")]


@pytest.mark.parametrize("kind", KINDS)
def test_each_made_up_error_is_one_edit(kind):
    sentence = "He walks to the station."
    faulty = LearnerErrors(["walk", "walked"], seed=0)(sentence, [kind], 1)
    assert distance(tuple(words_of(faulty)), tuple(words_of(sentence))) == 1
