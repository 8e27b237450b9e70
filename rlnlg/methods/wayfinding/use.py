"""A writer of directions, from a run or from the per-user cache."""

import hashlib
import logging
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding import agents, config, lexicon, rewards, situations
from rlnlg.methods.wayfinding.baselines import SYSTEMS, system_task
from rlnlg.methods.wayfinding.writer import Writer
from rlnlg.rl.hierarchy import Task
from rlnlg.training import storage
from rlnlg.training.run import Run
from rlnlg.training.settings import require_choice

_LOG = logging.getLogger(__name__)


def load(run: Run, system: str | None = None) -> Writer:
    run.require_method("wayfinding")
    system = system or "hierarchical"
    require_choice("--system", system, SYSTEMS)
    step_cost = run.config.rewards.step_cost
    if system == "rules":
        return Writer(system_task(system, step_cost), {})
    output = run.output(system)
    tables = (output["bigrams"][leaf] for leaf in lexicon.LEAVES if leaf in output["bigrams"])
    bigrams = tuple(tuple(map(tuple, table.tolist())) for table in tables)
    return _writer(system_task(system, step_cost, bigrams), output["tables"])


def default_writer() -> Writer:
    """The hierarchical policy, as by default. Only the first call trains, or imports JAX."""
    task, path = system_task("hierarchical"), _cache_path()
    try:
        with np.load(path) as saved:
            parts = ("cells", "values")
            tables = {a.name: {p: saved[f"{a.name}.{p}"] for p in parts} for a in task.agents}
    except OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile:
        tables = _train_and_cache(path)
    return _writer(task, tables)


def _train_and_cache(path: Path) -> dict[str, Any]:
    from rlnlg.methods.wayfinding.train import train_alone

    _LOG.info("Learning how to give directions. This takes under a minute, and happens once.")
    tables = train_alone(config.get_config())["tables"]
    arrays = {f"{name}.{part}": x for name, table in tables.items() for part, x in table.items()}
    try:
        with storage.replacing(path) as file:
            np.savez(file, **arrays)
    except UserError:
        _LOG.warning("Could not write %s, so the next call will have to learn again.", path)
    return tables


def _cache_path() -> Path:
    """Named by the code that gives the tables their meaning, so an upgrade never reads old ones."""
    modules = (agents, config, lexicon, rewards, situations)
    digest = hashlib.sha256(b"".join(Path(str(m.__file__)).read_bytes() for m in modules))
    return platformdirs.user_cache_path("rlnlg") / f"wayfinding-{digest.hexdigest()[:16]}.npz"


def _writer(task: Task, tables: Mapping[str, Mapping[str, np.ndarray]]) -> Writer:
    values = {}
    for agent in task.agents:
        dense = np.zeros(math.prod(agent.shape), np.float32)
        dense[tables[agent.name]["cells"]] = tables[agent.name]["values"]
        values[agent.name] = dense.reshape(agent.shape)
    return Writer(task, values)
