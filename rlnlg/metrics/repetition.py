"""How much a text repeats itself, on token ids, for rewards inside `jit`."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from rlnlg.metrics.bleu import before_end


def repetition(
    tokens: Int[Array, "*batch length"], *, n: int = 2, pad_id: int = 0, eos_id: int | None = None
) -> Float[Array, "*batch"]:
    """The share of a text's n-grams that it has used before.

    >>> float(repetition(jnp.array([5, 6, 5, 6, 7, 0])))
    0.25
    """
    length = before_end(tokens, (pad_id, pad_id if eos_id is None else eos_id)).sum(axis=-1)
    grams = jnp.stack([jnp.roll(tokens, -shift, axis=-1) for shift in range(n)])
    same = (grams[..., :, None] == grams[..., None, :]).all(axis=0)
    count = length - n + 1
    whole = jnp.arange(tokens.shape[-1]) < count[..., None]
    return (jnp.tril(same, -1).any(axis=-1) & whole).sum(axis=-1) / jnp.maximum(count, 1)
