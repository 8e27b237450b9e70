"""The decision process: texts, the edits on offer, and what an edit does.

A text is word ids, then the end token, then padding. Each place offers the same slots, and a slot
has a fixed kind. An action is `place * slots + slot`; the one after the last of those is to stop.
"""

from enum import IntEnum
from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.methods.editor.lexicon import EOS_ID, PAD_ID
from rlnlg.nn.attention import mask_scores
from rlnlg.nn.protocol import Tree

Text = Int[Array, "batch width"]


class Kind(IntEnum):
    REPLACE = 0
    INSERT = 1  # Before the place.
    DELETE = 2
    SWAP = 3  # With the next word.
    STOP = 4


class Options(NamedTuple):
    kinds: Int[Array, " slots"]
    words: Int[Array, "batch width slots"]  # What a replacement or an insertion would write.
    legal: Bool[Array, "batch width slots"]
    features: Tree = None  # Whatever else the network worked out on the way.


class Values(NamedTuple):
    actions: Float[Array, "batch actions"]  # Q-values, with illegal edits masked.
    # For imitation: at each place, the log-probability of each slot and, last, of keeping it.
    log_probs: Float[Array, "batch width slots+1"] | None = None


class Edit(NamedTuple):
    kind: Int[Array, " batch"]
    place: Int[Array, " batch"]
    word: Int[Array, " batch"]


class Network(Protocol):
    """A hashable Q-network. `frozen` holds the arrays that it reads and does not learn."""

    def init(self, key: PRNGKeyArray, frozen: Tree) -> Tree: ...

    def options(self, frozen: Tree, source: Text, text: Text) -> Options: ...

    def values(
        self,
        params: Tree,
        source: Text,
        text: Text,
        options: Options,
        key: PRNGKeyArray | None = None,
    ) -> Values: ...


def is_word(text: Int[Array, "..."]) -> Bool[Array, "..."]:
    return text > EOS_ID


def horizon(source: Text, text: Text) -> Int[Array, " batch"]:
    """The most edits in an episode: twice the sentence's length."""
    return 2 * jnp.maximum(is_word(source).sum(axis=1), is_word(text).sum(axis=1))


def shifted(text: Text, offset: int) -> Text:
    """At each place, the word `offset` places on."""
    padded = jnp.pad(text, ((0, 0), (abs(offset), abs(offset))), constant_values=PAD_ID)
    return padded[:, abs(offset) + offset :][:, : text.shape[1]]


def legal_edits(text: Text, kinds: Array, words: Array) -> Bool[Array, "batch width slots"]:
    """The edits that change the text and leave it well formed."""
    here, following = text[..., None], shifted(text, 1)[..., None]
    has_room = text[:, -1:, None] == PAD_ID
    return (
        (kinds == Kind.REPLACE) & is_word(here) & is_word(words) & (words != here)
        | (kinds == Kind.INSERT) & (here != PAD_ID) & is_word(words) & has_room
        | (kinds == Kind.DELETE) & is_word(here)
        | (kinds == Kind.SWAP) & is_word(following) & (following != here)
    )


def with_stop(edits: Float[Array, "batch width slots"], stop: Array | float) -> Array:
    """A number for each edit, and one for stopping, laid out as actions."""
    last = jnp.broadcast_to(jnp.asarray(stop, edits.dtype), len(edits))
    return jnp.concatenate([edits.reshape(len(edits), -1), last[:, None]], axis=1)


def action_values(edits: Array, stop: Array | float, options: Options) -> Array:
    return with_stop(mask_scores(edits, options.legal), stop)


def edit_of(action: Int[Array, " batch"], options: Options) -> Edit:
    batch, width, slots = options.words.shape
    place, slot = jnp.divmod(action, slots)
    kind = jnp.where(place == width, Kind.STOP, options.kinds[slot])
    return Edit(kind, place, options.words[jnp.arange(batch), jnp.minimum(place, width - 1), slot])


def apply_edit(text: Text, edit: Edit) -> Text:
    kind, place, word = (field[:, None] for field in edit)
    offset = jnp.arange(text.shape[1]) - place
    writes = ((kind == Kind.REPLACE) | (kind == Kind.INSERT)) & (offset == 0)
    pulls = (kind == Kind.DELETE) & (offset >= 0) | (kind == Kind.SWAP) & (offset == 0)
    pushes = (kind == Kind.INSERT) & (offset > 0) | (kind == Kind.SWAP) & (offset == 1)
    moved = jnp.where(pulls, shifted(text, 1), jnp.where(pushes, shifted(text, -1), text))
    return jnp.where(writes, word, moved)
