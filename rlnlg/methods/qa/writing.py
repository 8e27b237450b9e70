"""Running the generator: on batches for training, and to text for people."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rlnlg.decoding.restricted import Restricted
from rlnlg.decoding.stepwise import Decoded, greedy, sample
from rlnlg.methods.qa.crops import Corpus, Crop, Spans
from rlnlg.methods.qa.generator import EOS_ID
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.lexicon import Words
from rlnlg.methods.qa.model import AnyGenerator, Models
from rlnlg.methods.qa.rewards import advantages
from rlnlg.nn.protocol import Model, Tree
from rlnlg.rl.losses import Objective, Rollout
from rlnlg.text.offsets import join_tokens
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.steps import policy_step


class Style(NamedTuple):
    """How questions are decoded, and the width that the reader wants them in."""

    max_length: int
    width: int
    greedy: bool = False
    writes_unknown: bool = False

    @classmethod
    def of(cls, models: Models) -> Style:
        generation, width = models.config.generation, models.config.reader.question_length
        return cls(min(generation.max_length, width), width, False, generation.writes_unknown)

    def policy(self, generator: AnyGenerator) -> Model:
        return Restricted(generator, () if self.writes_unknown else (generator.unk_id,))


class Written(NamedTuple):
    source: Tree
    samples: Decoded
    question: Words
    contains_answer: Float[Array, ""]  # the share of the batch


@jax.jit(static_argnames="generator")
def training_pair(
    generator: AnyGenerator, knowledge: Knowledge, vocabulary: Words, crop: Crop, question: Words
) -> tuple[Tree, Array]:
    source: Tree = generator.source(knowledge, vocabulary, crop)
    return source, generator.target(vocabulary, source, question)


@jax.jit(static_argnames=("generator", "style"))
def write(
    generator: AnyGenerator,
    style: Style,
    params: Tree,
    knowledge: Knowledge,
    vocabulary: Words,
    crop: Crop,
    key: PRNGKeyArray,
    step: int,
) -> Written:
    source: Tree = generator.source(knowledge, vocabulary, crop)
    policy, key = style.policy(generator), jax.random.fold_in(key, step)
    if style.greedy:
        samples = greedy(policy, params, source, max_length=style.max_length)
    else:
        samples = sample(policy, params, source, key, max_length=style.max_length)
    tokens = jnp.pad(samples.tokens, ((0, 0), (0, style.width - style.max_length)))
    question = generator.words(vocabulary, source, tokens)
    return Written(source, samples, question, generator.contains_answer(crop, question).mean())


@jax.jit(static_argnames=("generator", "style"), donate_argnames="learner")
def reinforce(
    generator: AnyGenerator,
    style: Style,
    optimizer: Optimizer,
    learner: Learner,
    written: Written,
    rewards: Float[Array, " batch"],
    mean_reward: Float[Array, ""],
    reference: Tree = None,
    kl: float | None = None,
) -> tuple[Learner, Float[Array, ""], dict[str, Array]]:
    """`style` is the one that `write` was given. `kl` weighs the divergence from `reference`."""
    gains, mean_reward = advantages(rewards, mean_reward)
    rollout = Rollout(written.source, written.samples, gains)
    learner, statistics = policy_step(
        style.policy(generator), optimizer, learner, rollout, Objective(kl=kl), reference=reference
    )
    logged = {name: statistics[name] for name in ("surprisal", "kl") if name in statistics}
    return learner, mean_reward, {"reward": rewards.mean(), **logged}


def spell(models: Models, paragraphs: Corpus, spans: Spans, tokens: np.ndarray) -> list[str]:
    """Questions as text, given the tokens written for crops that were centred on `spans`."""
    if models.pretrained:
        return models.pretrained.tokenizer.decode(tokens)
    starts = paragraphs.starts_around(spans, models.config.generation.crop)
    size, questions = len(models.question_spellings), []
    for text, start, row in zip(spans.text, starts, np.asarray(tokens).tolist(), strict=True):
        words = [
            models.question_spellings[token]
            if token < size
            else paragraphs.texts.quote(text, start + token - size, start + token - size)
            for token in row
            if token > EOS_ID
        ]
        questions.append(join_tokens(words))
    return questions
