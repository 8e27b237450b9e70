"""The parts of a T5 block.

A frozen weight is a `jax.Ref`, so every weight is read as `weight[...]`, which suits an array too.
"""

from dataclasses import dataclass
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rlnlg.nn.attention import mask_scores
from rlnlg.nn.packing import Count, Packing, multiply

# An adapter's product is scaled by this over its rank, so one learning rate suits every rank.
ADAPTER_GAIN = 64.0

Heads = Float[Array, "batch heads length head_size"]


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The defaults are those of T5-small."""

    vocabulary_size: int = 32128
    width: int = 512
    heads: int = 8
    head_size: int = 64
    feed_forward_size: int = 2048
    encoder_layers: int = 6
    decoder_layers: int = 6
    gated: bool = False  # A gated GELU in place of the ReLU.
    tied: bool = True  # The output layer is the embedding table, scaled down.
    position_buckets: int = 32
    max_distance: int = 128
    epsilon: float = 1e-6
    pad_id: int = 0
    bos_id: int = 0
    eos_id: int = 1
    dropout: float = 0.0
    adapter_rank: int = 0
    dtype: str = "float32"  # Of products. Norms, softmaxes and the residual sum keep float32.


class KeysAndValues(NamedTuple):
    keys: Heads
    values: Heads


class Allowed(NamedTuple):
    """Which keys each query may see, and what their distance adds to the score."""

    mask: Bool[Array, "#batch #heads #queries keys"]
    bias: Float[Array, "heads queries keys"] | float = 0.0


class Layer(nn.Module):
    sizes: Architecture

    @nn.nowrap
    def drop(self, inputs: Array) -> Array:
        if not self.has_rng("dropout") or not self.sizes.dropout:
            return inputs
        rate = self.sizes.dropout
        kept = jax.random.bernoulli(self.make_rng("dropout"), 1 - rate, inputs.shape)
        return jnp.where(kept, inputs / (1 - rate), 0)


class Linear(Layer):
    """A product with no bias, plus a low-rank one (Hu et al., 2022) if there are adapters."""

    outputs: int

    @nn.compact
    def __call__(self, inputs: Array, real: Count) -> Array:
        size, rank, dtype = inputs.shape[-1], self.sizes.adapter_rank, self.sizes.dtype
        inputs = inputs.astype(dtype)
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (size, self.outputs))
        outputs = multiply(inputs, kernel[...].astype(dtype), real)
        if not rank:
            return outputs
        adapter = self.variables["adapters"]
        down, up = adapter["down"].astype(dtype), adapter["up"].astype(dtype)
        return outputs + (inputs @ down * (ADAPTER_GAIN / rank)) @ up


class Norm(Layer):
    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        scale = self.param("scale", nn.initializers.ones, (self.sizes.width,))
        mean_square = jnp.square(inputs).mean(axis=-1, keepdims=True)
        return inputs * jax.lax.rsqrt(mean_square + self.sizes.epsilon) * scale[...]


class PositionBias(Layer):
    bidirectional: bool

    @nn.compact
    def __call__(
        self, queries: Int[Array, " queries"], keys: int
    ) -> Float[Array, "heads queries keys"]:
        sizes, far = self.sizes, self.sizes.max_distance
        shape = (sizes.position_buckets, sizes.heads)
        table = self.param("table", nn.initializers.normal(1.0), shape)[...]
        by_offset = table[position_buckets(sizes.position_buckets, far, self.bidirectional)]
        offsets = jnp.clip(jnp.arange(keys) - queries[:, None], -far, far)
        return by_offset.T[:, offsets + far]


def position_buckets(count: int, far: int, bidirectional: bool) -> Int[np.ndarray, " offsets"]:
    """The bucket of a key at each offset from its query, from `-far` to `far`.

    Half of a direction's buckets hold one distance each, and the others widen geometrically.
    """
    offsets = np.arange(-far, far + 1)
    count = count // 2 if bidirectional else count
    distances = np.abs(offsets) if bidirectional else np.maximum(-offsets, 0)
    near = count // 2
    starts = np.concatenate([np.arange(near), np.geomspace(near, far, count - near, False)])
    buckets = np.searchsorted(starts, distances + 1e-9) - 1
    return buckets + count * (bidirectional & (offsets > 0))


class Attention(Layer):
    """What self-attention and cross-attention share. T5 does not scale the scores."""

    @nn.nowrap
    def split_heads(self, rows: Array, packing: Packing) -> list[Heads]:
        """The one, two or three projections that lie side by side in `rows`."""
        parts = rows.reshape(*rows.shape[:-1], -1, self.sizes.heads, self.sizes.head_size)
        return [packing.unpack(part).swapaxes(1, 2) for part in jnp.unstack(parts, axis=-3)]

    @nn.nowrap
    def mix(self, queries: Heads, seen: KeysAndValues, allowed: Allowed, packing: Packing) -> Array:
        scores = jnp.einsum("bhqs,bhks->bhqk", queries, seen.keys)
        scores = scores.astype(jnp.float32) + allowed.bias
        weights = self.drop(jax.nn.softmax(mask_scores(scores, allowed.mask)))
        mixed = (weights.astype(queries.dtype) @ seen.values).swapaxes(1, 2)
        return packing.pack(mixed.reshape(*mixed.shape[:2], -1))


class Cache(NamedTuple):
    """The keys and values of the tokens before `position`, and room for more."""

    seen: KeysAndValues
    position: Int[Array, ""]


class SelfAttention(Attention):
    @nn.compact
    def __call__(
        self, inputs: Array, packing: Packing, allowed: Allowed, cache: Cache | None
    ) -> tuple[Array, KeysAndValues]:
        sizes = self.sizes
        project = Linear(sizes, 3 * sizes.heads * sizes.head_size, name="query_key_value")
        projected = project(Norm(sizes, name="norm")(inputs), packing.real)
        queries, keys, values = self.split_heads(projected, packing)
        seen = KeysAndValues(keys, values)
        if cache is not None:
            seen = jax.tree.map(
                lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, cache.position, 2),
                cache.seen,
                seen,
            )
        mixed = self.mix(queries, seen, allowed, packing)
        return inputs + self.drop(Linear(sizes, sizes.width, name="out")(mixed, packing.real)), seen


class CrossAttention(Attention):
    def setup(self) -> None:
        sizes, inner = self.sizes, self.sizes.heads * self.sizes.head_size
        self.norm = Norm(sizes)
        self.query = Linear(sizes, inner)
        self.key_value = Linear(sizes, 2 * inner)
        self.out = Linear(sizes, sizes.width)

    def remember(self, encoded: Array, packing: Packing) -> KeysAndValues:
        return KeysAndValues(*self.split_heads(self.key_value(encoded, packing.real), packing))

    def __call__(
        self, inputs: Array, packing: Packing, source: KeysAndValues, allowed: Allowed
    ) -> Array:
        (queries,) = self.split_heads(self.query(self.norm(inputs), packing.real), packing)
        # Neighbouring sequences of one source attend to it as one long sequence of queries.
        joined = queries.swapaxes(1, 2).reshape(len(source.keys), -1, *queries.shape[1::2])
        mixed = self.mix(joined.swapaxes(1, 2), source, allowed, packing)
        mixed = mixed.reshape(*inputs.shape[:-1], -1)
        return inputs + self.drop(self.out(mixed, packing.real))


class FeedForward(Layer):
    @nn.compact
    def __call__(self, inputs: Array, real: Count) -> Array:
        sizes = self.sizes
        widen = Linear(sizes, sizes.feed_forward_size * (1 + sizes.gated), name="widen")
        hidden = widen(Norm(sizes, name="norm")(inputs), real)
        if sizes.gated:
            gate, values = jnp.split(hidden, 2, axis=-1)
            hidden = jax.nn.gelu(gate, approximate=True) * values
        else:
            hidden = jax.nn.relu(hidden)
        return inputs + self.drop(Linear(sizes, sizes.width, name="out")(self.drop(hidden), real))
