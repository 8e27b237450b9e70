"""Guo (2015) at its own sizes: one drafter a seed, revised by the paper's editor and by ours."""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps
from rlnlg.training.settings import flatten


def get_config(preset: str = "paper") -> ConfigDict:
    config = methods.get_config("editor", preset)
    if preset == "paper":
        # Short enough for two cores. The preset itself makes the paper's two million edits.
        config.drafter.update(epochs=6.0, validations=1)
        config.dqn.update(max_steps=200, actors=32, batch_size=32, validations=1)
    return config


def our_editor() -> dict:
    """The default editor's settings, at the paper's sizes."""
    ours = methods.get_config("editor")
    ours.network.update(embedding_size=100, hidden_size=100)
    ours.lexicon.size = 10_000
    ours.warm_start.optimizer.learning_rate = 6e-3
    ours.warm_start.update(max_steps=600, batch_size=32, buckets=1, validations=1)
    ours.dqn.update(max_steps=200, validations=1)
    return flatten(
        {name: ours[name] for name in ("lexicon", "network", "warm_start", "dqn", "stopping")}
    )


def get_sweep() -> sweeps.Sweep:
    return sweeps.named({"paper": {}, "ours": our_editor()}) * sweeps.seeds(3)
