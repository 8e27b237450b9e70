"""The paper's Q-network: the frozen decoder reads forward, and a new LSTM reads backward."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rlnlg.decoding.logits import largest
from rlnlg.decoding.scoring import map_tokens
from rlnlg.methods.editor.edits import Kind, Options, Text, Values, action_values, is_word
from rlnlg.methods.editor.lexicon import EOS_ID, PAD_ID, UNK_ID, Tables, known_index
from rlnlg.nn.attention import mask_scores, masked_mean
from rlnlg.nn.protocol import Tree
from rlnlg.nn.recurrent import CELLS, Recurrent
from rlnlg.nn.seq2seq import Seq2Seq, uniform_like

_INITIAL_RANGE = 0.15


class Frozen(NamedTuple):
    drafter: Tree
    tables: Tables  # Of the drafter's own vocabulary.


class _Reading(NamedTuple):
    """What the drafter makes of a text."""

    sentence: Float[Array, "batch hidden"]
    states: Float[Array, "batch width features"]  # Each predicts the word at its place.
    log_probs: Float[Array, "batch width hypotheses 2"]  # Of the hypothesis and the word in place.


@dataclass(frozen=True, kw_only=True)
class PaperNetwork:
    """Meets `Network`. Its only edit puts one of the drafter's likeliest words in a place.

    With one hypothesis it has the paper's literal actions, which cannot change a greedy draft.
    With more, the word in place is never offered.
    """

    drafter: Seq2Seq
    embedding_size: int
    hypotheses: int

    def init(self, key: PRNGKeyArray, frozen: Frozen) -> Tree:
        text = jnp.full((1, 2), EOS_ID)
        params = _Layers(self).init(key, text, self.options(frozen, text, text))["params"]
        return uniform_like(params, key, _INITIAL_RANGE)

    def options(self, frozen: Frozen, source: Text, text: Text) -> Options:
        drafter, size = self.drafter, self.drafter.vocabulary_size
        source, tokens = known_index(source, size), known_index(text, size)
        states = drafter.unroll(frozen.drafter, source, tokens)
        best, log_probs = map_tokens(
            partial(self._likeliest, frozen), is_word(text), states, tokens
        )
        words = jnp.asarray(frozen.tables.ids)[best]
        reading = _Reading(drafter.summarize(frozen.drafter, source), states, log_probs)
        kinds = jnp.full(self.hypotheses, Kind.REPLACE)
        return Options(kinds, words, is_word(text)[..., None] & is_word(words), reading)

    def values(
        self,
        params: Tree,
        source: Text,
        text: Text,
        options: Options,
        key: PRNGKeyArray | None = None,
    ) -> Values:
        values: Tree = _Layers(self).apply({"params": params}, text, options)
        return values

    def _likeliest(self, frozen: Frozen, states: Array, tokens: Array) -> tuple[Array, Array]:
        """Each place's hypotheses, and their log-probabilities beside that of the word in place."""
        logits, size = self.drafter.project(frozen.drafter, states), self.drafter.vocabulary_size
        offered, vocabulary = logits, jnp.arange(size)
        if self.hypotheses > 1:
            offered = mask_scores(logits, (vocabulary > UNK_ID) & (vocabulary != tokens[..., None]))
        _, best = largest(offered.reshape(-1, size), self.hypotheses)
        best = best.reshape(*tokens.shape, -1)
        both = jnp.stack(jnp.broadcast_arrays(best, tokens[..., None]), axis=-1)
        chosen = jnp.take_along_axis(logits[..., None], both, axis=-2)
        return best, chosen - jax.nn.logsumexp(logits, axis=-1)[..., None, None]


class _Layers(nn.Module):
    sizes: PaperNetwork

    @nn.compact
    def __call__(self, text: Text, options: Options) -> Values:
        drafter, reading, mask = self.sizes.drafter, options.features, text != PAD_ID
        size = drafter.vocabulary_size
        embed = nn.Embed(size, self.sizes.embedding_size)
        start = (reading.sentence,) * CELLS["lstm"].states
        backward, _ = Recurrent(drafter.hidden_size, reverse=True)(
            embed(known_index(text, size)), mask, start
        )
        features = jnp.concatenate([reading.states, backward], axis=-1)

        hypotheses = [embed(known_index(options.words, size)), reading.log_probs / jnp.log(size)]
        hidden = jnp.tanh(
            nn.Dense(drafter.hidden_size)(features)[:, :, None]
            + nn.Dense(drafter.hidden_size)(jnp.concatenate(hypotheses, axis=-1))
        )
        pooled = masked_mean(features, mask)
        return Values(
            action_values(nn.Dense(1)(hidden)[..., 0], nn.Dense(1)(pooled)[:, 0], options)
        )
