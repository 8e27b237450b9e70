"""T5 behind the model protocol, trained in full or through low-rank adapters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rlnlg.nn.attention import masked_mean
from rlnlg.nn.protocol import Tree
from rlnlg.nn.t5.layers import ADAPTER_GAIN, Architecture, KeysAndValues
from rlnlg.nn.t5.network import Carry, Memory, Network, Tokens

_FIRST_ROOM = 128


class FrozenWeights:
    """The weights under the adapters, which every set of adapters shares.

    They are held as `jax.Ref`s. `jit` would compile an array that it finds in a static argument
    into the program, but it passes a reference as one more argument, with no copy.
    """

    def __init__(self, weights: Tree) -> None:
        self.references = jax.tree.map(jax.new_ref, weights)

    def values(self) -> Tree:
        return jax.tree.map(lambda reference: reference[...], self.references)


@dataclass(frozen=True, kw_only=True)
class T5(Architecture):
    """Meets `Model`.

    With an `adapter_rank`, `params` are the adapters alone. So an optimiser, a checkpoint and a
    frozen scorer each hold a few megabytes, and the model brings the one copy of the rest.
    """

    frozen: FrozenWeights | None = None
    shares_sources: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if bool(self.adapter_rank) != (self.frozen is not None):
            raise ValueError("Give both an adapter_rank and frozen weights, or neither.")

    def init(self, key: PRNGKeyArray) -> Tree:
        """Random weights or, over frozen ones, adapters that change nothing yet."""
        if self.frozen is not None:
            return _new_adapters(self.frozen.references, self.adapter_rank, key)
        tokens = jnp.ones((1, 1), jnp.int32)
        return Network(self).init(key, tokens, tokens)["params"]

    def encode(self, params: Tree, source: Tokens) -> tuple[Memory, Carry]:
        """The carry has room for 128 steps, and gives NaN after them. See `reserve`."""
        empty = jnp.zeros((len(source), self.heads, _FIRST_ROOM, self.head_size), self.dtype)
        layers = (KeysAndValues(empty, empty),) * self.decoder_layers
        carry = Carry(layers, jnp.zeros(len(source), jnp.int32))
        return self._apply(params, "remember", source), carry

    def reserve(self, carry: Carry, steps: int) -> Carry:
        """The carry with room for this many steps in all."""

        def resize(cache: Array) -> Array:
            cache = cache[:, :, :steps]
            return jnp.pad(cache, ((0, 0), (0, 0), (0, steps - cache.shape[2]), (0, 0)))

        return carry._replace(layers=jax.tree.map(resize, carry.layers))

    def step(
        self, params: Tree, memory: Memory, carry: Carry, token: Int[Array, " batch"]
    ) -> tuple[Float[Array, "batch vocabulary"], Carry]:
        return self._apply(params, "step", memory, carry, token)

    def unroll(
        self, params: Tree, source: Tokens, target: Tokens, key: PRNGKeyArray | None = None
    ) -> Float[Array, "batch length width"]:
        return self._apply(params, "unroll", source, target, key=key)

    def project(
        self, params: Tree, features: Float[Array, "*tokens width"]
    ) -> Float[Array, "*tokens vocabulary"]:
        return self._apply(params, "project", features)

    def projection(self, params: Tree) -> Callable[[Array], Array]:
        """`project` with its weights already read. Under `grad`, `cond` can read no reference."""
        plain = replace(self, adapter_rank=0, frozen=None)  # The output layer has no adapter.
        return partial(plain.project, self.frozen.values() if self.frozen else params)

    def read(
        self, params: Tree, source: Tokens, key: PRNGKeyArray | None = None
    ) -> Float[Array, "batch source width"]:
        """The encoder's outputs. They need only the `embedding` and `encoder` of `params`."""
        return self._apply(params, "read", source, key=key)

    def summarize(self, params: Tree, source: Tokens) -> Float[Array, "batch width"]:
        """The sentence vector: the mean of the encoder's outputs."""
        return masked_mean(self.read(params, source), source != self.pad_id)

    def _apply(
        self, params: Tree, method: str, *arguments: Tree, key: PRNGKeyArray | None = None
    ) -> Tree:
        # A traced value cannot index a NumPy array, such as a weight from a file.
        params, arguments = jax.tree.map(jnp.asarray, (params, arguments))
        variables = {"params": params}
        if self.frozen is not None:
            variables = {"params": self.frozen.references, "adapters": params}
        rngs = None if key is None else {"dropout": key}
        return Network(self).apply(variables, *arguments, method=method, rngs=rngs)


def merge_adapters(model: T5, params: Tree) -> tuple[T5, Tree]:
    """A model without adapters that computes the same, and its weights."""
    if model.frozen is None:
        return model, params
    weights, adapters = flatten_dict(model.frozen.values()), flatten_dict(params)
    for layer in {path[:-1] for path in adapters}:
        change = jnp.matmul(adapters[*layer, "down"], adapters[*layer, "up"], precision="highest")
        weights[*layer, "kernel"] += change * (ADAPTER_GAIN / model.adapter_rank)
    return replace(model, adapter_rank=0, frozen=None), unflatten_dict(weights)


def _new_adapters(weights: Tree, rank: int, key: PRNGKeyArray) -> Tree:
    kernels = {path[:-1]: w.shape for path, w in flatten_dict(weights).items() if "kernel" in path}
    # One draw for all layers compiles much faster than one each.
    noise = jax.random.normal(key, (len(kernels), max(size for size, _ in kernels.values()), rank))
    adapters = {}
    for index, (layer, (inputs, outputs)) in enumerate(sorted(kernels.items())):
        adapters[*layer, "down"] = noise[index, :inputs] * inputs**-0.5
        adapters[*layer, "up"] = jnp.zeros((rank, outputs))
    return unflatten_dict(adapters)
