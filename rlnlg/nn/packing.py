"""Dense layers that pay for real tokens only.

Shapes are static, so a batch is often half padding. Its real tokens are moved to the front of one
flat array, and a product with a weight matrix stops after the last chunk that holds any.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

_CHUNK = 128

Count = Int[Array, ""] | None  # How many rows are real. None stands for all.


def packing_pays() -> bool:
    """An accelerator prefers one large product, and packing would mix the rows of devices."""
    return jax.default_backend() == "cpu" and jax.device_count() == 1


def packed_size(rows: int) -> int:
    return rows + -rows % _CHUNK


class Packing(NamedTuple):
    """Moves tokens between `[batch, length, ...]` and packed rows. The default moves nothing."""

    order: Int[Array, " rows"] | None = None  # Each packed row's place in the flat batch.
    places: Int[Array, "batch length"] | None = None  # Each token's packed row.
    real: Count = None

    @classmethod
    def of(cls, mask: Bool[Array, "batch length"]) -> Packing:
        if mask.size <= _CHUNK or not packing_pays():
            return cls()
        size = packed_size(mask.size)
        (order,) = jnp.nonzero(mask.ravel(), size=size, fill_value=size)
        places = jnp.cumsum(mask).reshape(mask.shape) - 1
        return cls(order, jnp.where(mask, places, size), mask.sum())

    def pack(self, tokens: Array) -> Array:
        if self.order is None:
            return tokens
        return take_rows(tokens.reshape(-1, *tokens.shape[2:]), self.order)

    def unpack(self, rows: Array) -> Array:
        return rows if self.places is None else take_rows(rows, self.places)


def multiply(
    rows: Float[Array, "*rows inputs"], matrix: Float[Array, "inputs outputs"], real: Count
) -> Float[Array, "*rows outputs"]:
    """`rows @ matrix`, right for the first `real` rows. The others must not reach a loss."""
    return rows @ matrix if real is None else _multiply_real(rows, matrix, real)


def weight_gradient(
    rows: Float[Array, "rows inputs"], d_product: Float[Array, "rows outputs"], real: Array
) -> Float[Array, "inputs outputs"]:
    """That of `multiply`'s matrix. Past the real rows, one of the arrays must hold zeros."""

    def add_chunk(start: Array, total: Array) -> Array:
        return total + _chunk(rows, start).T @ _chunk(d_product, start)

    return _over_chunks(add_chunk, jnp.zeros((rows.shape[1], d_product.shape[1]), rows.dtype), real)


def take_rows(array: Array, indices: Array) -> Array:
    return jnp.take(array, indices, axis=0, mode="fill", fill_value=0)


def read_rows[T](tree: T, start: Array | int, count: int) -> T:
    return jax.tree.map(lambda leaf: jax.lax.dynamic_slice_in_dim(leaf, start, count), tree)


def write_rows[T](tree: T, parts: T, start: Array) -> T:
    write = partial(jax.lax.dynamic_update_slice_in_dim, start_index=start, axis=0)
    return jax.tree.map(write, tree, parts)


# A loop with a traced count has no reverse-mode gradient, so it is written out.
@jax.custom_vjp
def _multiply_real(rows: Array, matrix: Array, real: Array) -> Array:
    def add_chunk(start: Array, product: Array) -> Array:
        return write_rows(product, _chunk(rows, start) @ matrix, start)

    return _over_chunks(add_chunk, jnp.zeros((len(rows), matrix.shape[1]), rows.dtype), real)


def _forward(rows: Array, matrix: Array, real: Array) -> tuple[Array, tuple]:
    return _multiply_real(rows, matrix, real), (rows, matrix, real)


def _backward(saved: tuple, d_product: Array) -> tuple:
    rows, matrix, real = saved
    # Two loops, so that the compiler can drop the second for a frozen matrix.
    d_rows = _multiply_real(d_product, matrix.T, real)
    return d_rows, weight_gradient(rows, d_product, real), None


_multiply_real.defvjp(_forward, _backward)


def _chunk(rows: Array, start: Array) -> Array:
    return read_rows(rows, start, _CHUNK)


def _over_chunks(update: Callable[[Array, Array], Array], first: Array, real: Array) -> Array:
    chunks = -(-real // _CHUNK)
    return jax.lax.fori_loop(0, chunks, lambda index, value: update(index * _CHUNK, value), first)
