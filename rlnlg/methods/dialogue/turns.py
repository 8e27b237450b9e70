"""Turns as token ids. A context is two turns end to end, each with its end token."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from rlnlg.nn.protocol import Model, unpadded_lengths
from rlnlg.text.batching import Sequences
from rlnlg.text.tokenizer import Tokenizer

Tokens = Int[Array, "batch length"]


class State(NamedTuple):
    """What a speaker replies to. `earlier` is its own last turn, or all padding if it has none."""

    earlier: Tokens
    message: Tokens

    def context(self, pad_id: int, width: int) -> Int[Array, "batch width"]:
        """The last `width` tokens of the two turns: `encode_contexts`, inside `jit`."""
        first, second = (unpadded_lengths(turn, pad_id)[:, None] for turn in self)
        places = jnp.arange(width) + jnp.maximum(first + second - width, 0)
        places = jnp.where(places < first, places, places - first + self.earlier.shape[1])
        both = jnp.concatenate(self, axis=1)
        return jnp.take_along_axis(both, places, axis=1, mode="fill", fill_value=pad_id)


def closed(model: Model, reply: Tokens) -> Tokens:
    """Gives an end token to a reply that ran out of room, since every source has one."""
    return reply.at[:, -1].set(jnp.where(reply[:, -1] == model.pad_id, model.pad_id, model.eos_id))


def encode_replies(tokenizer: Tokenizer, texts: Sequence[str], width: int) -> Sequences:
    """Each text's first tokens. One that is cut has no end token, as it does not end there."""
    whole = tokenizer.encode(texts)
    return Sequences(whole.tokens, whole.starts, np.minimum(whole.lengths, width))


def encode_messages(tokenizer: Tokenizer, texts: Sequence[str], width: int) -> Sequences:
    """Each text's last tokens, which are what a reply answers. An empty text has none."""
    whole = tokenizer.encode(texts)
    lengths = np.minimum(whole.lengths, width) * np.array([*map(bool, texts)], bool)
    return Sequences(whole.tokens, whole.starts + whole.lengths - lengths, lengths)


def encode_contexts(
    tokenizer: Tokenizer, earlier: Sequence[str], messages: Sequence[str], width: int
) -> Sequences:
    """The last tokens of each pair of turns. With no turns at all, the end token stands alone."""
    first, second = (encode_messages(tokenizer, texts, width) for texts in (earlier, messages))
    joined = (first[row].tolist() + second[row].tolist() for row in range(len(first)))
    return Sequences.of(ids[-width:] or [tokenizer.eos_id] for ids in joined)


def never_said(tokenizer: Tokenizer, model: Model) -> tuple[int, ...]:
    return tuple(sorted({model.pad_id, model.bos_id, tokenizer.unk_id}))
