"""What each reward term adds. All points share the supervised models and the dull replies."""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps
from rlnlg.methods.dialogue.config import PAPER_REWARDS, WORDING_TERMS


def get_config(preset: str = "cpu") -> ConfigDict:
    return methods.get_config("dialogue", preset)


def get_sweep() -> sweeps.Sweep:
    without = {f"no {term}": {f"rewards.{term}": 0.0} for term in get_config().rewards}
    without["no guide"] |= {f"rewards.{term}": 0.0 for term in WORDING_TERMS}
    return sweeps.named({"default": {}, "paper's rewards": PAPER_REWARDS, **without})
