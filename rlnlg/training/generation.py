"""Text in, text out: a tokenizer, a model and its weights around the decoders."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from rlnlg.decoding.beam import beam_search
from rlnlg.decoding.stepwise import greedy, sample
from rlnlg.errors import UserError
from rlnlg.nn.protocol import Model, Tree
from rlnlg.text.batching import NO_ROW, Sequences, by_length
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.devices import shard_rows

MAX_SOURCE_TOKENS = 4096
MAX_OUTPUT_TOKENS = 4096

_ROWS_AT_ONCE = 256  # Beams and samples count as rows.


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """How to decode. An option that would have no effect is refused."""

    max_length: int = 128
    beam: int = 1
    length_penalty: float = 0.0
    n_best: int = 1  # Outputs for each input: the best of the beam, or samples.
    temperature: float = 0.0  # Above zero, outputs are sampled.
    top_k: int = 0
    top_p: float = 1.0
    no_repeat_ngram: int = 0
    banned: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        sampling, cut = self.temperature > 0, self.top_k > 0 or self.top_p < 1
        faults = {
            "max_length, beam and n_best must be at least 1": (
                min(self.max_length, self.beam, self.n_best) < 1
            ),
            f"max_length may be {MAX_OUTPUT_TOKENS} at most, and beam and n_best {_ROWS_AT_ONCE}": (
                self.max_length > MAX_OUTPUT_TOKENS or max(self.beam, self.n_best) > _ROWS_AT_ONCE
            ),
            "temperature and length_penalty must be numbers": (
                not math.isfinite(self.temperature + self.length_penalty)
            ),
            "temperature, top_k and no_repeat_ngram must not be negative": (
                min(self.temperature, self.top_k, self.no_repeat_ngram) < 0
            ),
            "top_p must be above 0 and at most 1": not 0 < self.top_p <= 1,
            "a beam cannot be combined with a temperature": sampling and self.beam > 1,
            "top_k and top_p need a temperature above 0": cut and not sampling,
            "length_penalty needs a beam above 1": self.length_penalty != 0 and self.beam == 1,
            "n_best needs as wide a beam, or a temperature": self.n_best > self.beam
            and not sampling,
        }
        for message, faulty in faults.items():
            if faulty:
                raise UserError(f"Decoding: {message}.")


class Generator(NamedTuple):
    tokenizer: Tokenizer
    model: Model
    params: Tree

    def __call__(
        self, texts: Sequence[str], decoding: Decoding, key: PRNGKeyArray | None = None
    ) -> list[str]:
        """One output for each text."""
        return [outputs[0] for outputs in self.n_best(texts, decoding, key)]

    def n_best(
        self, texts: Sequence[str], decoding: Decoding, key: PRNGKeyArray | None = None
    ) -> list[list[str]]:
        """`decoding.n_best` outputs for each text. Sampling needs a key."""
        if decoding.temperature > 0 and key is None:
            raise ValueError("Sampling needs a key.")
        outputs: list[list[str]] = [[] for _ in texts]
        batches = by_length(
            [self._encode(texts)],
            batch_size=min(64, _ROWS_AT_ONCE // max(decoding.beam, decoding.n_best)),
            pad_id=self.model.pad_id,
            min_width=32,
        )
        params = jax.device_put(self.params)
        for number, (rows, (source,)) in enumerate(batches):
            real = rows != NO_ROW
            # A filler row might never end. A copy of a real one ends with it.
            source = np.where(real[:, None], source, source[0])
            batch_key = None if key is None else jax.random.fold_in(key, number)
            tokens = decode(self.model, params, shard_rows(source), decoding, batch_key)
            for row, hypotheses in zip(rows[real], np.asarray(tokens), strict=False):
                outputs[row] = self.tokenizer.decode(hypotheses)
        return outputs

    def _encode(self, texts: Sequence[str]) -> Sequences:
        sources = self.tokenizer.encode(texts)
        for row in np.flatnonzero(sources.lengths > MAX_SOURCE_TOKENS)[:1].tolist():
            raise UserError(
                f"The input that begins {texts[row][:40]!r} has {sources.lengths[row]:,} tokens, "
                f"and the limit is {MAX_SOURCE_TOKENS:,}."
            )
        return sources


@jax.jit(static_argnames=("model", "decoding"))
def decode(
    model: Model, params: Tree, source: Tree, decoding: Decoding, key: PRNGKeyArray | None = None
) -> Int[Array, "batch n_best length"]:
    """Calls the decoder that the options ask for."""
    shared: dict = {
        "max_length": decoding.max_length,
        "banned": decoding.banned,
        "no_repeat_ngram": decoding.no_repeat_ngram,
    }
    if decoding.temperature > 0:
        assert key is not None
        shared |= {"temperature": decoding.temperature, "top_k": decoding.top_k}
        top_p = decoding.top_p if decoding.top_p < 1 else None
        drawn = sample(model, params, source, key, samples=decoding.n_best, top_p=top_p, **shared)
        return drawn.tokens.reshape(-1, decoding.n_best, decoding.max_length)
    if decoding.beam > 1:
        shared |= {"width": decoding.beam, "length_penalty": decoding.length_penalty}
        return beam_search(model, params, source, **shared).tokens[:, : decoding.n_best]
    return greedy(model, params, source, **shared).tokens[:, None]
