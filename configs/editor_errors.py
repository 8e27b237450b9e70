"""An editor for errors in English sentences, sized for about half an hour on two cores."""

from ml_collections import ConfigDict

from rlnlg import methods


def get_config(preset: str = "cpu") -> ConfigDict:
    config = methods.get_config("editor", preset)
    if preset == "cpu":
        config.data.max_length = 48
        config.drafts.update(start="source", beam=1)
        config.drafter.update(max_steps=50, buckets=1, validations=1)  # Its drafts go unused.
        config.warm_start.update(max_steps=10_500, validations=3)
        config.dqn.update(max_steps=300, validations=1, first_epsilon=0.05, last_epsilon=0.05)
        config.dqn.optimizer.learning_rate = 5e-5  # More undoes what the long warm start learnt.
    return config
