"""Maximum-likelihood training of any model on source and target ids."""

import math

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from ml_collections import ConfigDict

from rlnlg.decoding.scoring import score
from rlnlg.errors import UserError
from rlnlg.nn.protocol import Model, Tree
from rlnlg.text.batching import NO_ROW, Batches, Sequences, by_length
from rlnlg.training.devices import shard_rows
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.settings import count_steps
from rlnlg.training.stage import Training, Validation
from rlnlg.training.steps import likelihood_step

Parallel = tuple[Sequences, Sequences]  # Sources and their targets.


def likelihood_training(
    model: Model,
    params: Tree,
    train: Parallel,
    validation: Parallel,
    settings: ConfigDict,
    *,
    seed: int,
) -> Training:
    """Keeps the weights with the lowest validation perplexity. See `settings.likelihood`."""
    if not len(train[0]) or not len(validation[0]):
        raise UserError("No examples are left to train or validate on. Is max_length too low?")
    batches = Batches(
        train,
        batch_size=settings.batch_size,
        buckets=settings.buckets,
        seed=seed,
        pad_id=model.pad_id,
    )
    steps = count_steps(settings, batches.steps_per_epoch)
    optimizer = jax.device_put(Optimizer.from_config(settings.optimizer, steps))
    key, smoothing = jax.random.key(seed), settings.label_smoothing

    def advance(learner: Learner, step: int) -> tuple[Learner, dict[str, Array]]:
        source, target = shard_rows(batches(step).columns)
        return likelihood_step(model, optimizer, learner, source, target, key, smoothing)

    def validate(params: Tree) -> Validation:
        mean = float(
            log_likelihoods(model, params, *validation).sum() / validation[1].lengths.sum()
        )
        return Validation(mean, {"perplexity": math.exp(min(-mean, 700))})

    return Training(
        state=optimizer.init(params),
        advance=advance,
        steps=steps,
        validate=validate,
        validations=settings.validations,
        patience=settings.patience,
    )


def log_likelihoods(
    model: Model, params: Tree, sources: Sequences, targets: Sequences, batch_size: int = 64
) -> Float[np.ndarray, " examples"]:
    """Each target's log-probability, given its source."""
    totals = np.zeros(len(sources))
    for rows, columns in by_length(
        (sources, targets), batch_size=batch_size, pad_id=model.pad_id, min_width=32
    ):
        real = rows != NO_ROW
        totals[rows[real]] = np.asarray(_totals(model, params, *shard_rows(columns)))[real]
    return totals


@jax.jit(static_argnums=0)
def _totals(model: Model, params: Tree, source: Array, target: Int[Array, "batch length"]) -> Array:
    return score(model, params, source, target).sum(axis=1)
