"""What each part of the editor's second stage adds. All points share one drafter and warm start."""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps


def get_config(preset: str = "cpu") -> ConfigDict:
    return methods.get_config("editor", preset)


def get_sweep() -> sweeps.Sweep:
    return sweeps.named(
        {
            "change in BLEU": {},
            "sign of the change": {"dqn.reward": "sign"},
            "BLEU itself": {"dqn.reward": "bleu"},
            "imitation alone": {"dqn.td_weight": 0.0},
            "Q-learning alone": {"dqn.imitation_weight": 0.0},
            "no bias in exploring": {"dqn.wrong_bias": 0.0},
        }
    )
