"""HSMQ learns to write a weather forecast: which topics to bring up, and how to word each."""

import random

import jax

import rlnlg
from rlnlg.rl.hierarchy import Action, Agent, Task, draw, greedy, play, variable, where

WORDINGS = {  # For each topic: brief, and in full.
    "rain": ("Rain later.", "Rain will spread from the west, so take a coat."),
    "wind": ("Windy.", "Gusts will reach gale force on the coast."),
}


def topic_agent(topic):
    """Every word costs. Real news pays, and pays more in full unless the reader is in a hurry."""

    def say(text, in_full):
        def reward(state):
            worth = where(state["hurried"], 5, 5 + 8 * in_full)
            return where(state[topic], worth, -5) - 0.5 * len(text.split())

        return Action(text, effect=lambda state: {f"told {topic}": 1}, reward=reward)

    actions = tuple(say(text, in_full) for in_full, text in enumerate(WORDINGS[topic]))
    features = (variable(topic), variable("hurried"))
    return Agent(topic, features, actions, done=lambda state: state[f"told {topic}"])


def bring_up(topic):
    return Action("", allowed=lambda state: state[f"told {topic}"] == 0, calls=topic_agent(topic))


def start(noise):
    return draw(noise, rain=2, wind=2, hurried=2) | {"told rain": 0, "told wind": 0, "ended": 0}


forecast = Agent(
    "forecast",
    tuple(map(variable, ("rain", "wind", "hurried", "told rain", "told wind"))),
    (Action("That is all.", effect=lambda state: {"ended": 1}), *map(bring_up, WORDINGS)),
    done=lambda state: state["ended"],
)
task, settings = Task(forecast, start), rlnlg.hsmq.Settings(epsilon=0.2)
tables = rlnlg.hsmq.init(task)
tables, _ = rlnlg.hsmq.learn(task, tables, jax.random.key(0), settings, episodes=5000)

chance = random.Random(0)
for day in ({"rain": 1, "wind": 0, "hurried": 0}, {"rain": 0, "wind": 1, "hurried": 1}):
    decisions = play(forecast, start(0) | day, greedy(tables.values, chance), chance)
    print(day, *(decision.action for decision in decisions if decision.action))
