"""One stage for each system that learns. All train in the simulation, by the same learner."""

import functools
import math
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding import baselines
from rlnlg.methods.wayfinding.data import Site
from rlnlg.methods.wayfinding.lexicon import LEAVES
from rlnlg.rl import hsmq
from rlnlg.training.loop import fit
from rlnlg.training.stage import Context, Stage, Training

_MOST_STEPS = 100  # Of the training loop, which logs and can stop between them.


def stages(config: ConfigDict) -> list[Stage]:
    if config.learning.episodes < 1 or not 0 <= config.learning.epsilon <= 1:
        raise UserError("learning.episodes must be above zero, and learning.epsilon from 0 to 1.")
    learners = (system for system in baselines.SYSTEMS if system != "rules")
    return [Stage(s, functools.partial(_build, s), ("learning", "rewards")) for s in learners]


def hsmq_settings(learning: ConfigDict) -> hsmq.Settings:
    return hsmq.Settings(**{name: learning[name] for name in hsmq.Settings._fields})


def people_bigrams(sites: list[Site]) -> baselines.Bigrams:
    return baselines.count_bigrams(d.text for site in sites for d in site.descriptions)


def train_alone(config: ConfigDict) -> dict[str, Any]:
    """The output of the hierarchical stage, with no run folder."""
    context = Context("hierarchical", config, list, {})
    return fit(_build("hierarchical", context), name="policy").output


def _build(system: str, context: Context) -> Training:
    learning = context.config.learning
    bigrams = people_bigrams(context.data) if system == "ngram" else ()
    task = baselines.system_task(system, context.config.rewards.step_cost, bigrams)
    # Equal steps compile once, at the price of rounding the episodes up.
    episodes = math.ceil(learning.episodes / _MOST_STEPS)

    def advance(tables: hsmq.Tables, step: int) -> tuple[hsmq.Tables, dict[str, Any]]:
        key = jax.random.fold_in(context.key, step)
        tables, rewards = hsmq.learn(task, tables, key, hsmq_settings(learning), episodes=episodes)
        return tables, {"reward": rewards.mean()}

    def output(tables: hsmq.Tables) -> dict[str, Any]:
        sparse = {name: _learnt_cells(values) for name, values in tables.values.items()}
        return {
            "tables": sparse,
            "bigrams": dict(zip(LEAVES, map(np.array, bigrams), strict=False)),
        }

    steps = math.ceil(learning.episodes / episodes)
    return Training(state=hsmq.init(task), advance=advance, steps=steps, output=output)


def _learnt_cells(values: jax.Array) -> dict[str, np.ndarray]:
    """Most states are never visited, so only the rest are saved."""
    flat = np.asarray(values).ravel()
    cells = np.flatnonzero(flat).astype(np.int32)
    return {"cells": cells, "values": flat[cells]}
