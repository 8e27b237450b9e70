"""Choosing from one step's logits: filters, a fast draw and a fast top k."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.nn.attention import mask_scores

Logits = Float[Array, "batch vocabulary"]

_BLOCK = 64


def log_probs_of(
    logits: Float[Array, "*batch vocabulary"], tokens: Int[Array, "*batch"]
) -> Float[Array, "*batch"]:
    chosen = jnp.take_along_axis(logits, tokens[..., None], axis=-1, mode="clip")[..., 0]
    # Unlike a gather's, the gradient of a sum fuses with that of the normaliser.
    chosen = _sum_where(chosen, logits, jnp.arange(logits.shape[-1]) == tokens[..., None])
    return chosen - jax.nn.logsumexp(logits, axis=-1)


def unmasked_mean(logits: Float[Array, "*batch vocabulary"]) -> Float[Array, "*batch"]:
    """The mean logit of the tokens that the model has not masked."""
    floor, fixed = jnp.finfo(logits.dtype).min / 2, jax.lax.stop_gradient(logits)
    # Most models mask nothing, and plain sums are several times as fast on a CPU.
    total, count = jax.lax.cond(
        fixed.min() > floor,
        lambda: (fixed.sum(axis=-1), jnp.full(logits.shape[:-1], logits.shape[-1])),
        lambda: (fixed.sum(axis=-1, where=fixed > floor), (fixed > floor).sum(axis=-1)),
    )
    return _sum_where(total, logits, fixed > floor) / count


@jax.custom_jvp
def _sum_where(total: Array, values: Array, mask: Array) -> Array:
    """`values.sum(-1, where=mask)`, when a faster way has found that it is `total`."""
    return total


@_sum_where.defjvp
def _sum_where_jvp(inputs: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    return _sum_where(*inputs), tangents[1].sum(axis=-1, where=inputs[2])


def argmax(values: Float[Array, "*batch options"]) -> Int[Array, "*batch"]:
    """Like `jnp.argmax`, whose paired reduction does not vectorise on a CPU."""
    last = values.shape[-1] - 1
    is_best = values == values.max(axis=-1, keepdims=True)
    return jnp.where(is_best, jnp.arange(last + 1), last).min(axis=-1)


def draw(key: PRNGKeyArray, logits: Logits) -> Int[Array, " batch"]:
    """Samples like `jax.random.categorical`, with two random numbers a row, not one a token."""
    return draw_with(jax.random.uniform(key, (2, len(logits))), logits)


def draw_with(uniform: Float[Array, "2 batch"], logits: Logits) -> Int[Array, " batch"]:
    weights = _blocks(jnp.exp(logits - logits.max(axis=-1, keepdims=True)), fill=0)
    for_block, for_token = uniform[..., None]
    block = _inverse_cdf(weights.sum(axis=-1), for_block)
    return block * _BLOCK + _inverse_cdf(weights[jnp.arange(len(logits)), block], for_token)


def largest(values: Logits, k: int) -> tuple[Float[Array, "batch k"], Int[Array, "batch k"]]:
    """Like `jax.lax.top_k`. The k largest values lie in the k blocks with the largest maxima."""
    if values.shape[-1] <= 2 * k * _BLOCK:
        return jax.lax.top_k(values, k)
    blocks = _blocks(values, fill=-jnp.inf)
    _, best = jax.lax.top_k(blocks.max(axis=-1), k)
    rows = jnp.arange(len(values))[:, None]
    top, places = jax.lax.top_k(blocks[rows, best].reshape(len(values), -1), k)
    return top, best[rows, places // _BLOCK] * _BLOCK + places % _BLOCK


def keep_top_k(logits: Logits, k: int) -> Logits:
    return mask_scores(logits, logits >= largest(logits, min(k, logits.shape[-1]))[0][:, -1:])


def keep_top_p(logits: Logits, p: float | Array) -> Logits:
    """Keeps the fewest likeliest tokens whose probabilities add up to `p`."""
    ordered = jnp.sort(logits, axis=-1, descending=True)
    probs = jax.nn.softmax(ordered)
    needed = jnp.cumsum(probs, axis=-1) - probs < p
    return mask_scores(logits, logits >= jnp.where(needed, ordered, jnp.inf).min(-1, keepdims=True))


def ban(logits: Float[Array, "*batch vocabulary"], ids: tuple[int, ...]) -> Array:
    if not ids:
        return logits
    return mask_scores(logits, ~jnp.isin(jnp.arange(logits.shape[-1]), jnp.array(ids)))


def forbid(
    logits: Logits,
    history: Int[Array, "batch length"],
    position: Int[Array, ""],
    *,
    banned: tuple[int, ...],
    no_repeat_ngram: int,
) -> Logits:
    """Rules out `banned` ids, and any that would repeat an n-gram of `history[:, :position]`."""
    logits = ban(logits, banned)
    if no_repeat_ngram:
        repeats = _would_repeat(history, position, no_repeat_ngram)
        tokens = jnp.where(repeats, history, logits.shape[-1])
        rows = jnp.arange(len(logits))[:, None]
        logits = logits.at[rows, tokens].set(jnp.finfo(logits.dtype).min, mode="drop")
    return logits


def _would_repeat(history: Array, position: Array, n: int) -> Bool[Array, "batch length"]:
    """Where the history holds a token that followed the last n - 1 tokens before."""
    places = jnp.arange(history.shape[1])
    repeats = jnp.broadcast_to((places >= n - 1) & (places < position), history.shape)
    for back in range(1, n):
        repeats &= jnp.roll(history, back, axis=1) == history[:, position - back, None]
    return repeats


def _blocks(values: Logits, fill: float) -> Float[Array, "batch blocks block"]:
    padded = jnp.pad(values, ((0, 0), (0, -values.shape[1] % _BLOCK)), constant_values=fill)
    return padded.reshape(len(values), -1, _BLOCK)


def _inverse_cdf(weights: Array, uniform: Float[Array, "batch 1"]) -> Int[Array, " batch"]:
    totals = jnp.cumsum(weights, axis=-1)
    # Sums are rounded, so an index without weight is ruled out by name.
    possible = weights > 0
    top = jnp.where(possible, totals, 0).max(axis=-1, keepdims=True)
    return jnp.argmax(possible & (totals >= uniform * top), axis=-1)
