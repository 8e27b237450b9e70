"""Teacher-forced scores and losses that pay for real tokens only.

The output layer is most of a small model's work, and a batch is often a third padding. So the real
tokens are moved to the front and projected a chunk at a time, for only as many chunks as they fill.
Shapes stay static, and a chunk's logits stay in the processor's cache.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.decoding.logits import log_probs_of
from rlnlg.nn.packing import packing_pays, read_rows, take_rows, write_rows
from rlnlg.nn.protocol import Model, Tree, bound_projection, length_mask, unpadded_lengths

_CHUNK = 256
_SMALL_CHUNK = 96  # For the last tokens of a loss, when they would leave most of a chunk empty.

# (logits, each token's own data, data for all) -> each token's loss and named statistics
TokenLoss = Callable[[Array, Tree, Tree], tuple[Float[Array, " tokens"], dict[str, Array]]]


def score(
    model: Model,
    params: Tree,
    source: Tree,
    target: Int[Array, "batch length"],
    *,
    mask: Bool[Array, "batch length"] | None = None,
    temperature: float | Array = 1.0,
    key: PRNGKeyArray | None = None,
) -> Float[Array, "batch length"]:
    """Each target token's log-probability, and zero outside `mask` (by default, on padding)."""
    mask = real_tokens(target, model.pad_id) if mask is None else mask
    features = unroll(model, params, source, target, key)
    project = bound_projection(model, params)

    def log_probs(features: Tree, tokens: Array) -> Array:
        logits = project(features).astype(jnp.float32)
        return log_probs_of(logits / temperature, tokens)

    return map_tokens(log_probs, mask, features, target)


def map_tokens(
    compute: Callable[..., Tree], mask: Bool[Array, "batch length"], *inputs: Tree
) -> Tree:
    """`compute(*inputs)`, which treats each token alone, for those in `mask`. Others get zeros."""

    def keep_real(leaf: Array) -> Array:
        return jnp.where(jnp.expand_dims(mask, range(2, leaf.ndim)), leaf, 0)

    if not packing_pays():
        return jax.tree.map(keep_real, compute(*inputs))

    def one_chunk(chunk: tuple[Tree, Array]) -> Tree:
        inputs, real = chunk
        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(compute, *inputs))
        return jax.lax.cond(real[0], lambda: compute(*inputs), lambda: zeros)

    rows = _pack((inputs, mask), mask)
    chunks = jax.tree.map(lambda leaf: leaf.reshape(-1, _CHUNK, *leaf.shape[1:]), rows)
    packed = jax.lax.map(one_chunk, chunks)
    places = jnp.divmod(jnp.cumsum(mask.ravel()).reshape(mask.shape) - 1, _CHUNK)
    return jax.tree.map(lambda leaf: keep_real(leaf[places]), packed)


def unroll(
    model: Model,
    params: Tree,
    source: Tree,
    target: Int[Array, "batch length"],
    key: PRNGKeyArray | None = None,
) -> Tree:
    """`model.unroll`, where a run of neighbouring targets may share one source and its encoding."""
    sources = len(jax.tree.leaves(source)[0])
    if sources == len(target) or getattr(model, "shares_sources", False):
        return model.unroll(params, source, target, key)
    grouped = target.reshape(sources, -1, target.shape[1])
    features = jax.vmap(lambda one: model.unroll(params, source, one, key), 1, 1)(grouped)
    return jax.tree.map(lambda leaf: leaf.reshape(len(target), *leaf.shape[2:]), features)


def real_tokens(tokens: Int[Array, "*batch length"], pad_id: int) -> Bool[Array, "*batch length"]:
    return length_mask(unpadded_lengths(tokens, pad_id), tokens.shape[-1])


def sum_over_tokens(
    loss: TokenLoss,
    model: Model,
    params: Tree,
    features: Tree,
    mask: Bool[Array, "batch length"],
    per_token: Tree,
    shared: Tree = None,
) -> tuple[Float[Array, ""], dict[str, Array]]:
    """Adds up `loss(logits, per_token, shared)` and its statistics over the tokens in `mask`.

    The loss has a gradient for `params` and `features`; the statistics have none. Traced values
    reach `loss` through `per_token`, whose leaves are `[batch, length, ...]`, or `shared`.
    """

    def chunk_sum(params: Tree, features: Tree, data: tuple[Tree, Array], shared: Tree) -> Tree:
        per_token, real = data
        values = loss(model.project(params, features).astype(jnp.float32), per_token, shared)
        return jax.tree.map(lambda value: jnp.where(real, value, 0).sum(), values)

    data, shared = jax.lax.stop_gradient(((per_token, mask), shared))
    if not packing_pays():
        return chunk_sum(params, features, data, shared)
    return _sum_chunks(chunk_sum, params, *_pack((features, data), mask), shared, mask.sum())


def _pack(tree: Tree, mask: Bool[Array, "batch length"]) -> Tree:
    """`[batch, length, ...]` to whole chunks of rows: the tokens in `mask`, and then zeros."""
    size = mask.size + -mask.size % _CHUNK
    (order,) = jnp.nonzero(mask.ravel(), size=size, fill_value=mask.size)
    return jax.tree.map(lambda leaf: take_rows(leaf.reshape(-1, *leaf.shape[2:]), order), tree)


# A loop with a traced count has no reverse-mode gradient. The loss is a sum, though, so each
# chunk's gradient can be taken as the loop passes, while its logits are still at hand.
@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _sum_chunks(
    chunk_sum: Callable, params: Tree, features: Tree, data: Tree, shared: Tree, count: Array
) -> Tree:
    # The compiler drops the gradients when nothing uses them.
    return _sum_with_gradients(chunk_sum, params, features, data, shared, count)[0]


def _sum_with_gradients(
    chunk_sum: Callable, params: Tree, features: Tree, data: Tree, shared: Tree, count: Array
) -> tuple[Tree, tuple[Tree, Tree]]:
    def one_chunk(size: int, start: Array | int) -> tuple[Tree, tuple[Tree, Tree]]:
        chunk = read_rows((features, data), start, size)
        differentiate = jax.value_and_grad(chunk_sum, (0, 1), has_aux=True, allow_int=True)
        sums, gradients = differentiate(params, *chunk, shared)
        return sums, _floats_only(gradients)

    def add_chunk(size: int, loop: tuple[Array, Tree]) -> tuple[Array, Tree]:
        start, totals = loop
        sums, (d_params, d_features) = one_chunk(size, start)
        d_features = write_rows(totals[2], d_features, start)
        return start + size, (*jax.tree.map(jnp.add, totals[:2], (sums, d_params)), d_features)

    def add_chunks(size: int, leaving: int, loop: tuple[Array, Tree]) -> tuple[Array, Tree]:
        return jax.lax.while_loop(lambda x: count - x[0] > leaving, partial(add_chunk, size), loop)

    shapes = jax.eval_shape(partial(one_chunk, _CHUNK), 0)[0], *_floats_only((params, features))
    loop = jnp.zeros_like(count), jax.tree.map(jnp.zeros_like, shapes)
    if len(jax.tree.leaves(features)[0]) > 2 * _CHUNK:  # Fewer would not repay the compiling.
        loop = add_chunks(_SMALL_CHUNK, 0, add_chunks(_CHUNK, 2 * _SMALL_CHUNK, loop))
    else:
        loop = add_chunks(_CHUNK, 0, loop)
    sums, d_params, d_features = loop[1]
    return sums, (d_params, d_features)


def _scale_gradients(chunk_sum: Callable, gradients: Tree, d_sums: Tree) -> tuple:
    scaled = jax.tree.map(lambda leaf: leaf * d_sums[0].astype(leaf.dtype), gradients)
    return (*scaled, None, None, None)


def _floats_only(tree: Tree) -> Tree:
    """Features may hold ids, for copying. None stands for their gradient."""
    return jax.tree.map(lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else None, tree)


_sum_chunks.defvjp(_sum_with_gradients, _scale_gradients)
