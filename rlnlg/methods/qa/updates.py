"""The reader's objective and its update."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from rlnlg.methods.qa.crops import Crop
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.lexicon import Words
from rlnlg.methods.qa.reader import Reader
from rlnlg.nn.protocol import Tree
from rlnlg.training.optimizer import Learner, Optimizer


class Examples(NamedTuple):
    """A batch of one domain. Rows outside `kept` are not learnt from."""

    crop: Crop
    question: Words
    tag: Any
    kept: Any


class Student(NamedTuple):
    """A reader in training. The running average of its weights is the one that answers."""

    learner: Learner
    average: Tree


def reader_loss(
    reader: Reader,
    params: Tree,
    knowledge: Knowledge,
    batches: dict[str, Examples],
    key: PRNGKeyArray | None = None,
) -> tuple[Float[Array, ""], dict[str, Array]]:
    """The sum of each batch's mean, so that every domain weighs the same whatever its size."""
    rows = [x._replace(tag=jnp.full(len(x.kept), x.tag)) for x in batches.values()]
    crop, question, tag, _ = jax.tree.map(lambda *parts: jnp.concatenate(parts), *rows)
    spans = reader.spans(params, knowledge, crop.words, question, tag, key=key)
    losses = -spans.log_probability(crop.first, crop.last)
    means = {}
    for name, batch in batches.items():
        own, losses = jnp.split(losses, [len(batch.kept)])
        means[f"{name}_loss"] = jnp.where(batch.kept, own, 0).sum() / jnp.maximum(
            batch.kept.sum(), 1
        )
    return jnp.stack(list(means.values())).sum(), means


@jax.jit(static_argnames="reader", donate_argnames="student")
def reader_step(
    reader: Reader,
    optimizer: Optimizer,
    student: Student,
    knowledge: Knowledge,
    batches: dict[str, Examples],
    key: PRNGKeyArray,
    averaging: float,
) -> tuple[Student, dict[str, Array]]:
    """`averaging` is the share of the old average that is kept, once there are enough steps."""
    step = student.learner.step
    key = jax.random.fold_in(key, step)
    learner, statistics = optimizer.minimize(
        student.learner, lambda params: reader_loss(reader, params, knowledge, batches, key)
    )
    share = 1 - jnp.minimum(averaging, (1 + step) / (10 + step))
    average = optax.incremental_update(learner.params, student.average, share)
    return Student(learner, average), statistics
