import numpy as np
from pytest import approx

from rlnlg.methods.dialogue.objectives import reinforce_advantages, tree_advantages


def test_the_advantage_is_the_reward_to_go_less_the_other_dialogues():
    rewards = np.array([[[1.0, 0]], [[4, 2]], [[0, 8]]])
    advantages = reinforce_advantages(rewards, np.array([True, False, True]), 0.5)
    # The returns are (3, 1), (4, 2) and, in a new dialogue, (0, 8).
    assert advantages[:, 0].tolist() == [[2, -2], [2, -2], [-8, 8]]


def test_tree_advantages_match_the_derivative_worked_by_hand():
    rewards = [np.array([1.0, 0]), np.array([4.0, 0, 2, 2])]
    means = [np.log([0.3, 0.1]), np.log([0.2, 0.2, 0.1, 0.4])]
    first, second = tree_advantages(rewards, means, 2, 0.5)
    # The first replies weigh 3/4 and 1/4, and return 2 and 1, so 7/4 is expected.
    assert first.tolist() == approx([3 / 4 * (2 - 7 / 4), 1 / 4 * (1 - 7 / 4)])
    reach = 3 / 4 * 0.5
    assert second.tolist() == approx([reach * (4 - 2) / 2, reach * (0 - 2) / 2, 0, 0], abs=1e-6)
