"""The paper's Figure 2, and how many episodes the hierarchy saves."""

import itertools
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from matplotlib.figure import Figure

from rlnlg import methods
from rlnlg.methods.wayfinding import baselines, train
from rlnlg.methods.wayfinding.data import Site
from rlnlg.report.table import results_table
from rlnlg.rl import hsmq
from rlnlg.rl.hierarchy import Task

RUNS, EPISODES = 10, 10_000
FLAT_EPISODES = 100_000  # Flat Q-learning gets longer, or it would not reach its own level.
SPARED = "flat, spared repeated calls"


def run(sites: list[Site], picture: Path) -> None:
    settings = train.hsmq_settings(methods.get_config("wayfinding", "paper").learning)
    bigrams = train.people_bigrams(sites)
    tasks = {system: baselines.system_task(system, 0.0, bigrams) for system in baselines.SYSTEMS}
    flat_settings = quickest_settings(tasks["flat"], settings)
    print(f"Flat Q-learning is quickest with {flat_settings}")
    tasks[SPARED] = without_calls(tasks["flat"], tasks["hierarchical"])
    curves = {
        system: mean_curve(task, flat_settings, FLAT_EPISODES)
        if system.startswith("flat")
        else mean_curve(task, settings, EPISODES)
        for system, task in tasks.items()
    }
    draw({system: curves[system][:EPISODES] for system in baselines.SYSTEMS}, picture)
    textbook = settings._replace(wait_for_children=False)
    curves["hierarchical, textbook HSMQ"] = mean_curve(tasks["hierarchical"], textbook, EPISODES)
    print(results_table(speed_table(curves)), end="\n\n", flush=True)


def mean_curve(task: Task, settings: hsmq.Settings, episodes: int, seed: int = 0) -> np.ndarray:
    keys = jax.random.split(jax.random.key(seed), RUNS)
    return np.asarray(
        hsmq.learning_curves(task, keys, settings, episodes=episodes).mean(axis=0), float
    )


def quickest_settings(task: Task, settings: hsmq.Settings) -> hsmq.Settings:
    """Tunes a baseline for the most reward in the paper's episodes, on seeds of its own."""
    choices = [
        settings._replace(optimism=optimism, step_floor=floor)
        for optimism, floor in itertools.product((0.0, 1.0), (0.0, 0.3))
    ]
    return max(choices, key=lambda choice: mean_curve(task, choice, EPISODES, seed=1).sum())


def without_calls(flat: Task, hierarchy: Task) -> Task:
    """An easier task than the hierarchy's: a finished subtask cannot be called again."""
    calls = {action.name for agent in hierarchy.agents for action in agent.actions if action.calls}
    actions = tuple(action for action in flat.root.actions if action.name not in calls)
    return replace(flat, root=replace(flat.root, actions=actions))


def smoothed(curve: np.ndarray) -> np.ndarray:
    """Each episode's reward, averaged over the 10% of episodes either side of it."""
    sums, episodes = np.concatenate([[0], np.cumsum(curve, dtype=float)]), np.arange(len(curve))
    first, last = episodes - episodes // 10, np.minimum(episodes + episodes // 10 + 1, len(curve))
    return (sums[last] - sums[first]) / (last - first)


def episodes_to_gain(curve: np.ndarray, start: float) -> int:
    """When the curve has covered 95% of the way from `start` to its own final level."""
    level = smoothed(curve)
    return int(np.argmax(level >= start + 0.95 * (level[-1] - start))) + 1


def speed_table(curves: dict[str, np.ndarray]) -> dict[str, dict[str, float | str]]:
    random_level = smoothed(curves["random"])[-1]
    rows = {}
    for system, curve in curves.items():
        level, untrained = smoothed(curve), curve[:10].mean()
        rows[system] = {"first": untrained, "at 10,000": level[EPISODES - 1], "final": level[-1]}
        if system != "rules":
            rows[system]["to 95% of gain"] = f"{episodes_to_gain(curve, untrained):,}"
        if system not in ("rules", "random") and level[-1] > random_level:
            rows[system]["to pass random"] = f"{int(np.argmax(level >= random_level)) + 1:,}"
            rows[system]["to 95% of gain over random"] = (
                f"{episodes_to_gain(curve, random_level):,}"
            )
    return rows


def draw(curves: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure((10, 3.6), layout="constrained")
    whole, top = figure.subplots(1, 2)
    for axes, first in ((whole, 10), (top, 1000)):
        for system, curve in curves.items():
            shown = np.unique(np.geomspace(first, len(curve), 200).astype(int))
            width = 2.5 if system == "hierarchical" else 1.3
            axes.semilogx(shown, smoothed(curve)[shown - 1], label=system, linewidth=width)
        axes.set_xlabel("episodes")
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    whole.set(ylabel="reward of a route", title=f"Mean of {RUNS} runs, while exploring")
    top.set(ylim=(0, 15), title="The top of the same curves")
    whole.legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
