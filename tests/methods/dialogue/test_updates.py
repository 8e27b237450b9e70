import jax
import numpy as np
import pytest
from pytest import approx

from rlnlg.methods.dialogue import updates
from rlnlg.methods.dialogue.turns import State
from rlnlg.training.optimizer import Optimizer

OPENINGS = np.array([[4, 5, 2, 0], [6, 2, 0, 0], [7, 7, 3, 2], [5, 2, 0, 0]], np.int32)
SILENCE = np.zeros_like(OPENINGS)
PAPER = {"ease": 0.25, "flow": 0.25, "coherence": 0.5}
KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def game(model, scorers):
    return updates.Game(model, 4, 8, (0, 1), scorers, PAPER, Optimizer(learning_rate=0.05), 0.9)


def train(game, step, *arguments, steps=80):
    learner, logs = game.optimizer.init(game.scorers.forward), []
    for _ in range(steps):
        learner, means = step(game, learner, *arguments, KEY)
        logs.append(jax.device_get(means))
    return learner.params, {name: np.array([log[name] for log in logs]) for name in logs[0]}


def gain(values):
    return values[-10:].mean() - values[:10].mean()


def test_each_reply_answers_the_last_two_turns_until_a_new_opening(game):
    openings, starts = [OPENINGS, SILENCE, OPENINGS[::-1]], np.array([True, False, True])
    moves = jax.jit(updates.play)(game, game.scorers.forward, openings, starts, KEY)
    earlier, message, reply = (
        np.reshape(x, (3, 16, 4)) for x in (*moves.state, moves.reply.tokens)
    )
    assert (message[0] == OPENINGS.repeat(4, axis=0)).all() and not earlier[0].any()
    assert (earlier[1] == message[0]).all() and (message[1, :, :3] == reply[0, :, :3]).all()
    assert (message[1] == 2).sum(axis=1).tolist() == [1] * 16
    assert (message[2] == OPENINGS[::-1].repeat(4, axis=0)).all() and not earlier[2].any()


@pytest.mark.parametrize("term", PAPER)
def test_self_play_raises_whichever_term_is_paid(game, term):
    paid = game.replace(weights={name: float(name == term) for name in PAPER})
    _, logs = train(paid, updates.self_play_step, [OPENINGS] * 3, 3)
    assert gain(logs[f"reward/{term}"]) > 0.3
    assert all(np.isfinite(values).all() for values in logs.values())


def test_the_reward_is_the_weighted_sum_and_the_scorers_stay_frozen(game, model):
    train(game, updates.self_play_step, [OPENINGS] * 3, 3, steps=1)
    compiled = updates.self_play_step._cache_size()
    _, logs = train(game, updates.self_play_step, [OPENINGS] * 3, 2, steps=5)
    assert logs["reward"] == approx(sum(w * logs[f"reward/{n}"] for n, w in PAPER.items()), 1e-4)
    assert (game.scorers.forward["after"] == model.init(0)["after"]).all()
    assert updates.self_play_step._cache_size() == compiled, "a new dialogue length recompiled"


def test_the_tree_objective_raises_the_reward(game):
    _, logs = train(game, updates.tree_step, OPENINGS, 2)
    assert gain(logs["reward"]) > 0.3


def test_forced_tokens_are_learnt_by_likelihood_and_the_rest_by_reward(game, model):
    game, state = game.replace(weights={"coherence": 1.0}), State(SILENCE, OPENINGS)
    prefix = np.array([[3, 6, 0, 0]] * 4, np.int32)
    params, _ = train(game, updates.mutual_information_step, state, prefix)
    assert np.exp(model.log_probs(params, [6, 2], [3, 6]).sum()) > 0.8

    _, logs = train(game, updates.mutual_information_step, state, SILENCE)
    assert gain(logs["reward/coherence"]) > 0.5
