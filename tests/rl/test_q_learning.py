import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.rl.exploration import epsilon_greedy
from rlnlg.rl.replay import Replay
from rlnlg.rl.td import sync_target, td_loss, td_target

KEY = jax.random.key(0)


def test_targets():
    reward, done = jnp.array([1.0, 1.0]), jnp.array([False, True])
    values = jnp.array([[2.0, 4.0], [2.0, 4.0]])
    assert td_target(reward, done, values, discount=0.5).tolist() == [3, 1]
    assert td_target(reward, done, values, discount=0.5, next_choices=-values).tolist() == [2, 1]


def test_the_gradient_moves_the_chosen_value_and_never_the_target():
    def loss(values):
        target = td_target(jnp.array(1.0), jnp.array(False), values, discount=0.5)
        return td_loss(values, jnp.array(0), target)

    assert jax.grad(loss)(jnp.array([2.0, 4.0])).tolist() == [-2, 0]


def test_the_huber_loss_is_linear_past_its_delta():
    losses = td_loss(jnp.array([[0.5], [3.0]]), jnp.zeros(2, int), jnp.zeros(2), huber_delta=1.0)
    assert losses.tolist() == [0.25, 5]


def test_the_target_network_is_copied_once_a_period():
    assert [int(sync_target(1, 0, jnp.int32(step), 3)) for step in (1, 2, 3, 4)] == [0, 0, 1, 0]


def test_replay_gives_only_what_it_holds_and_forgets_the_oldest():
    replay = Replay.empty({"x": jnp.zeros(1, int)}, capacity=4).add({"x": jnp.array([1, 2, 3])})
    assert {*replay.sample(KEY, 100)["x"].tolist()} == {1, 2, 3}
    replay = replay.add({"x": jnp.array([4, 5, 6])})
    assert {*replay.sample(KEY, 100)["x"].tolist()} == {3, 4, 5, 6}


def test_exploration_follows_its_weights():
    values, weights = (
        jnp.tile(jnp.array(row), (100_000, 1)) for row in ([1.0, 0, 0, 0], [0.0, 1, 3, 0])
    )
    shares = np.bincount(jax.jit(epsilon_greedy)(KEY, values, 0.4, weights), minlength=4) / 100_000
    assert shares == pytest.approx([0.6, 0.1, 0.3, 0], abs=0.01)
