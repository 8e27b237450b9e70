from pathlib import Path

import numpy as np


def load(config):
    """Points on a line, whose slope is the number in the data file."""
    slope = float(Path(config.inputs.data).read_text()) if config.inputs.data else 2.0
    x = np.random.default_rng(config.seed).normal(size=64).astype(np.float32)
    return x, slope * x
