"""The tokenizer and encoder-decoder that a method starts from: new, a run's, or pretrained."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import jax
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.nn.t5 import T5
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training import settings
from rlnlg.training.pretrained import loading, starting
from rlnlg.training.run import Run
from rlnlg.training.stage import Context, Stage

# A stage that calls `starting_weights` declares these settings, and "tokenizer" as a parent.
STARTING_SETTINGS = ("inputs.init", "inputs.pretrained")

_LOG = logging.getLogger(__name__)


class Backbone(NamedTuple):
    tokenizer: Tokenizer
    model: Seq2Seq | T5

    @classmethod
    def from_output(cls, output: dict[str, Any]) -> Backbone:
        """Rebuilds both from the output of the tokenizer stage."""
        tokenizer = Tokenizer(output["tokenizer"])
        if "t5" in output:
            return cls(tokenizer, starting.rebuild(output["t5"]))
        return cls(tokenizer, Seq2Seq(vocabulary_size=tokenizer.size, **output["model"]))


def tokenizer_stage(training_texts: Callable[[Any], Iterable[str]]) -> Stage:
    """Learns the tokenizer from `training_texts(data)`, or takes one. Fixes the architecture."""

    def build(context: Context) -> dict[str, Any]:
        config = context.config
        if config.inputs.init and config.inputs.pretrained:
            raise UserError("Give --init or --pretrained, not both.")
        if output := pretrained_start(config, training_texts(context.data)):
            return output
        if config.inputs.init:
            output = _run_to_start_from(config).output("tokenizer")
            starting.require_spellable(Tokenizer(output["tokenizer"]), training_texts(context.data))
            return output
        tokenizer = Tokenizer.train(training_texts(context.data), **config.tokenizer)
        output = {"tokenizer": tokenizer.serialized, "model": config.model.to_dict()}
        Backbone.from_output(output)  # A bad architecture should fail before anything is saved.
        return output

    own_settings = ("tokenizer", "model", "pretrained")
    return Stage("tokenizer", build, settings=(*own_settings, *STARTING_SETTINGS))


def starting_weights(context: Context, model: Seq2Seq | T5) -> Tree:
    if context.config.inputs.init:
        return generator_weights(_run_to_start_from(context.config))
    if isinstance(model, T5):
        return pretrained_weights(model, context.config, context.key)
    return _random_weights(model, context.key)


def pretrained_start(config: ConfigDict, texts: Iterable[str]) -> dict[str, Any] | None:
    """What a run keeps of the model that `--pretrained` names, if it names one."""
    if not config.inputs.pretrained:
        if config.pretrained.to_dict() != settings.PRETRAINED:
            raise UserError("The pretrained.* settings need --pretrained.")
        return None
    output = starting.describe(config.inputs.pretrained, **config.pretrained)
    starting.require_spellable(Tokenizer(output["tokenizer"]), texts)
    return output


def pretrained_weights(model: T5, config: ConfigDict, key: PRNGKeyArray) -> Tree:
    """What will train: new adapters, or else all of the model's own weights."""
    if model.adapter_rank:
        return _random_weights(model, key)
    return loading.load(config.inputs.pretrained).params


def generator_weights(run: Run) -> Tree:
    """The weights of a run's main generator. `config.generator` names their stage."""
    stage = run.config.generator
    if not run.holds(stage) and run.holds("mle"):
        # A reward that crashed should not cost the likelihood training before it.
        _LOG.info("%s has not finished %s, so its mle weights are taken.", run.folder, stage)
        stage = "mle"
    return run.output(stage)


@partial(jax.jit, static_argnums=0)
def _random_weights(model: Seq2Seq | T5, key: PRNGKeyArray) -> Tree:
    return model.init(key)


def _run_to_start_from(config: ConfigDict) -> Run:
    run = Run(config.inputs.init)
    if "generator" not in run.config:
        raise UserError(f"--init: a run of {run.config.method} has no encoder-decoder to give.")
    return run
