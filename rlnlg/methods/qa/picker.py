"""Choosing answers in unlabelled text, with a small model of where people put theirs."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rlnlg.methods.qa.crops import Corpus, Crop, Spans, slide
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.layers import (
    MASKED,
    SpanScorer,
    SpanScores,
    TokenEmbedding,
    bigru,
    drop,
    rngs,
)
from rlnlg.methods.qa.lexicon import Words
from rlnlg.nn.protocol import Tree
from rlnlg.training.optimizer import Learner, Optimizer

_WINDOW = 128
_CANDIDATES = 32  # kept from each window
_TOKENS_PER_ANSWER = 8  # so a heading gives no answer, and one sentence few


class Picker(nn.Module):
    """P(answer | paragraph), with no question."""

    size: int
    dropout: float
    longest_answer: int

    @nn.compact
    def __call__(self, knowledge: Knowledge, words: Words) -> SpanScores:
        tokens = TokenEmbedding(self.size, self.dropout)(words, knowledge.vectors_of(words))
        inputs = [drop(self, tokens, self.dropout), knowledge.rarity[words.id][..., None]]
        states = drop(self, bigru(self.size, inputs, words, "encoder"), self.dropout)
        return SpanScorer(self.longest_answer)(states, jnp.ones((len(states), 1)), words.real)


@jax.jit(static_argnames="picker")
def picker_loss(
    picker: Picker, params: Tree, knowledge: Knowledge, crop: Crop, key: PRNGKeyArray | None = None
) -> Array:
    spans = picker.apply(params, knowledge, crop.words, rngs=rngs(key))
    return -spans.log_probability(crop.first, crop.last).mean()  # type: ignore[union-attr]


@jax.jit(static_argnames="picker", donate_argnames="learner")
def picker_step(
    picker: Picker,
    optimizer: Optimizer,
    learner: Learner,
    knowledge: Knowledge,
    crop: Crop,
    key: PRNGKeyArray,
) -> tuple[Learner, dict[str, Array]]:
    key = jax.random.fold_in(key, learner.step)
    return optimizer.minimize(learner, lambda p: (picker_loss(picker, p, knowledge, crop, key), {}))


def pick_answers(
    picker: Picker,
    params: Tree,
    knowledge: Knowledge,
    corpus: Corpus,
    rows: np.ndarray,
    *,
    count: int,
    random: np.random.Generator | None = None,
) -> Spans:
    """Up to `count` answers that do not overlap in each of some texts.

    They are drawn from the picker's distribution or, without `random`, are its likeliest.
    """
    candidates: dict[int, list[tuple[float, int, int]]] = {}
    for windows in slide(corpus.lengths[rows], _WINDOW, _WINDOW - picker.longest_answer):
        words = corpus.window(rows[windows.rows], windows.width, windows.starts)
        scores, index = jax.device_get(_likeliest(picker, params, knowledge, words))
        first, extra = np.divmod(index, picker.longest_answer)
        first += windows.starts[:, None]
        if random is not None:
            scores = scores + random.gumbel(size=scores.shape)
        for place in np.flatnonzero(windows.rows >= 0):
            found = zip(scores[place], first[place], first[place] + extra[place], strict=True)
            candidates.setdefault(rows[windows.rows[place]], []).extend(found)
    return Spans.of(
        (row, first, last)
        for row in sorted(candidates)
        for first, last in _apart(candidates[row], answers_for(corpus.lengths[row], count))
    )


def answers_for(tokens: int, count: int) -> int:
    return min(count, tokens // _TOKENS_PER_ANSWER)


def _apart(candidates: list[tuple[float, int, int]], count: int) -> list[tuple[int, int]]:
    chosen: list[tuple[int, int]] = []
    for score, first, last in sorted(candidates, reverse=True):
        if len(chosen) == count or score < MASKED / 2:
            break
        if all(last < start or first > end for start, end in chosen):
            chosen.append((first, last))
    return sorted(chosen)


@jax.jit(static_argnames="picker")
def _likeliest(
    picker: Picker, params: Tree, knowledge: Knowledge, words: Words
) -> tuple[Array, Array]:
    spans: SpanScores = picker.apply(params, knowledge, words)  # type: ignore[assignment]
    log_probs = spans.scores.reshape(len(words.id), -1) - spans.log_total[:, None]
    return jax.lax.top_k(log_probs, _CANDIDATES)
