"""Learning from scratch with HSMQ, beside the same learner in plain Python."""

from pathlib import Path

import jax
import numpy as np

from benchmarks.harness import Comparison, timed
from benchmarks.peers.hsmq import Learner
from rlnlg.methods.wayfinding import config, train
from rlnlg.methods.wayfinding.agents import build_task
from rlnlg.rl import hsmq
from rlnlg.rl.hierarchy import Task
from rlnlg.rl.taxi import TAXI

EPISODES = 10_000


def measure(data: Path) -> list[Comparison]:
    wayfinding = train.hsmq_settings(config.get_config("paper").learning)
    taxi = hsmq.Settings(epsilon=0.05, step_floor=0.2)
    return [_compare("hsmq", build_task(), wayfinding), _compare("hsmq_taxi", TAXI, taxi)]


def _compare(case: str, task: Task, settings: hsmq.Settings) -> Comparison:
    check_agreement(task, settings, episodes=200)

    def ours() -> object:
        start = hsmq.init(task)
        return jax.block_until_ready(
            hsmq.learn(task, start, jax.random.key(0), settings, episodes=EPISODES)
        )

    def peer() -> object:
        return list(Learner(task, settings).episodes(EPISODES))

    return Comparison(case, "plain Python", 10, timed(ours), timed(peer, repeats=3))


def check_agreement(task: Task, settings: hsmq.Settings, *, episodes: int) -> None:
    """Replays the Python learner's episodes in ours, and compares every reward and Q-value."""
    reference, records, expected = Learner(task, settings), [], []
    for _ in range(episodes):
        reference.record = []
        expected += reference.episodes(1)
        records.append(reference.record)
    entries = np.zeros((episodes, max(map(len, records)), 3), np.int32)
    for padded, record in zip(entries, records, strict=True):
        padded[: len(record)] = record
    script = hsmq.Script(entries[..., 0], entries[..., 1] == 1, entries[..., 2])
    tables, rewards = hsmq.learn(
        task, hsmq.init(task), jax.random.key(0), settings, episodes=episodes, script=script
    )
    np.testing.assert_allclose(rewards, expected, rtol=1e-4, atol=1e-3)
    for agent in task.agents:
        values, updates = np.zeros(agent.shape), np.zeros(agent.shape, int)
        for row, both in reference.rows[agent.name].items():
            values[row], updates[row] = both
        np.testing.assert_array_equal(tables.updates[agent.name], updates)
        np.testing.assert_allclose(tables.values[agent.name], values, rtol=1e-4, atol=1e-3)
