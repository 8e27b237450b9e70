"""The compiled episodes and the DQN step, on a task small enough to solve by hand."""

from dataclasses import dataclass

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.decoding.stepwise import greedy
from rlnlg.methods.editor.dqn import DqnState, Rules, Situation, dqn_step
from rlnlg.methods.editor.edits import Kind, Options, Values, action_values, legal_edits
from rlnlg.methods.editor.episodes import Policy, run_episodes
from rlnlg.methods.editor.lexicon import EOS_ID, UNK_ID, Tables
from rlnlg.methods.editor.paper_model import Frozen, PaperNetwork
from rlnlg.methods.editor.rewards import bleu
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.training.optimizer import Optimizer

KEY = jax.random.key(0)
WRONG, RIGHT = 4, 5


@dataclass(frozen=True)
class Table:
    """A Q-table for texts of two words, where the only edit flips a word."""

    def options(self, frozen, source, text):
        kinds, words = jnp.array([Kind.REPLACE]), (WRONG + RIGHT - text)[..., None]
        return Options(kinds, words, legal_edits(text, kinds, words))

    def values(self, params, source, text, options, key=None):
        rows = params[(text[:, 0] == RIGHT) * 1, (text[:, 1] == RIGHT) * 1]
        return Values(action_values(rows[:, :3, None], rows[:, 3], options))


def texts(first, second, count=1):
    return jnp.tile(jnp.array([first, second, EOS_ID]), (count, 1))


@pytest.fixture(scope="module")
def learnt():
    rules = Rules("sign", 64, True, False, 0.5, 0.92, 0.0, 10, 1.0, 0.0)
    optimizer = Optimizer("sgd", learning_rate=2.0, clip=10.0)
    state = DqnState.first(
        optimizer.init(jnp.zeros((2, 2, 4))), actors=16, width=3, replay_size=256
    )
    fresh = Situation(texts(WRONG, WRONG, 16), texts(WRONG, WRONG, 16), texts(RIGHT, RIGHT, 16))
    for _ in range(300):
        state, _ = dqn_step(Table(), None, optimizer, rules, state, fresh, 1.0, KEY)
    return state.learner.params


def test_dqn_finds_the_true_values(learnt):
    # The second repair pays 1 and ends the episode. The first pays 1 + 0.5 * 1. Undoing it pays
    # -1 + 0.5 * 1.5. Stopping pays nothing.
    flip_first_second_stop = learnt[..., jnp.array([0, 1, 3])]
    assert flip_first_second_stop[0, 0].tolist() == pytest.approx([1.5, 1.5, 0], abs=0.01)
    assert flip_first_second_stop[1, 0].tolist() == pytest.approx([-0.25, 1, 0], abs=0.01)
    assert flip_first_second_stop[0, 1].tolist() == pytest.approx([1, -0.25, 0], abs=0.01)


def test_episodes_stop_at_the_margin_the_limit_or_a_repeat(learnt):
    start = texts(WRONG, WRONG, 40)  # More rows than one turn of the loop takes.
    limits = jnp.array([1] + [9] * 39)

    def run(params, margin=0.0):
        return run_episodes(Table(), None, Policy(params, margin), start, start, KEY, limit=limits)

    episodes = run(learnt)
    assert episodes.steps.tolist() == [1] + [2] * 39
    assert bleu(episodes.texts[1:, 2], texts(RIGHT, RIGHT, 39)).tolist() == [1] * 39
    assert episodes.values[-1, :2].tolist() == pytest.approx([1.5, 1], abs=0.01)
    assert run(learnt, margin=1.2).steps.tolist() == [1] * 40
    always_flips_the_first = jnp.zeros((2, 2, 4)).at[..., 0].set(1)
    assert run(always_flips_the_first).steps.tolist() == [1] * 40


@pytest.fixture(scope="module")
def drafted():
    """An untrained drafter that writes no special token, and its greedy drafts of 30 words."""
    drafter = Seq2Seq(
        vocabulary_size=20, embedding_size=8, hidden_size=8, attention=False, uniform_init=1.0
    )
    params = jax.jit(drafter.init)(KEY)
    params["output_bias"] = params["output_bias"].at[: UNK_ID + 1].set(-99)
    source = jax.random.randint(KEY, (3, 30), UNK_ID + 1, 20)
    draft = jax.jit(lambda: greedy(drafter, params, source, max_length=30).tokens)()
    return drafter, Frozen(params, Tables(np.arange(20), None, None)), source, draft


def test_the_papers_literal_actions_leave_a_greedy_draft_as_it_is(drafted):
    drafter, frozen, source, draft = drafted
    network = PaperNetwork(drafter=drafter, embedding_size=4, hypotheses=1)
    options = jax.jit(network.options)(frozen, source, draft)
    assert np.array_equal(options.words[..., 0], draft)
    params = jax.jit(network.init)(KEY, frozen)
    chex.assert_shape(
        jax.eval_shape(network.values, params, source, draft, options).actions, (3, 31)
    )


def test_hypotheses_never_offer_the_word_in_place_and_follow_an_edit(drafted):
    drafter, frozen, source, draft = drafted
    options = jax.jit(PaperNetwork(drafter=drafter, embedding_size=4, hypotheses=5).options)
    before = options(frozen, source, draft).words
    assert (before != draft[..., None]).all()
    after = options(frozen, source, draft.at[:, 3].set(before[:, 3, 4])).words
    assert np.array_equal(before[:, :3], after[:, :3])
    assert not np.array_equal(before[:, 4:], after[:, 4:])
