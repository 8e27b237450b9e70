"""Guo (2015) at its own sizes: one drafter a seed, revised by the paper's editor and by ours."""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps
from rlnlg.training.settings import flatten


def get_config(preset: str = "paper") -> ConfigDict:
    config = methods.get_config("editor", preset)
    if preset == "paper":
        # Half a million edits, in batches that suit an accelerator.
        config.dqn.update(max_steps=2000, actors=256, batch_size=256, replay_size=100_000)
    return config


def our_editor() -> dict:
    """The default editor's settings, at the paper's sizes."""
    ours = methods.get_config("editor")
    ours.network.update(embedding_size=100, hidden_size=100)
    ours.lexicon.size = 10_000
    ours.warm_start.update(max_steps=1000, buckets=1, validations=1)
    ours.dqn.update(max_steps=1000, validations=2)
    return flatten(
        {name: ours[name] for name in ("lexicon", "network", "warm_start", "dqn", "stopping")}
    )


def get_sweep() -> sweeps.Sweep:
    return sweeps.named({"paper": {}, "ours": our_editor()}) * sweeps.seeds(3)
