"""The stages: a tokenizer, maximum likelihood, and then RL or, as its control, more likelihood."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

from ml_collections import ConfigDict

from rlnlg.methods.seq2seq import config as settings
from rlnlg.methods.seq2seq.data import Corpus, has_targets, training_texts
from rlnlg.methods.seq2seq.evaluate import score_own_reward
from rlnlg.methods.seq2seq.own_reward import load_reward
from rlnlg.methods.seq2seq.reinforce import reinforcement_training, validation_of
from rlnlg.methods.seq2seq.rewards import Rewards
from rlnlg.methods.seq2seq.scoring import Scored, score_greedy
from rlnlg.methods.seq2seq.use import systems
from rlnlg.nn.protocol import Model, Tree
from rlnlg.training import backbone
from rlnlg.training.backbone import Backbone
from rlnlg.training.likelihood import likelihood_training
from rlnlg.training.stage import Context, Stage, Training

_REWARDS = ("rewards", "inputs.reward", "rl.wanted_length")


def stages(config: ConfigDict) -> list[Stage]:
    settings.check(config)
    parents = ("tokenizer", "mle")
    planned = [
        backbone.tokenizer_stage(training_texts),
        Stage("mle", _mle, ("mle", *backbone.STARTING_SETTINGS), ("tokenizer",)),
        Stage("rl", _rl, ("rl", "rewards", "inputs.reward"), parents),
    ]
    if "mle_longer" in systems(config):
        planned.append(Stage("mle_longer", _mle_longer, ("mle_longer", *_REWARDS), parents))
    if not config.inputs.reward:
        return planned
    return [
        Stage("reward_check", _check_reward, ("inputs.reward",)),
        *planned,
        Stage("reward_test", score_own_reward, _REWARDS, ("tokenizer", *systems(config))),
    ]


def _check_reward(context: Context) -> dict[str, Any]:
    """A slip in the user's file should show at once, and not after the likelihood training."""
    load_reward(context.config)
    return {}


def _mle(context: Context) -> Training | Tree:
    config = context.config
    model = Backbone.from_output(context.parents["tokenizer"]).model
    params = backbone.starting_weights(context, model)
    if not (has_targets(context.data.train) and config.mle.max_steps and config.mle.epochs):
        return params
    train, validation = (corpus.parallel() for corpus in _corpora(context)[1:])
    training = likelihood_training(model, params, train, validation, config.mle, seed=context.seed)
    already_trained = bool(config.inputs.init or config.inputs.pretrained)
    return dataclasses.replace(training, validate_first=already_trained)


def _rl(context: Context) -> Training:
    model, train, validation = _corpora(context)
    rewards, score = _judge(context, model, validation)
    start = context.parents["mle"]
    return reinforcement_training(
        model, start, train, rewards, score, context.config, seed=context.seed
    )


def _mle_longer(context: Context) -> Training:
    """To be a fair control, it keeps its best weights by RL's own measure."""
    model, train, validation = _corpora(context)
    _, score = _judge(context, model, validation)
    training = likelihood_training(
        model,
        context.parents["mle"],
        train.parallel(),
        validation.parallel(),
        context.config.mle_longer,
        seed=context.seed,
    )
    return dataclasses.replace(
        training, validate=lambda params: validation_of(score(params)), validate_first=True
    )


def _corpora(context: Context) -> tuple[Model, Corpus, Corpus]:
    tokenizer, model = Backbone.from_output(context.parents["tokenizer"])
    encode = partial(Corpus.of, tokenizer=tokenizer, max_length=context.config.data.max_length)
    splits = context.data
    return (
        model,
        encode(splits.train, part="training"),
        encode(splits.validation, part="validation"),
    )


def _judge(
    context: Context, model: Model, validation: Corpus
) -> tuple[Rewards, Callable[[Tree], Scored]]:
    config = context.config
    rewards = Rewards.from_config(config, load_reward(config))
    max_length = config.data.max_length
    return rewards, lambda params: score_greedy(model, params, validation, rewards, max_length)
