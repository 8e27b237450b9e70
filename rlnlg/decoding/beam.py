"""Batched beam search."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rlnlg.decoding.logits import forbid, largest
from rlnlg.decoding.loops import run_steps
from rlnlg.decoding.stepwise import Decoded, encode_for_many, nothing_decoded
from rlnlg.nn.packing import packing_pays
from rlnlg.nn.protocol import Model, Tree, repeat_rows

# Far below any real score, yet safe to add to itself.
_IMPOSSIBLE = -1e9
_CHUNK = 128


class _Beams(NamedTuple):
    position: Int[Array, ""]
    token: Int[Array, "batch width"]
    ended: Bool[Array, "batch width"]
    total: Float[Array, "batch width"]
    carry: Tree  # Flat: batch * width rows.
    decoded: Decoded


def beam_search(
    model: Model,
    params: Tree,
    source: Tree,
    *,
    width: int,
    max_length: int,
    length_penalty: float | Array = 0.0,
    banned: tuple[int, ...] = (),
    no_repeat_ngram: int = 0,
) -> Decoded:
    """The `width` best sequences for each source, best first: `[batch, width, length]`.

    Sequences are ranked by `log p / length ** length_penalty`. One that has ended keeps its place
    in the beam until better ones push it out, so a width of 1 is greedy decoding.
    """
    batch = len(jax.tree.leaves(source)[0])
    rows = jnp.arange(batch)[:, None]
    # Moving the rows of a cache would cost more than skipping those that have ended saves.
    skips_ended = packing_pays() and batch * width > _CHUNK and not hasattr(model, "reserve")
    if skips_ended:
        memory, carry = model.encode(params, source)
        carry = repeat_rows(carry, width)
    else:
        memory, carry = encode_for_many(model, params, source, width)

    def best_tokens(position: Array, memory: Tree, carry: Tree, token: Array, said: Array) -> Tree:
        logits, carry = model.step(params, memory, carry, token)
        logits = logits.astype(jnp.float32)
        allowed = forbid(logits, said, position, banned=banned, no_repeat_ngram=no_repeat_ngram)
        top, tokens = largest(allowed, min(width, logits.shape[-1]))
        log_probs = jnp.maximum(top - jax.nn.logsumexp(logits, -1, keepdims=True), _IMPOSSIBLE)
        return tokens, log_probs, carry

    def continuations(memory: Tree, beams: _Beams) -> tuple[Array, Array, Tree]:
        """Each beam's best next tokens. One that has ended continues with padding alone."""
        inputs = beams.carry, beams.token.ravel(), beams.decoded.tokens.reshape(batch * width, -1)

        def for_some(some: Array) -> Tree:
            own = jax.tree.map(lambda leaf: leaf[some], inputs)
            return best_tokens(
                beams.position, jax.tree.map(lambda x: x[some // width], memory), *own
            )

        tokens, log_probs, carry = (
            _for_live_rows(for_some, (~beams.ended & (beams.total > _IMPOSSIBLE)).ravel())
            if skips_ended
            else best_tokens(beams.position, memory, *inputs)
        )
        ended = beams.ended.reshape(-1, 1)
        staying = jnp.where(jnp.arange(tokens.shape[1]) == 0, 0, _IMPOSSIBLE)
        return jnp.where(ended, model.pad_id, tokens), jnp.where(ended, staying, log_probs), carry

    def step(memory: Tree, beams: _Beams) -> _Beams:
        tokens, log_probs, carry = continuations(memory, beams)
        tokens, log_probs = (x.reshape(batch, width, -1) for x in (tokens, log_probs))
        lengths = beams.decoded.lengths + ~beams.ended
        totals = beams.total[..., None] + log_probs
        ranks = totals / (lengths.astype(jnp.float32) ** length_penalty)[..., None]
        parent, child = jnp.divmod(
            jax.lax.top_k(ranks.reshape(batch, -1), width)[1], tokens.shape[2]
        )
        token, log_prob, total = (x[rows, parent, child] for x in (tokens, log_probs, totals))
        decoded = Decoded(
            beams.decoded.tokens[rows, parent].at[..., beams.position].set(token),
            beams.decoded.log_probs[rows, parent].at[..., beams.position].set(log_prob),
            lengths[rows, parent],
        )
        carry = jax.tree.map(lambda leaf: leaf[(rows * width + parent).ravel()], carry)
        ended = beams.ended[rows, parent] | (token == model.eos_id)
        return _Beams(beams.position + 1, token, ended, total, carry, decoded)

    start = _Beams(
        position=jnp.int32(0),
        token=jnp.full((batch, width), model.bos_id, jnp.int32),
        ended=jnp.zeros((batch, width), bool),
        # All beams start alike, so only the first may branch.
        total=jnp.full((batch, width), _IMPOSSIBLE, jnp.float32).at[:, 0].set(0),
        carry=carry,
        decoded=nothing_decoded((batch, width), max_length, model.pad_id),
    )
    return run_steps(model, step, memory, start, max_length)


def _for_live_rows(compute: Callable[[Array], Tree], live: Bool[Array, " rows"]) -> Tree:
    """`compute(row numbers)`, a chunk at a time, for the live rows. The others get zeros.

    Most beams end long before the last one does, so this saves most of a search's work.
    """
    count = len(live)
    # Rows past the end fill the last chunk. Reading them is clamped and writing them is dropped.
    (order,) = jnp.nonzero(live, size=count + -count % _CHUNK, fill_value=count)
    chunks = order.reshape(-1, _CHUNK)

    def fill(index: Array, outputs: Tree) -> Tree:
        some = chunks[index]
        return jax.tree.map(lambda x, new: x.at[some].set(new, mode="drop"), outputs, compute(some))

    shapes = jax.eval_shape(compute, chunks[0])
    zeros = jax.tree.map(lambda x: jnp.zeros((count, *x.shape[1:]), x.dtype), shapes)
    return jax.lax.fori_loop(0, -(-live.sum() // _CHUNK), fill, zeros)
