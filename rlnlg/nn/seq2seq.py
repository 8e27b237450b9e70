"""A recurrent encoder-decoder, with optional attention and a bidirectional encoder."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.errors import UserError
from rlnlg.nn.attention import attend
from rlnlg.nn.products import Dense, product
from rlnlg.nn.protocol import Tree, repeat_rows, shift_right, until_the_end
from rlnlg.nn.recurrent import CELLS, Bidirectional, Recurrent, State

Tokens = Int[Array, "batch length"]
Carry = tuple[State, ...]  # One state a layer.


class Memory(NamedTuple):
    """The encoded source. Without attention the decoder sees only its first carry."""

    keys: Float[Array, "batch source hidden"]
    values: Float[Array, "batch source embedding"]
    mask: Bool[Array, "batch source"]


@dataclass(frozen=True, kw_only=True)
class Seq2Seq:
    """Meets `Model`. Source and target share one vocabulary and one embedding table.

    Attention is Luong's bilinear form without input feeding, so under teacher forcing the scan
    holds only the cell, and attention is a few batched products after it.
    """

    vocabulary_size: int
    embedding_size: int = 256
    hidden_size: int = 256  # Each direction of a bidirectional encoder has half.
    layers: int = 1
    cell: str = "lstm"
    attention: bool = True
    bidirectional: bool = True
    tied: bool = True  # The output layer is the embedding table.
    dropout: float = 0.0
    uniform_init: float = 0.0  # If set, all weights start uniform within plus or minus this.
    pad_id: int = 0
    bos_id: int = 1
    eos_id: int = 2

    shares_sources: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.cell not in CELLS:
            raise UserError(f"The cell must be one of {', '.join(CELLS)}, not {self.cell!r}.")
        if self.bidirectional and self.hidden_size % 2:
            raise UserError("A bidirectional encoder needs an even hidden_size.")

    def init(self, key: PRNGKeyArray) -> Tree:
        tokens = jnp.ones((1, 1), jnp.int32)
        params = _Network(self).init(key, tokens, tokens)["params"]
        return uniform_like(params, key, self.uniform_init) if self.uniform_init else params

    def encode(self, params: Tree, source: Tokens) -> tuple[Memory | None, Carry]:
        return self._apply(params, "encode", source)

    def step(
        self, params: Tree, memory: Memory | None, carry: Carry, token: Int[Array, " batch"]
    ) -> tuple[Float[Array, "batch vocabulary"], Carry]:
        return self._apply(params, "step", memory, carry, token)

    def unroll(
        self, params: Tree, source: Tokens, target: Tokens, key: PRNGKeyArray | None = None
    ) -> Float[Array, "batch length features"]:
        return self._apply(params, "unroll", source, target, key=key)

    def project(
        self, params: Tree, features: Float[Array, "*tokens features"]
    ) -> Float[Array, "*tokens vocabulary"]:
        return self._apply(params, "project", features)

    def summarize(self, params: Tree, source: Tokens) -> Float[Array, "batch hidden"]:
        """The sentence vector: the top encoder layer's last output."""
        return self._apply(params, "read", source)[1][-1][0]

    def _apply(
        self, params: Tree, method: str, *arguments: Tree, key: PRNGKeyArray | None = None
    ) -> Tree:
        rngs = None if key is None else {"dropout": key}
        return _Network(self).apply({"params": params}, *arguments, method=method, rngs=rngs)


def uniform_like(params: Tree, key: PRNGKeyArray, limit: float) -> Tree:
    leaves, structure = jax.tree.flatten(params)
    keys = jax.tree.unflatten(structure, list(jax.random.split(key, len(leaves))))
    return jax.tree.map(
        lambda key, leaf: jax.random.uniform(key, leaf.shape, minval=-limit, maxval=limit),
        keys,
        params,
    )


class _Network(nn.Module):
    sizes: Seq2Seq

    def setup(self) -> None:
        sizes, hidden = self.sizes, self.sizes.hidden_size
        layer, width = (Bidirectional, hidden // 2) if sizes.bidirectional else (Recurrent, hidden)
        self.embedding = nn.Embed(sizes.vocabulary_size, sizes.embedding_size)
        self.encoder = [layer(width, sizes.cell, ragged=True) for _ in range(sizes.layers)]
        self.decoder = [Recurrent(hidden, sizes.cell, ragged=True) for _ in range(sizes.layers)]
        self.key = Dense(hidden, use_bias=False)
        self.value = Dense(sizes.embedding_size, use_bias=False)
        self.mix = Dense(sizes.embedding_size)
        self.output = Dense(sizes.vocabulary_size, use_bias=False)
        self.output_bias = self.param("output_bias", nn.initializers.zeros, sizes.vocabulary_size)
        self.dropout = nn.Dropout(sizes.dropout)

    def __call__(self, source: Tokens, target: Tokens) -> Array:
        return self.project(self.unroll(source, target))

    def read(self, source: Tokens) -> tuple[Array, Carry]:
        outputs, states = self._embed(source), []
        for layer in self.encoder:
            outputs, state = layer(self._drop(outputs), source != self.sizes.pad_id)
            states.append(state)
        return outputs, tuple(states)

    def encode(self, source: Tokens) -> tuple[Memory | None, Carry]:
        outputs, carry = self.read(source)
        if not self.sizes.attention:
            return None, carry
        # The words themselves join the values, which gives rare ones a short way to the output.
        values = self.value(outputs) + self._embed(source)
        return Memory(self.key(outputs), values, source != self.sizes.pad_id), carry

    def step(self, memory: Memory | None, carry: Carry, token: Array) -> tuple[Array, Carry]:
        outputs, states = self._embed(token), []
        for layer, state in zip(self.decoder, carry, strict=True):
            states.append(layer.step(state, outputs))
            outputs = states[-1][0]
        return self.project(self._features(memory, outputs[:, None])[:, 0]), tuple(states)

    def unroll(self, source: Tokens, target: Tokens) -> Array:
        memory, carry = self.encode(source)
        carry = repeat_rows(carry, len(target) // len(source))
        outputs = self._embed(shift_right(target, self.sizes.bos_id))
        mask = until_the_end(target, self.sizes.pad_id, self.sizes.eos_id)
        for layer, state in zip(self.decoder, carry, strict=True):
            outputs, _ = layer(self._drop(outputs), mask, state)
        return self._drop(self._features(memory, outputs))

    def project(self, features: Array) -> Array:
        logits = (
            product(features, self.embedding.embedding.T)
            if self.sizes.tied
            else self.output(features)
        )
        return logits + self.output_bias

    def _features(self, memory: Memory | None, outputs: Array) -> Array:
        if memory is not None:
            queries = outputs.reshape(len(memory.keys), -1, outputs.shape[-1])
            read = attend(queries, *memory)[0].reshape(*outputs.shape[:2], -1)
            return jnp.tanh(self.mix(outputs) + read)
        return jnp.tanh(self.mix(outputs)) if self.sizes.tied else outputs

    def _embed(self, tokens: Array) -> Array:
        # A tied table has the small scale of an output layer. Inputs learn faster near unit scale.
        scale = self.sizes.embedding_size**0.5 / 2 if self.sizes.tied else 1
        return self.embedding(tokens) * scale

    def _drop(self, inputs: Array) -> Array:
        return self.dropout(inputs, deterministic=not self.has_rng("dropout"))
