"""The one interface between text generators and everything that decodes or trains them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

# Any nest of arrays. Sources, memories, carries and features have the batch as their first axis.
Tree = Any


class Model(Protocol):
    """An encoder-decoder as four pure functions.

    A model holds sizes and no arrays. It must be hashable, so that it can be a static argument of
    `jax.jit`; a frozen dataclass is. Sequences are padded on the right and end with `eos_id`.

    Three members are optional. If the carry is a cache, the decoders call `reserve(carry, steps)`
    for one with room for that many steps in all. If `shares_sources` is true, `step` and `unroll`
    are given one row of memory or source for all the neighbouring samples or beams that share it.
    `projection(params)` is `project` with the weights bound, for a model that must read them early.
    """

    @property
    def pad_id(self) -> int: ...

    @property
    def bos_id(self) -> int: ...

    @property
    def eos_id(self) -> int: ...

    def encode(self, params: Tree, source: Tree) -> tuple[Tree, Tree]:
        """The memory, which stays fixed while decoding, and the first carry."""

    def step(
        self, params: Tree, memory: Tree, carry: Tree, token: Int[Array, " batch"]
    ) -> tuple[Float[Array, "batch vocabulary"], Tree]:
        """Reads one token, `bos_id` at first. Gives the next token's logits and the new carry."""

    def unroll(
        self,
        params: Tree,
        source: Tree,
        target: Int[Array, "batch length"],
        key: PRNGKeyArray | None = None,
    ) -> Tree:
        """Features `[batch, length, ...]`, where position t predicts `target[:, t]`.

        Dropout is on only when there is a key.
        """

    def project(self, params: Tree, features: Tree) -> Float[Array, "*tokens vocabulary"]:
        """Each token's logits from its own features, whatever the leading axes."""


def bound_projection(model: Model, params: Tree) -> Callable[[Tree], Array]:
    projection = getattr(model, "projection", None)
    return projection(params) if projection else partial(model.project, params)


def shift_right(target: Int[Array, "batch length"], bos_id: int) -> Int[Array, "batch length"]:
    """The tokens that a decoder reads while it predicts `target`."""
    return jnp.pad(target[:, :-1], ((0, 0), (1, 0)), constant_values=bos_id)


def length_mask(lengths: Int[Array, "*batch"], width: int) -> Bool[Array, "*batch width"]:
    return jnp.arange(width) < lengths[..., None]


def unpadded_lengths(tokens: Int[Array, "*batch length"], pad_id: int) -> Int[Array, "*batch"]:
    """The position after each row's last real token."""
    return jnp.max(jnp.where(tokens != pad_id, jnp.arange(1, tokens.shape[-1] + 1), 0), axis=-1)


def until_the_end(
    target: Int[Array, "batch length"], pad_id: int, eos_id: int
) -> Bool[Array, "batch length"]:
    """Before its end token, a sample may hold the padding id as a token like any other."""
    lengths = unpadded_lengths(target, pad_id)
    ended = jnp.take_along_axis(target, lengths[:, None] - 1, 1)[:, 0] == eos_id
    return length_mask(jnp.where(ended, lengths, target.shape[1]), target.shape[1])


def repeat_rows(tree: Tree, times: int) -> Tree:
    """Each row `times` times in a run: a, a, b, b."""
    return jax.tree.map(lambda leaf: jnp.repeat(leaf, times, axis=0), tree)
