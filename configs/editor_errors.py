"""An editor for errors in English sentences, sized for half an hour on two cores."""

from ml_collections import ConfigDict

from rlnlg import methods


def get_config(preset: str = "cpu") -> ConfigDict:
    config = methods.get_config("editor", preset)
    if preset == "cpu":
        config.data.max_length = 48
        config.drafter.update(max_steps=300, buckets=1, validations=1)  # The source is the start.
        config.warm_start.update(max_steps=10_000, validations=5)
        config.dqn.update(max_steps=800, validations=2)
    return config
