"""ROUGE-L on token ids, for rewards inside `jit`."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rlnlg.metrics.bleu import before_end


def rouge_l(
    hypothesis: Int[Array, "*batch length"],
    reference: Int[Array, "*batch length"] | Int[Array, "*batch references length"],
    *,
    pad_id: int = 0,
    eos_id: int | None = None,
) -> Float[Array, "*batch"]:
    """The F1 of the longest common subsequence (Lin, 2004), against the best reference.

    The arguments are those of `sentence_bleu`.

    >>> float(rouge_l(jnp.array([5, 6, 7, 8]), jnp.array([5, 7, 9, 8])))
    0.75
    """
    if reference.ndim == hypothesis.ndim:
        reference = reference[..., None, :]
    hypothesis = hypothesis[..., None, :]
    ends = (pad_id, pad_id if eos_id is None else eos_id)
    in_hypothesis, in_reference = before_end(hypothesis, ends), before_end(reference, ends)
    real = in_hypothesis[..., :, None] & in_reference[..., None, :]
    common = _longest_common(real & (hypothesis[..., :, None] == reference[..., None, :]))
    lengths = in_hypothesis.sum(axis=-1) + in_reference.sum(axis=-1)
    return (2 * common / jnp.maximum(lengths, 1)).max(axis=-1)


def _longest_common(matches: Bool[Array, "*batch rows columns"]) -> Int[Array, "*batch"]:
    """The usual table, a row at a time. A running maximum stands for the look to the left."""

    def next_row(above: Array, matched: Array) -> tuple[Array, None]:
        diagonal = jnp.roll(above, 1, axis=-1).at[..., 0].set(0)
        return jax.lax.cummax(jnp.where(matched, diagonal + 1, above), above.ndim - 1), None

    rows = jnp.moveaxis(matches, -2, 0)
    return jax.lax.scan(next_row, jnp.zeros(rows.shape[1:], jnp.int32), rows)[0][..., -1]
