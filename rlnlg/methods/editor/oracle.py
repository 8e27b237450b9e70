"""What an editor that sees the target knows: which edits bring the text nearer to it.

Distance counts replacements, insertions, deletions and swaps of neighbours. An edit helps if it
lies on a shortest script, which two tables show for all edits at once: the distances between all
prefixes, and between all suffixes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from rlnlg.methods.editor.edits import Kind, Options, Text, shifted
from rlnlg.methods.editor.lexicon import PAD_ID

_FAR = 10_000


class Repairs(NamedTuple):
    """At each place, the target words worth writing (padding elsewhere), and the other repairs."""

    replace: Int[Array, "batch width target"]
    insert: Int[Array, "batch width target"]
    delete: Bool[Array, "batch width"]
    swap: Bool[Array, "batch width"]

    def wrong_places(self) -> Bool[Array, "batch width"]:
        written = (self.replace != PAD_ID) | (self.insert != PAD_ID)
        return written.any(axis=-1) | self.delete | self.swap

    def among(self, options: Options) -> Bool[Array, "batch width slots"]:
        """The legal options that are repairs."""

        def offered(wanted: Array) -> Array:
            return (options.words[:, :, None, :] == wanted[..., None]).any(axis=2)

        return options.legal & (
            (options.kinds == Kind.REPLACE) & offered(self.replace)
            | (options.kinds == Kind.INSERT) & offered(self.insert)
            | (options.kinds == Kind.DELETE) & self.delete[..., None]
            | (options.kinds == Kind.SWAP) & self.swap[..., None]
        )


def find_repairs(text: Text, target: Text) -> Repairs:
    both_ways = (jnp.concatenate([ids, ids[:, ::-1]]) for ids in (text, target))
    before, backwards = jnp.split(prefix_distances(*both_ways), 2)
    after = jnp.pad(backwards[:, ::-1, ::-1], ((0, 0), (0, 2), (0, 2)), constant_values=_FAR)
    width, target_width = text.shape[1], target.shape[1]

    def shortens(text_words: int, target_words: int) -> Bool[Array, "batch width target"]:
        """Whether one edit that uses up so many words of each side is on a shortest script."""
        rest = after[:, text_words:, target_words:][:, :width, :target_width]
        return before[:, :-1, :-1] + 1 + rest == before[:, -1:, -1:]

    here, wanted = text[:, :, None], target[:, None, :]
    crossed = (here == shifted(target, 1)[:, None, :]) & (shifted(text, 1)[:, :, None] == wanted)
    real = (here != PAD_ID) & (wanted != PAD_ID)
    return Repairs(
        replace=jnp.where(real & shortens(1, 1), wanted, PAD_ID),
        insert=jnp.where(real & shortens(0, 1), wanted, PAD_ID),
        delete=(real & shortens(1, 0)).any(axis=-1),
        swap=(real & crossed & shortens(2, 2)).any(axis=-1),
    )


def prefix_distances(text: Text, target: Text) -> Int[Array, "batch width+1 target+1"]:
    """The distance between each prefix of the text and each of the target. Padding is free."""
    # The batch is the last axis here, so that every operation runs along it.
    wanted, previous_wanted = target.T, shifted(target, -1).T
    inserting = jnp.pad(jnp.cumsum(wanted != PAD_ID, axis=0), ((1, 0), (0, 0)))
    reachable = jnp.tri(len(inserting), dtype=bool).T[..., None]

    def moved_down(row: Array, places: int) -> Array:
        return jnp.pad(row, ((places, 0), (0, 0)), constant_values=_FAR)[: len(inserting)]

    def next_row(rows: tuple[Array, Array], words: Array) -> tuple[tuple[Array, Array], Array]:
        (older, old), (word, previous_word) = rows, words
        crossed = (word == previous_wanted) & (previous_word == wanted)
        replacing = old[:-1] + (word != wanted)
        swapping = jnp.where(crossed, moved_down(older, 2)[1:] + 1, _FAR)
        row = jnp.minimum(old + (word != PAD_ID), moved_down(jnp.minimum(replacing, swapping), 1))
        # Any run of insertions may follow. One masked minimum compiles far faster than `cummin`.
        row = jnp.where(reachable, (row - inserting)[:, None], _FAR).min(axis=0) + inserting
        return (old, row), row

    words = jnp.stack([text.T, shifted(text, -1).T], axis=1)
    _, rows = jax.lax.scan(next_row, (inserting + _FAR, inserting), words)
    return jnp.concatenate([inserting[None], rows]).transpose(2, 0, 1)
