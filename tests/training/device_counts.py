"""Prints the losses of a small model on 1, 2 and 4 devices. It needs a process that has four."""

import json
import signal
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import jax
import numpy as np

from rlnlg.decoding.stepwise import sample
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.rl.losses import Rollout
from rlnlg.training import devices
from rlnlg.training.loop import Interrupted, fit
from rlnlg.training.optimizer import Optimizer
from rlnlg.training.stage import Training
from rlnlg.training.steps import likelihood_step, policy_step

devices.prepare()
jax.config.update("jax_disable_most_optimizations", True)  # Compiling is most of the time.
MODEL = Seq2Seq(vocabulary_size=12, embedding_size=4, hidden_size=4, bidirectional=False)
KEY, OPTIMIZER = jax.random.key(0), Optimizer(learning_rate=0.05)
PARAMS = jax.jit(MODEL.init)(KEY)
spread = set()


@jax.jit
def reinforce(learner, source):
    drawn = sample(MODEL, learner.params, source, KEY, max_length=4)
    rewards = (drawn.tokens == source).mean(axis=1)
    return policy_step(MODEL, OPTIMIZER, learner, Rollout(source, drawn, rewards - 0.5))


def advance(learner, step):
    """Three steps of likelihood, one of RL, and one more of likelihood to show its effect."""
    source = devices.shard_rows(np.random.default_rng(step).integers(4, 12, (8, 4), np.int32))
    spread.add(jax.numpy.asarray(source).addressable_shards[0].data.shape[0])
    learner = devices.replicate(learner)  # As after a step, which saves a compilation.
    if step == 3:
        return reinforce(learner, source)
    return likelihood_step(MODEL, OPTIMIZER, learner, source, source, KEY)


def losses(count, folder=None, stop_at=None):
    def stopping(learner, step):
        if step == stop_at:
            signal.raise_signal(signal.SIGTERM)
        return advance(learner, step)

    training = Training(state=OPTIMIZER.init(PARAMS), advance=stopping, steps=5)
    with mock.patch("jax.devices", return_value=jax.devices()[:count]), suppress(Interrupted):
        return [record["loss"] for record in fit(training, folder=folder).logs["metrics"]]


found = {count: losses(count) for count in (1, 2, 4)}
losses(4, Path(sys.argv[1]), stop_at=1)
found["4, then 2"] = losses(2, Path(sys.argv[1]))
print(json.dumps({"losses": found, "rows on a device": sorted(spread)}))
