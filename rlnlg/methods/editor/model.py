"""Our Q-network: it attends to the source, and can make every kind of edit."""

from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rlnlg.methods.editor.edits import (
    Kind,
    Options,
    Text,
    Values,
    action_values,
    is_word,
    legal_edits,
    shifted,
)
from rlnlg.methods.editor.lexicon import (
    ENDINGS,
    EOS_ID,
    PAD_ID,
    SHAPES,
    Tables,
    known_index,
    shape_and_ending,
)
from rlnlg.nn.attention import mask_scores, masked_mean
from rlnlg.nn.products import Dense
from rlnlg.nn.protocol import Tree
from rlnlg.nn.recurrent import Bidirectional

_TYPICAL_STAKE = 0.1  # About what one edit does to a sentence's BLEU.


@dataclass(frozen=True, kw_only=True)
class SourceAwareNetwork:
    """Meets `Network`, with the lexicon's `Tables` as its frozen part.

    Each place has a distribution over its edits and keeping the word, which imitation can train.
    With p for an edit's probability,

        Q(edit) = future + p * gain - (1 - p) * harm

    where Q-learning finds the gain and the harm at that place, and the future of the whole text.
    """

    lexicon_size: int
    embedding_size: int
    hidden_size: int
    reach: int
    dropout: float

    def init(self, key: PRNGKeyArray, frozen: Tables) -> Tree:
        text = jnp.full((1, 2), EOS_ID)
        return _Layers(self).init(key, text, text, self.options(frozen, text, text))["params"]

    def options(self, frozen: Tables, source: Text, text: Text) -> Options:
        frequent = jnp.broadcast_to(frozen.frequent, (*text.shape, len(frozen.frequent)))
        writable = jnp.concatenate([self.nearby(source), frequent], axis=-1)
        by_kind = {
            Kind.REPLACE: jnp.concatenate(
                [writable, jnp.asarray(frozen.forms)[known_index(text, self.lexicon_size)]], axis=-1
            ),
            Kind.INSERT: writable,
            Kind.DELETE: text[..., None],
            Kind.SWAP: text[..., None],
        }
        kinds = jnp.array([kind for kind, words in by_kind.items() for _ in range(words.shape[-1])])
        words = jnp.concatenate(list(by_kind.values()), axis=-1)
        return Options(kinds, words, legal_edits(text, kinds, words))

    def values(
        self,
        params: Tree,
        source: Text,
        text: Text,
        options: Options,
        key: PRNGKeyArray | None = None,
    ) -> Values:
        rngs = None if key is None else {"dropout": key}
        values: Tree = _Layers(self).apply({"params": params}, source, text, options, rngs=rngs)
        return values

    def nearby(self, source: Text) -> Int[Array, "batch width offsets"]:
        offsets = range(-self.reach, self.reach + 1)
        return jnp.stack([shifted(source, offset) for offset in offsets], axis=-1)


class _Layers(nn.Module):
    sizes: SourceAwareNetwork

    @nn.compact
    def __call__(self, source: Text, text: Text, options: Options) -> Values:
        sizes, mask = self.sizes, text != PAD_ID
        drop = nn.Dropout(sizes.dropout, deterministic=not self.has_rng("dropout"))
        source_words, words = self.embed(jnp.stack([source, text]))
        words = drop(words) + Dense(sizes.embedding_size)(self.matches(source, text))
        first, _ = Bidirectional(sizes.hidden_size, ragged=True)(words, mask)
        first += self.read_source(first, source_words, source != PAD_ID)
        second, _ = Bidirectional(sizes.hidden_size, ragged=True)(drop(first), mask)
        features = nn.relu(Dense(2 * sizes.hidden_size)(first + second))

        logits = Dense(len(options.kinds) + 1)(features)
        may_keep = jnp.pad(options.legal, ((0, 0), (0, 0), (0, 1)), constant_values=True)
        log_probs = jax.nn.log_softmax(mask_scores(logits, may_keep))

        # These start at zero, so after imitation alone an edit is made if it is likelier than not.
        stakes = Dense(2, kernel_init=nn.initializers.zeros)(features)
        gain, harm = jnp.split(_TYPICAL_STAKE * nn.softplus(stakes) / jnp.log(2), 2, axis=-1)
        pooled = masked_mean(features, mask)
        future, stop = _TYPICAL_STAKE * Dense(2, kernel_init=nn.initializers.zeros)(pooled).T
        edits = future[:, None, None] + jnp.exp(log_probs[..., :-1]) * (gain + harm) - harm
        return Values(action_values(edits, stop, options), log_probs)

    def embed(self, ids: Int[Array, "..."]) -> Float[Array, "... embedding"]:
        parts = (known_index(ids, self.sizes.lexicon_size), *shape_and_ending(ids))
        small = nn.initializers.normal(0.1)
        index, shape, ending = (
            nn.Embed(count, self.sizes.embedding_size, embedding_init=small)(part)
            for count, part in zip((self.sizes.lexicon_size, SHAPES, ENDINGS), parts, strict=True)
        )
        return 2 * (index + shape + ending)

    def matches(self, source: Text, text: Text) -> Float[Array, "batch width features"]:
        """Where each word stands in the source, and where the source ends."""
        nearby = self.sizes.nearby(source)
        anywhere = (text[:, :, None] == source[:, None, :]).any(axis=-1, keepdims=True)
        flags = [nearby == text[..., None], is_word(nearby), anywhere]
        return jnp.concatenate(flags, axis=-1).astype(jnp.float32)

    def read_source(self, states: Array, source_words: Array, mask: Array) -> Array:
        """Attention over the source's words, with a learnt preference for each distance."""
        size, limit = self.sizes.embedding_size, self.sizes.reach + 1
        places = jnp.arange(states.shape[1])
        bias = self.param("distance_bias", lambda _: -jnp.abs(jnp.arange(-limit, limit + 1.0)))
        scores = jnp.einsum("bqe,bke->bqk", Dense(size)(states) / size**0.5, source_words)
        scores += bias[jnp.clip(places - places[:, None], -limit, limit) + limit]
        weights = jax.nn.softmax(mask_scores(scores, mask[:, None, :]))
        read = jnp.einsum("bqk,bke->bqe", weights, source_words)
        return Dense(states.shape[-1], kernel_init=nn.initializers.zeros)(read)
