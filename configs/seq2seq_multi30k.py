"""Multi30k, German to English, sized for two cores. As a sweep, it compares the baselines."""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps
from rlnlg.methods.seq2seq.config import BASELINES


def get_config(preset: str = "cpu") -> ConfigDict:
    config = methods.get_config("seq2seq", preset)
    config.data.update(source="de", target="en")
    if preset == "cpu":
        config.data.max_length = 64
        config.tokenizer.size = 6144
    return config


def get_sweep() -> sweeps.Sweep:
    """All points start from one likelihood-trained model, and draw as many samples."""
    return sweeps.named({name: {"rl.baseline": name} for name in BASELINES})
