"""Ablations of the learner, at the paper's 10,000 episodes.

rlnlg sweep configs/wayfinding_learning.py --workdir DIR
"""

from rlnlg import methods, sweeps


def get_config(preset="paper"):
    return methods.get_config("wayfinding", preset)


def get_sweep():
    variants = {
        "ours": {},
        "textbook HSMQ": {"learning.wait_for_children": False},
        "no optimism": {"learning.optimism": 0.0},
        "one count an agent": {"learning.count_per_agent": True},
        "step cost": {"rewards.step_cost": 1.0},
    }
    return sweeps.named(variants) * sweeps.seeds(3)
