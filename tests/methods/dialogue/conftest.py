from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.methods.dialogue.rewards import DullReplies, Scorers
from rlnlg.nn.protocol import shift_right


@dataclass(frozen=True)
class BagModel:
    """Logits are a row for the last token plus a row for each source token. It compiles fast."""

    size: int = 8
    pad_id: int = 0
    bos_id: int = 1
    eos_id: int = 2

    def init(self, seed, scale=1.0):
        tables = scale * np.random.default_rng(seed).normal(size=(2, self.size, self.size))
        after, given = tables.astype(np.float32)
        return {"after": jnp.asarray(after), "given": jnp.asarray(given)}

    def summarize(self, params, source):
        return (params["given"][source] * (source != self.pad_id)[..., None]).sum(axis=1)

    def encode(self, params, source):
        # The carry fades, so a scorer that forgets to restart it is caught.
        return None, self.summarize(params, source)

    def step(self, params, memory, carry, token):
        return params["after"][token] + carry, carry / 2

    def unroll(self, params, source, target, key=None):
        faded = self.summarize(params, source)[:, None] / 2 ** jnp.arange(target.shape[1])[:, None]
        return params["after"][shift_right(target, self.bos_id)] + faded

    def project(self, params, features):
        return features

    def log_probs(self, params, source, target):
        """Each target token's log-probability, for unpadded lists, without any of rlnlg's code."""
        params = jax.device_get(params)
        bag, found = params["given"][source].sum(axis=0), []
        for place, (last, token) in enumerate(zip([self.bos_id, *target], target, strict=False)):
            logits = params["after"][last] + bag / 2**place
            found.append(logits[token] - np.log(np.exp(logits).sum()))
        return np.array(found)


@pytest.fixture(scope="session")
def model():
    return BagModel()


@pytest.fixture(scope="session")
def dull_ids():
    return [[4, 5, 2], [6, 2], [4, 5, 7, 2], [4, 2]]


@pytest.fixture(scope="session")
def scorers(model, dull_ids):
    return Scorers(model.init(0), model.init(1), DullReplies.of(dull_ids))
