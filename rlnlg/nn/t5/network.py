"""T5's two stacks as Flax modules."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rlnlg.nn.packing import Packing
from rlnlg.nn.protocol import shift_right, until_the_end
from rlnlg.nn.t5.layers import (
    Allowed,
    Cache,
    CrossAttention,
    FeedForward,
    KeysAndValues,
    Layer,
    Norm,
    PositionBias,
    SelfAttention,
)

Tokens = Int[Array, "batch length"]


class Memory(NamedTuple):
    layers: tuple[KeysAndValues, ...]
    mask: Bool[Array, "batch source"]


class Carry(NamedTuple):
    layers: tuple[KeysAndValues, ...]
    position: Int[Array, " batch"]  # The same in every row.


class Encoder(Layer):
    @nn.compact
    def __call__(self, embedded: Array, packing: Packing, mask: Array) -> Array:
        sizes, length = self.sizes, mask.shape[1]
        bias = PositionBias(sizes, True, name="position")(jnp.arange(length), length)
        allowed, states = Allowed(mask[:, None, None], bias), self.drop(embedded)
        for layer in range(sizes.encoder_layers):
            attention = SelfAttention(sizes, name=f"self_attention_{layer}")
            states, _ = attention(states, packing, allowed, None)
            states = FeedForward(sizes, name=f"feed_forward_{layer}")(states, packing.real)
        return self.drop(Norm(sizes, name="norm")(states))


class Decoder(Layer):
    def setup(self) -> None:
        sizes, layers = self.sizes, range(self.sizes.decoder_layers)
        self.position = PositionBias(sizes, False)
        self.self_attention = [SelfAttention(sizes) for _ in layers]
        self.cross_attention = [CrossAttention(sizes) for _ in layers]
        self.feed_forward = [FeedForward(sizes) for _ in layers]
        self.norm = Norm(sizes)

    def __call__(
        self,
        embedded: Array,
        packing: Packing,
        memory: Memory,
        length: int,
        carry: Carry | None = None,
    ) -> tuple[Array, tuple[KeysAndValues, ...]]:
        """Reads `length` tokens or, with a carry, one more into a cache of that length."""
        positions = jnp.arange(length) if carry is None else carry.position[:1]
        earlier = Allowed(
            jnp.arange(length) <= positions[:, None], self.position(positions, length)
        )
        in_source = Allowed(memory.mask[:, None, None])
        states, layers = self.drop(embedded), []
        for layer, source in enumerate(memory.layers):
            cache = None if carry is None else Cache(carry.layers[layer], positions[0])
            states, seen = self.self_attention[layer](states, packing, earlier, cache)
            states = self.cross_attention[layer](states, packing, source, in_source)
            states = self.feed_forward[layer](states, packing.real)
            layers.append(seen)
        return self.drop(self.norm(states)), tuple(layers)

    def remember(self, encoded: Array, packing: Packing) -> tuple[KeysAndValues, ...]:
        return tuple(layer.remember(encoded, packing) for layer in self.cross_attention)


class Network(Layer):
    def setup(self) -> None:
        sizes = self.sizes
        shape = (sizes.vocabulary_size, sizes.width)
        self.embedding = self.param("embedding", nn.initializers.normal(1.0), shape)
        self.encoder = Encoder(sizes)
        self.decoder = Decoder(sizes)

    def __call__(self, source: Tokens, target: Tokens) -> Array:
        return self.project(self.unroll(source, target))

    def read(self, source: Tokens) -> Float[Array, "batch source width"]:
        encoded, packing = self._encode(source)
        return packing.unpack(encoded)

    def remember(self, source: Tokens) -> Memory:
        return Memory(self.decoder.remember(*self._encode(source)), source != self.sizes.pad_id)

    def step(self, memory: Memory, carry: Carry, token: Array) -> tuple[Array, Carry]:
        room = carry.layers[0].keys.shape[2]
        states, layers = self.decoder(self._embed(token[:, None]), Packing(), memory, room, carry)
        # A write past the end of the cache raises nothing, so make sure that it shows.
        states = jnp.where(carry.position[:, None] < room, states[:, 0], jnp.nan)
        return self.project(states), Carry(layers, carry.position + 1)

    def unroll(self, source: Tokens, target: Tokens) -> Float[Array, "batch length width"]:
        packing = Packing.of(until_the_end(target, self.sizes.pad_id, self.sizes.eos_id))
        embedded = self._embed(packing.pack(shift_right(target, self.sizes.bos_id)))
        states, _ = self.decoder(embedded, packing, self.remember(source), target.shape[1])
        return packing.unpack(states)

    @nn.compact
    def project(self, features: Array) -> Float[Array, "*tokens vocabulary"]:
        sizes = self.sizes
        if sizes.tied:
            features, output = features * sizes.width**-0.5, self.embedding[...].T
        else:
            shape = (sizes.width, sizes.vocabulary_size)
            output = self.param("output", nn.initializers.lecun_normal(), shape)[...]
        factors = features.astype(sizes.dtype), output.astype(sizes.dtype)
        return jnp.matmul(*factors, preferred_element_type=jnp.float32)

    def _encode(self, source: Tokens) -> tuple[Array, Packing]:
        mask = source != self.sizes.pad_id
        packing = Packing.of(mask)
        return self.encoder(self._embed(packing.pack(source)), packing, mask), packing

    def _embed(self, tokens: Array) -> Array:
        return self.embedding[...][tokens].astype(jnp.float32)
