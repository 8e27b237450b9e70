"""The RL stage: sample, reward, update."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from rlnlg.methods.seq2seq import steps
from rlnlg.methods.seq2seq.config import reference_rewards
from rlnlg.methods.seq2seq.data import Corpus, TokenExamples
from rlnlg.methods.seq2seq.rewards import Rewards
from rlnlg.methods.seq2seq.scoring import Scored
from rlnlg.methods.seq2seq.watch import Watch
from rlnlg.nn.protocol import Model, Tree
from rlnlg.rl.losses import Objective
from rlnlg.text.batching import Batches, round_width
from rlnlg.training.devices import to_host
from rlnlg.training.optimizer import Optimizer
from rlnlg.training.settings import count_steps
from rlnlg.training.stage import Training, Validation

_LOG = logging.getLogger(__name__)


def reinforcement_training(
    model: Model,
    start: Tree,
    train: Corpus,
    rewards: Rewards,
    score: Callable[[Tree], Scored],
    config: ConfigDict,
    *,
    seed: int,
) -> Training:
    """Keeps the weights whose greedy outputs earn the most under `score`."""
    terms = (f"{weight:g} x {name}" for name, weight in rewards.weights.items())
    _LOG.info("rl: the reward is %s", " + ".join(terms))
    step = Step(model, jax.device_put(start), train, rewards, config, seed)
    first_scored = functools.cache(lambda: score(start))

    def validate(params: Tree) -> Validation:
        scored = score(params)
        step.watch.validation(scored, first_scored())
        return validation_of(scored)

    return Training(
        state=step.first_state(),
        advance=step,
        steps=step.count,
        output=lambda state: state.learner.params,
        validate=validate,
        validations=config.rl.validations,
        validate_first=config.rl.keep_better,
        patience=config.rl.patience,
    )


def validation_of(scored: Scored) -> Validation:
    metrics = scored.metrics()
    return Validation(metrics["reward"], metrics, scored.samples())


class Step:
    """The `advance` of the RL stage."""

    def __init__(
        self,
        model: Model,
        start: Tree,
        train: Corpus,
        rewards: Rewards,
        config: ConfigDict,
        seed: int,
    ) -> None:
        self.start, self.train, self.rewards, self.config = start, train, rewards, config
        rl = config.rl
        self.batches = Batches(
            train.columns,
            batch_size=rl.batch_size,
            buckets=rl.buckets,
            seed=seed,
            pad_id=model.pad_id,
        )
        self.count = count_steps(rl, self.batches.steps_per_epoch)
        self.updates = rl.grpo.updates if rl.baseline == "grpo" else 1
        self.recipe = steps.Recipe(
            model=model, baseline=rl.baseline, samples=rl.samples, rewards=rewards.on_tokens
        )
        self.rates = jax.device_put(_rates(rl, self.count * self.updates))
        self.follows_targets = set(rewards.weights) == set(reference_rewards(config))
        self.key = jax.random.key(seed)
        self.watch = Watch(self.count)

    def first_state(self) -> steps.State:
        source = self.batches(0).columns[0]
        return steps.first_state(self.recipe, self.rates.optimizer, self.start, source)

    def __call__(self, state: steps.State, step: int) -> tuple[steps.State, dict[str, Any]]:
        rl = self.config.rl
        pairs, examples = self.train.examples(self.batches(step))
        max_length = self.max_length(examples)
        drawn = steps.rollout(
            self.recipe,
            state.learner.params,
            examples,
            jax.random.fold_in(self.key, step),
            max_length=max_length,
            temperature=rl.temperature,
            forced_share=max(0.0, 1 - step / (rl.mixer * self.count)) if rl.mixer else None,
        )
        decode = self.train.tokenizer.decode
        scores = self.rewards.complete(drawn.scores, drawn.outputs, pairs, decode)
        lengths = to_host(drawn.samples.lengths)
        width = min(max_length, round_width(int(lengths.max())))
        reference = self.start if rl.kl else None
        for _ in range(self.updates):
            state, statistics = steps.update(
                self.recipe,
                self.rates,
                state,
                examples,
                drawn,
                scores["reward"],
                reference,
                width=width,
            )
        metrics = {name: values[:, : rl.samples].mean() for name, values in scores.items()}
        if scores["reward"].shape[1] > 1:
            metrics["alike"] = np.mean(np.ptp(scores["reward"], axis=1) == 0)
            self.watch.step(metrics["alike"])
        return state, metrics | {"tokens": lengths.mean()} | statistics

    def max_length(self, examples: TokenExamples) -> int:
        """One sample that never ends holds up the rest, so stop where a reward has no more use."""
        limit = self.config.data.max_length
        if not self.follows_targets:
            return limit
        return min(limit, examples.targets.shape[-1] * 9 // 8 + 2)


def _rates(rl: ConfigDict, updates: int) -> steps.Rates:
    objective = Objective(
        temperature=rl.temperature,
        entropy=rl.entropy or None,
        kl=rl.kl or None,
        clip=rl.grpo.clip if rl.baseline == "grpo" else None,
    )
    optimizer = Optimizer.from_config(rl.optimizer, updates)
    return steps.Rates(optimizer, objective, rl.likelihood or None, rl.minimum_risk.sharpness)
