import os
import signal
import time

import jax
import jax.numpy as jnp
import numpy as np

from rlnlg.training.devices import shard_rows
from rlnlg.training.optimizer import Optimizer
from rlnlg.training.stage import Stage, Training, Validation


def stages(config):
    return [
        Stage("start", lambda context: {"slope": np.float32(0)}),
        Stage("fit", _fit, settings=("fit",), parents=("start",)),
        Stage("tune", _tune, settings=("tune",), parents=("fit",)),
    ]


def error(params, x, y):
    return ((params["slope"] * x - y) ** 2).mean()


def _fit(context):
    return _training(context, context.config.fit, context.parents["start"], 0.0)


def _tune(context):
    settings = context.config.tune
    return _training(context, settings, context.parents["fit"], settings.target)


def _training(context, settings, params, steeper):
    x, y = context.data
    y = y + steeper * x
    optimizer = Optimizer(learning_rate=settings.learning_rate)

    def advance(learner, step):
        time.sleep(settings.get("pause", 0))
        if os.environ.get("TOY_STOPS_AT") == f"{jax.process_index()} {context.name} {step}":
            signal.raise_signal(signal.SIGTERM)
        rows = np.random.default_rng([context.seed, step]).choice(len(x), 8)
        return update(optimizer, learner, *shard_rows((x[rows], y[rows])))

    def validate(params):
        sample = {"kind": "output", "source": "slope", "output": str(params["slope"])}
        return Validation(-float(error(params, x, y)), samples=[sample])

    return Training(
        state=optimizer.init({"slope": jnp.float32(params["slope"])}),
        advance=advance,
        steps=settings.steps,
        validate=validate,
        validations=3,
    )


@jax.jit
def update(optimizer, learner, x, y):
    def loss(params):
        return error(params, x, y), {"reward/fit": -error(params, x, y)}

    return optimizer.minimize(learner, loss)
