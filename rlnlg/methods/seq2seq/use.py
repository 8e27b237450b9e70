"""A trained run, ready to write."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from rlnlg.text.words import tidy
from rlnlg.training.backbone import Backbone
from rlnlg.training.generation import Decoding, Generator
from rlnlg.training.run import Run
from rlnlg.training.settings import require_choice


@dataclass(frozen=True)
class Writer:
    """`options` are the fields of `Decoding`; with none, decoding is greedy. Sampling needs a key.

    `generator` holds the tokenizer, the model and its weights, for loops of your own.
    """

    generator: Generator
    max_length: int

    def generate(
        self, texts: Sequence[str], key: PRNGKeyArray | None = None, **options: Any
    ) -> list[str]:
        """An output for each text. A blank text gets a blank output."""
        if "n_best" in options:
            raise TypeError("generate gives one output a text. Call n_best for several.")
        return [outputs[0] for outputs in self.n_best(texts, key, **options)]

    def n_best(
        self, texts: Sequence[str], key: PRNGKeyArray | None = None, **options: Any
    ) -> list[list[str]]:
        """`n_best` outputs for each text: the best of the beam, or samples."""
        if isinstance(texts, str):
            raise TypeError("Pass a list of texts, not one string.")
        options.setdefault("max_length", self.max_length)
        decoding = Decoding(**options)
        texts = [tidy(text) for text in texts]
        written = iter(self.generator.n_best([text for text in texts if text], decoding, key))
        return [next(written) if text else [""] for text in texts]


def systems(config: ConfigDict) -> list[str]:
    """The rows of a run's results, each named after the stage that trains it."""
    return ["mle", *["mle_longer"] * (config.mle_longer.max_steps > 0), "rl"]


def load(run: Run, system: str | None = None) -> Writer:
    require_choice("--system", system or "rl", systems(run.config))
    tokenizer, model = Backbone.from_output(run.output("tokenizer"))
    params = jax.device_put(run.output(system or "rl"))
    return Writer(Generator(tokenizer, model, params), run.config.data.max_length)
