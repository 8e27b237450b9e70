import itertools
import math
import random

import numpy as np
import pytest

from benchmarks.cases.hsmq import check_agreement
from rlnlg.methods.wayfinding import agents, baselines, evaluate, rewards, situations
from rlnlg.methods.wayfinding.lexicon import FORMS, KINDS, LEAVES
from rlnlg.methods.wayfinding.situations import ESSENTIAL, OPTIONAL, Instruction
from rlnlg.methods.wayfinding.writer import Writer
from rlnlg.rl import hsmq
from rlnlg.rl.hierarchy import greedy, play, play_episode, row_of

TASK = agents.build_task()
AGENTS = {agent.name: agent for agent in TASK.agents}
FORM_OF_KIND = dict(
    zip(KINDS, ("straight", "corridor", "junction", "at_side", "pass_side"), strict=True)
)


def situation(form="corridor", user=0, need=1, length=1, **changes):
    due = Instruction(list(FORMS).index(form), 0, 0, ESSENTIAL, ESSENTIAL, 0, 1, 1, 1, 1)
    if FORMS[form].kind in ("locating", "passing"):
        due = due._replace(anchor=situations.ABSENT)
    begun = situations.begin_instruction(due._replace(**changes))
    return situations.begin_text(user, need, length) | begun


def action(agent, name):
    return next(action for action in AGENTS[agent].actions if action.name == name)


def decisions(writer, state):
    rng = random.Random(0)
    return list(play(TASK.root, state, greedy(writer.values, rng), rng))


def actions(writer, state):
    return {decision.action for decision in decisions(writer, state)}


def test_the_hierarchy_has_the_papers_shape():
    assert [len(level) for level in TASK.levels] == [1, 6, 8]
    assert sum(math.prod(AGENTS[leaf].shape) for leaf in LEAVES) == 241_856


def test_the_simulation_draws_the_120_situations_evenly():
    rng, counts = random.Random(0), {}
    for _ in range(24_000):
        state = situations.draw_route(rng.getrandbits(31))
        assert state["remaining"] in situations.INSTRUCTION_COUNTS[state["route_length"]]
        state |= situations.begin_instruction(situations.draw_instruction(rng.getrandbits(31)))
        names = "user_type", "information_need", "route_length", "kind", "slot_in_focus"
        key = tuple(state[name] for name in names)
        counts[key] = counts.get(key, 0) + 1
    assert len(counts) == 120
    assert 140 < min(counts.values()) <= max(counts.values()) < 260


def test_alignment_rewards_over_one_text():
    leaf, state = LEAVES["going_verb"], situation("straight")
    a, b, c = leaf.variants[:3]
    earned, levels = [], []
    for variant in (a, b, a, a, c):
        earned.append(action("going_verb", variant).reward(state))
        state |= action("going_verb", variant).effect(state)
        levels.append(AGENTS["going_verb"].features[leaf.variants.index(variant)].read(state))
    assert levels == [3, 2, 2, 2, 0]
    assert earned == [leaf.prior(a), leaf.prior(b), leaf.prior(a), leaf.prior(a), -0.1]


@pytest.mark.parametrize("name", ["expand_np_actor", "following_verb"])
def test_a_repeat_costs_ten_and_changes_nothing(name):
    state = situation() | {"np_actor": 1, "verb": 1}
    repeat = action("following", name)
    assert repeat.reward(state) == -10
    assert state | repeat.effect(state) == state


def test_the_learnt_values_fill_every_slot_once_in_all_120_situations(writer):
    def by_value_alone(agent, state):
        row = writer.values[agent.name][row_of(agent.features, state)]
        offered = [i for i, action in enumerate(agent.actions) if action.allowed(state)]
        return agent.actions[max(offered, key=row.__getitem__)]

    for user, need, length, kind, focus in itertools.product(
        (0, 1), (0, 1), (0, 1, 2), KINDS, (0, 1)
    ):
        state = situation(FORM_OF_KIND[kind], user, need, length, slot_in_focus=focus)
        made = list(play(TASK.root, state, by_value_alone, random.Random(0)))
        assert TASK.root.done(state)
        assert min(decision.reward for decision in made) >= 0
        assert [d.action for d in made if d.action in KINDS] == [kind]
        assert ("expand_marked_theme" in {d.action for d in made}) == focus


@pytest.mark.parametrize(
    ("user", "strategies"),
    [(0, ["temporal", "sequential", "sequential"]), (1, ["schematic", "sequential", "sequential"])],
)
def test_the_strategy_fits_user_and_length(writer, user, strategies):
    for length, strategy in enumerate(strategies):
        assert f"expand_{strategy}" in actions(writer, situation(user=user, length=length))


@pytest.mark.parametrize(
    ("user", "missing", "naming"),
    [
        (0, {}, "description"),
        (0, {"has_description": 0}, "common_name"),
        (1, {}, "familiar_name"),
        (1, {"has_familiar_name": 0}, "common_name"),
    ],
)
def test_the_kind_of_name_suits_the_user(writer, user, missing, naming):
    assert f"expand_{naming}" in actions(writer, situation(user=user, **missing))


def test_optional_content_is_given_only_under_high_need(writer):
    extras = {"expand_limit", "expand_distance", "relatum"}
    optional = {"anchor": OPTIONAL, "relatum": OPTIONAL, "has_detail": 1}
    assert extras <= actions(writer, situation(need=1, **optional))
    assert not extras & actions(writer, situation(need=0, **optional))
    assert "passing" in actions(writer, situation("pass", need=1, optional=1))
    assert "passing" not in actions(writer, situation("pass", need=0, optional=1))


def test_the_strategy_is_chosen_once_and_wordings_start_afresh_in_each_text(writer):
    rng = random.Random(0)
    for _ in range(20):
        made = list(play_episode(TASK, greedy(writer.values, rng), rng))
        assert sum(decision.agent == "strategy" for decision in made) == 1
        first_uses = {d.agent: d for d in reversed(made) if d.agent in LEAVES}
        assert all(d.reward == LEAVES[d.agent].prior(d.action) for d in first_uses.values())


def test_the_random_baseline_freezes_the_nine_named_agents_and_earns_less(writer):
    task = baselines.system_task("random")
    assert {a.name for a in task.agents if a.frozen} == {"strategy", "relatum", *LEAVES}
    at_random = evaluate.mean_reward(Writer(task, writer.values), 100, seed=0)
    assert evaluate.mean_reward(writer, 100, seed=0) > at_random + 1


def test_bigrams_follow_peoples_habits():
    texts = ["Turn left, go right, turn to your left and go left."] * 50
    table = np.array(baselines.count_bigrams(texts)[list(LEAVES).index("turning_verb")])
    turn, go = map(LEAVES["turning_verb"].variants.index, ("turn", "go"))
    assert table.sum(axis=0) == pytest.approx(1)
    assert min(table[turn, 0], table[go, 1 + turn], table[turn, 1 + go]) > 0.95


def test_a_step_cost_lowers_each_primitive_reward():
    def earned(task):
        strategy = next(agent for agent in task.agents if agent.name == "strategy")
        return strategy.actions[rewards.STRATEGIES.index("sequential")].reward(situation())

    assert earned(agents.build_task(1.0)) == earned(TASK) - 1


def test_the_learner_agrees_with_plain_python():
    check_agreement(TASK, hsmq.Settings(optimism=1.0), episodes=60)
