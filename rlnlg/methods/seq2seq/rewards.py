"""Named and weighted rewards: on token ids inside the jitted rollout, or on text outside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.seq2seq.config import reward_weights
from rlnlg.methods.seq2seq.data import TokenExamples
from rlnlg.metrics.bleu import before_end, sentence_bleu
from rlnlg.metrics.chrf import sentence_chrfs
from rlnlg.metrics.repetition import repetition
from rlnlg.metrics.rouge import rouge_l
from rlnlg.text.pairs import Pair
from rlnlg.training.devices import to_host

Tokens = Int[Array, "batch length"]
TextReward = Callable[[list[str], list[Pair]], Sequence[float]]
Scores = dict[str, Any]  # For each reward's name, an array `[inputs, outputs of each]`.


@dataclass(frozen=True)
class TokenReward:
    """Marks a JAX function `(outputs, examples) -> a float for each row` as a reward on ids.

    Use it as a decorator. The function then runs inside the jitted rollout, on `[batch, length]`
    ids and the matching rows of `TokenExamples`.
    """

    function: Callable[[Tokens, TokenExamples], Float[Array, " batch"]]

    def __call__(self, outputs: Tokens, examples: TokenExamples) -> Float[Array, " batch"]:
        return self.function(outputs, examples)


TokenRewards = tuple[tuple[str, TokenReward], ...]  # Hashable, to be a static argument.


@dataclass(frozen=True)
class Rewards:
    weights: dict[str, float]
    on_tokens: TokenRewards
    on_text: dict[str, TextReward]

    @classmethod
    def from_config(cls, config: ConfigDict, own: TokenReward | TextReward | None) -> Rewards:
        known: dict[str, Any] = {
            "bleu": TokenReward(_bleu),
            "chrf": _chrf,
            "rouge_l": TokenReward(_rouge_l),
            "length": TokenReward(_Length(config.rl.wanted_length)),
            "repetition": TokenReward(_no_repetition),
            "own": own,
        }
        weights = reward_weights(config)
        on_tokens = {name: known[name] for name in weights if isinstance(known[name], TokenReward)}
        on_text = {name: known[name] for name in weights if name not in on_tokens}
        return cls(weights, tuple(on_tokens.items()), on_text)

    def complete(
        self,
        token_scores: Scores,
        outputs: Int[Array, "batch each length"],
        pairs: list[Pair],
        decode: Callable[[Any], list[str]],
    ) -> Scores:
        """Adds the rewards on text to those on ids. Gives `reward` and each `reward/NAME`."""
        batch, each, _ = outputs.shape
        scores, outputs = to_host((token_scores, outputs))
        if self.on_text:
            texts = decode(outputs.reshape(batch * each, -1))
            repeated = [pair for pair in pairs for _ in range(each)]
            for name, reward in self.on_text.items():
                scores[name] = np.asarray(reward(texts, repeated), np.float32).reshape(batch, each)
        for name, values in scores.items():
            for row, column in np.argwhere(~np.isfinite(values))[:1]:
                (output,) = decode(outputs[row, column, None])
                raise reward_error(name, f"gave {values[row, column]}", output, pairs[row])
        terms = {f"reward/{name}": scores[name] for name in self.weights}
        total = sum(weight * scores[name] for name, weight in self.weights.items())
        return {"reward": total} | terms if terms else {}


@jax.jit(static_argnames="rewards")
def score_tokens(
    rewards: TokenRewards, outputs: Int[Array, "batch each length"], examples: TokenExamples
) -> Scores:
    batch, each, _ = outputs.shape
    repeated = jax.tree.map(lambda leaf: jnp.repeat(leaf, each, axis=0), examples)
    flat = outputs.reshape(batch * each, -1)
    return {name: reward(flat, repeated).reshape(batch, each) for name, reward in rewards}


def reward_error(name: str, problem: str, output: str, pair: Pair) -> UserError:
    return UserError(
        f"The {name} reward {problem} for the input {pair.source[:200]!r} and the output "
        f"{output[:200]!r}. What was saved before is intact."
    )


def _ends(examples: TokenExamples) -> dict[str, int]:
    return {"pad_id": examples.tokenizer.pad_id, "eos_id": examples.tokenizer.eos_id}


def _bleu(outputs: Tokens, examples: TokenExamples) -> Array:
    return sentence_bleu(outputs, examples.targets, **_ends(examples))


def _rouge_l(outputs: Tokens, examples: TokenExamples) -> Array:
    return rouge_l(outputs, examples.targets, **_ends(examples))


def _no_repetition(outputs: Tokens, examples: TokenExamples) -> Array:
    return 1 - repetition(outputs, **_ends(examples))


def _chrf(outputs: list[str], pairs: list[Pair]) -> list[float]:
    return sentence_chrfs(outputs, [pair.targets for pair in pairs])


@dataclass(frozen=True)
class _Length:
    """The shorter of the output's length and the wanted one, over the longer."""

    wanted: int

    def __call__(self, outputs: Tokens, examples: TokenExamples) -> Array:
        ends = examples.tokenizer.pad_id, examples.tokenizer.eos_id
        length = before_end(outputs, ends).sum(axis=-1)
        wanted = self.wanted or before_end(examples.targets[:, 0], ends).sum(axis=-1)
        return jnp.minimum(length, wanted) / jnp.maximum(length, wanted)
