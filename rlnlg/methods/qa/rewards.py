"""What the generator is rewarded for: a reader's log-probability, or passing for human."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from rlnlg.methods.qa.crops import Crop
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.layers import TokenEmbedding, bigru
from rlnlg.methods.qa.lexicon import Words
from rlnlg.methods.qa.reader import Reader
from rlnlg.methods.qa.updates import Examples
from rlnlg.nn.protocol import Tree
from rlnlg.rl.baselines import running_mean
from rlnlg.training.optimizer import Learner, Optimizer


@jax.jit(static_argnames="reader")
def ask_reader(
    reader: Reader, params: Tree, knowledge: Knowledge, crop: Crop, question: Words, tag: ArrayLike
) -> tuple[Float[Array, " batch"], Bool[Array, " batch"]]:
    """log P(answer | paragraph, question) with dropout off, and whether it is the best span."""
    spans = reader.spans(params, knowledge, crop.words, question, tag)
    first, last = spans.best()
    return spans.log_probability(crop.first, crop.last), (first == crop.first) & (last == crop.last)


class Classifier(nn.Module):
    """The logit that a person wrote a question, from its words and which the paragraph holds."""

    size: int = 32

    @nn.compact
    def __call__(self, knowledge: Knowledge, paragraph: Words, question: Words) -> Array:
        tokens = TokenEmbedding(self.size, 0.0)(question, knowledge.vectors_of(question))
        copied = (question.form[:, :, None] == paragraph.form[:, None]).any(axis=2, keepdims=True)
        states = bigru(self.size, [tokens, copied], question, "encoder")
        return nn.Dense(1)(jnp.where(question.real[..., None], states, -1).max(axis=1))[:, 0]


@jax.jit
def passes_for_human(params: Tree, knowledge: Knowledge, crop: Crop, question: Words) -> Array:
    return jax.nn.log_sigmoid(_logits(params, knowledge, crop, question))


@jax.jit(donate_argnames="learner")
def classifier_step(
    optimizer: Optimizer, learner: Learner, knowledge: Knowledge, human: Examples, made: Examples
) -> tuple[Learner, dict[str, Array]]:
    def loss(params: Tree) -> tuple[Array, dict[str, Array]]:
        both = jax.tree.map(lambda *parts: jnp.concatenate(parts), human[:2], made[:2])
        real, fake = jnp.split(_logits(params, knowledge, *both), [len(human.kept)])
        entropy = optax.sigmoid_binary_cross_entropy
        return entropy(real, 1).mean() + entropy(fake, 0).mean(), {}

    learner, statistics = optimizer.minimize(learner, loss)
    return learner, {"classifier_loss": statistics["loss"]}


def _logits(params: Tree, knowledge: Knowledge, crop: Crop, question: Words) -> Array:
    return jnp.asarray(Classifier().apply(params, knowledge, crop.words, question))


def advantages(rewards: Float[Array, " batch"], mean: Float[Array, ""]) -> tuple[Array, Array]:
    """Rewards less the batch's mean, and the new running mean, which a batch of one uses."""
    baseline = rewards.mean() if len(rewards) > 1 else mean
    return rewards - baseline, running_mean(mean, rewards)


def ramp(progress: float) -> float:
    """Ganin and Lempitsky's weight, which grows from 0 to nearly 1 as training goes from 0 to 1."""
    return 2 / (1 + math.exp(-10 * progress)) - 1
