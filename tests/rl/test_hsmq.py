import random
from collections import deque

import jax
import numpy as np
import pytest

from benchmarks.cases.hsmq import check_agreement
from rlnlg.rl import hierarchy, hsmq, taxi
from rlnlg.rl.hierarchy import NOISE, Action, Agent, Task, lookup, variable, where

KEY = jax.random.key(0)
TAXI_SETTINGS = hsmq.Settings(discount=1.0, epsilon=0.05, step_floor=0.2)

# A child earns 0.5 and then 0.8. Its parent then earns 1 in a state of its own.
TICK = Action("tick", lambda s: {"t": s["t"] + 1}, lambda s: lookup((0.5, 0.8, 1.0), s["t"]))
CHILD = Agent("child", (variable("t", 4),), (TICK,), done=lambda s: s["t"] >= 2)
CALL = Action("call", allowed=lambda s: s["t"] == 0, calls=CHILD)
FINISH = Action("finish", TICK.effect, TICK.reward, allowed=lambda s: s["t"] == 2)
CHAIN = Task(
    Agent("parent", (variable("t", 4),), (CALL, FINISH), lambda s: s["t"] == 3), lambda _: {"t": 0}
)


def bandit(*actions, **fields):
    agent = Agent("bandit", (), actions, done=lambda s: s["pulled"] == 1, **fields)
    return Task(agent, lambda _: {"pulled": 0})


def arm(reward, **fields):
    return Action("arm", lambda s: {"pulled": 1}, reward, **fields)


def learn(task, episodes, script=None, **settings):
    settings = hsmq.Settings(**settings)
    return hsmq.learn(task, hsmq.init(task), KEY, settings, episodes=episodes, script=script)


def test_a_parent_discounts_by_the_steps_that_its_child_took():
    tables, rewards = learn(CHAIN, 2, step_floor=1.0, wait_for_children=False)
    assert tables.values["parent"][0, 0] == pytest.approx(1.292 + 0.99**2)
    assert tables.values["child"][:2, 0] == pytest.approx([1.292, 0.8])
    assert rewards == pytest.approx([2.3, 2.3])


def test_a_parent_learns_nothing_while_its_child_explores():
    tables, _ = learn(CHAIN, 2, epsilon=0.0)
    assert tables.updates["parent"][0, 0] == 1
    assert tables.updates["child"][0, 0] == 2


@pytest.mark.parametrize(("count_per_agent", "expected"), [(False, [3, 8]), (True, [2 + 2 / 3, 4])])
def test_step_sizes_fall_as_one_over_the_count(count_per_agent, expected):
    task = bandit(arm(lambda s: s[NOISE]), arm(lambda s: s[NOISE]))
    actions, noise = np.array([[0, 0], [0, 1], [0, 0]]), np.array([[0, 2], [0, 8], [0, 4]])
    script = hsmq.Script(actions, np.zeros((3, 2), bool), noise)
    tables, _ = learn(task, 3, script, count_per_agent=count_per_agent)
    assert tables.values["bandit"][0] == pytest.approx(expected)


def test_exploration_is_uniform_over_the_allowed_actions():
    forbidden = arm(lambda s: 9.0, allowed=lambda s: False)
    task = bandit(arm(lambda s: 0.0), arm(lambda s: 1.0), forbidden, arm(lambda s: 0.5))
    tables, _ = learn(task, 20_000, epsilon=0.3)
    assert tables.updates["bandit"][0] / 20_000 == pytest.approx([0.1, 0.8, 0, 0.1], abs=0.01)


def test_a_frozen_agent_draws_by_its_priors():
    task = bandit(
        arm(lambda s: 1.0, prior=lambda s: 1.0),
        arm(lambda s: 0.0, prior=lambda s: 3.0),
        frozen=True,
    )
    assert learn(task, 20_000)[1].mean() == pytest.approx(0.25, abs=0.01)


def test_a_call_that_never_ends_is_cut_off():
    task = bandit(Action("dither", reward=lambda s: -1.0), max_steps=7)
    assert learn(task, 3)[1].tolist() == [-7, -7, -7]


def test_noise_reaches_the_rules():
    task = bandit(arm(lambda s: where(s[NOISE] % 4 == 0, 1.0, 0.0)))
    assert learn(task, 20_000)[0].values["bandit"][0, 0] == pytest.approx(0.25, abs=0.01)


def fewest_actions(state):
    """Breadth-first search over the taxi's primitive actions."""
    queue, seen = deque([(state, 0)]), set()
    while queue[0][0]["passenger"] != taxi.DELIVERED:
        state, actions = queue.popleft()
        ending = taxi.PUTDOWN if state["passenger"] == taxi.RIDING else taxi.PICKUP
        for action in (*taxi.NAVIGATE.actions, ending):
            after = state | action.effect(state)
            if (key := tuple(after.values())) not in seen:
                seen.add(key)
                queue.append((after, actions + 1))
    return queue[0][1]


def test_the_taxi_learns_the_best_route_from_every_start():
    tables, _ = hsmq.learn(taxi.TAXI, hsmq.init(taxi.TAXI), KEY, TAXI_SETTINGS, episodes=30_000)
    rng = random.Random(0)
    policy = hierarchy.greedy(jax.device_get(tables.values), rng)
    for start in map(taxi.TAXI.start, range(25 * 4 * 4)):
        earned = sum(d.reward for d in hierarchy.play(taxi.ROOT, dict(start), policy, rng))
        assert earned == 21 - fewest_actions(start)


@pytest.mark.parametrize(
    "changes", [{}, {"wait_for_children": False, "count_per_agent": True, "optimism": 2.0}]
)
def test_agrees_with_plain_python_on_the_taxi(changes):
    check_agreement(taxi.TAXI, hsmq.Settings(epsilon=0.1, **changes), episodes=100)


def test_a_batch_of_runs_is_the_runs_one_by_one():
    keys = jax.random.split(KEY, 2)
    curves = hsmq.learning_curves(taxi.TAXI, keys, TAXI_SETTINGS, episodes=30_000)
    _, second = hsmq.learn(taxi.TAXI, hsmq.init(taxi.TAXI), keys[1], TAXI_SETTINGS, episodes=30_000)
    np.testing.assert_array_equal(curves[1], second)
    assert (curves[0] != curves[1]).any()


def test_flattening_offers_what_the_hierarchy_could_do_next():
    flat = hierarchy.flatten(CHAIN, (variable("t", 4),), max_steps=9).root
    offered = [[action.name for action in flat.actions if action.allowed({"t": t})] for t in (0, 2)]
    assert offered == [["tick"], ["finish"]]


def test_agents_cannot_share_a_name():
    twin = Agent("child", (), (CALL,), done=lambda s: True)
    with pytest.raises(ValueError, match="share a name"):
        hsmq.init(Task(twin, CHAIN.start))
