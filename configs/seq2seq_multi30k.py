"""Multi30k, German to English, sized for two cores. As a sweep, it compares the baselines."""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps
from rlnlg.methods.seq2seq.config import BASELINES

_BRIEF = {"rl.max_steps": 250, "rl.validations": 2, "mle_longer.max_steps": 0}


def get_config(preset: str = "cpu") -> ConfigDict:
    config = methods.get_config("seq2seq", preset)
    config.data.update(source="de", target="en")
    if preset == "cpu":
        config.data.max_length = 64
        config.tokenizer.size = 6144
        config.model.dropout = 0.25
        config.mle.update(batch_size=96, max_steps=3700, validations=4)
        config.mle.optimizer.update(learning_rate=5e-3, weight_decay=0.1, decay=0.7)
        # The references keep the outputs fluent, so there is no KL term.
        config.rl.update(baseline="minimum_risk", kl=0.0, max_steps=1300)
        config.mle_longer.update(batch_size=96, max_steps=2000)  # As long as RL takes.
        config.mle_longer.optimizer.weight_decay = config.mle.optimizer.weight_decay
    return config


def get_sweep() -> sweeps.Sweep:
    """All points start from one likelihood-trained model, and draw as many samples."""
    return sweeps.named({name: {"rl.baseline": name, **_BRIEF} for name in BASELINES})
