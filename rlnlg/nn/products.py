"""A product with a weight matrix, whose gradient is laid out as XLA's CPU backend likes it."""

from functools import partial

import flax.linen as nn
import jax
from jaxtyping import Array, Float


@jax.custom_vjp
def product(
    rows: Float[Array, "*rows inputs"], matrix: Float[Array, "inputs outputs"]
) -> Float[Array, "*rows outputs"]:
    return rows @ matrix


def _backward(saved: tuple[Array, Array], d_product: Array) -> tuple[Array, Array]:
    rows, matrix = saved
    # Autodiff takes the transpose of this product instead, which is two or three times slower.
    d_matrix = rows.reshape(-1, len(matrix)).T @ d_product.reshape(-1, matrix.shape[1])
    return d_product @ matrix.T, jax.lax.optimization_barrier(d_matrix)


product.defvjp(lambda rows, matrix: (rows @ matrix, (rows, matrix)), _backward)

Dense = partial(nn.Dense, dot_general=lambda rows, matrix, *_, **__: product(rows, matrix))
