"""The tokenizer and encoder-decoder that a method starts from: new, or another run's."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import jax
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.run import Run
from rlnlg.training.stage import Context, Stage

# A stage that calls `starting_weights` declares these settings, and "tokenizer" as a parent.
STARTING_SETTINGS = ("inputs.init",)


class Backbone(NamedTuple):
    tokenizer: Tokenizer
    model: Seq2Seq

    @classmethod
    def from_output(cls, output: dict[str, Any]) -> "Backbone":
        """Rebuilds both from the output of the tokenizer stage."""
        tokenizer = Tokenizer(output["tokenizer"])
        return cls(tokenizer, Seq2Seq(vocabulary_size=tokenizer.size, **output["model"]))


def tokenizer_stage(training_texts: Callable[[Any], Iterable[str]]) -> Stage:
    """Learns the tokenizer from `training_texts(data)` and fixes the model's architecture."""

    def build(context: Context) -> dict[str, Any]:
        config = context.config
        if config.inputs.init:
            return _run_to_start_from(config).output("tokenizer")
        tokenizer = Tokenizer.train(training_texts(context.data), **config.tokenizer)
        output = {"tokenizer": tokenizer.serialized, "model": config.model.to_dict()}
        Backbone.from_output(output)  # A bad architecture should fail before anything is saved.
        return output

    return Stage("tokenizer", build, settings=("tokenizer", "model", *STARTING_SETTINGS))


def starting_weights(context: Context, model: Seq2Seq) -> Tree:
    if context.config.inputs.init:
        return generator_weights(_run_to_start_from(context.config))
    return _random_weights(model, context.key)


def generator_weights(run: Run) -> Tree:
    """The weights of a run's main generator. `config.generator` names their stage."""
    return run.output(run.config.generator)


@partial(jax.jit, static_argnums=0)
def _random_weights(model: Seq2Seq, key: PRNGKeyArray) -> Tree:
    return model.init(key)


def _run_to_start_from(config: ConfigDict) -> Run:
    run = Run(config.inputs.init)
    if "generator" not in run.config:
        raise UserError(f"--init: a run of {run.config.method} has no encoder-decoder to give.")
    return run
