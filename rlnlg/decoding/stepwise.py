"""Greedy decoding and sampling: one loop that differs only in how it picks a token."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.decoding.logits import (
    Logits,
    argmax,
    draw_with,
    forbid,
    keep_top_k,
    keep_top_p,
    log_probs_of,
)
from rlnlg.decoding.loops import run_narrowing
from rlnlg.nn.protocol import Model, Tree, length_mask, repeat_rows


class Decoded(NamedTuple):
    """Sequences padded on the right. A length counts the end token, unless time ran out first."""

    tokens: Int[Array, "*batch length"]
    log_probs: Float[Array, "*batch length"]  # Zero on padding.
    lengths: Int[Array, "*batch"]

    @property
    def mask(self) -> Bool[Array, "*batch length"]:
        return length_mask(self.lengths, self.tokens.shape[-1])


def greedy(
    model: Model,
    params: Tree,
    source: Tree,
    *,
    max_length: int,
    banned: tuple[int, ...] = (),
    no_repeat_ngram: int = 0,
) -> Decoded:
    """Takes the likeliest allowed token at each step. The log-probabilities are the model's."""

    def pick(logits: Logits, history: Array, position: Array, rows: Array) -> tuple[Array, Array]:
        allowed = forbid(logits, history, position, banned=banned, no_repeat_ngram=no_repeat_ngram)
        token = argmax(allowed)
        return token, log_probs_of(logits, token)

    return _decode(model, params, *model.encode(params, source), pick, max_length)


def sample(
    model: Model,
    params: Tree,
    source: Tree,
    key: PRNGKeyArray,
    *,
    max_length: int,
    samples: int = 1,
    temperature: float | Array = 1.0,
    top_k: int = 0,
    top_p: float | Array | None = None,
    banned: tuple[int, ...] = (),
    no_repeat_ngram: int = 0,
    prefix: Int[Array, "batch prefix"] | None = None,
) -> Decoded:
    """Draws `samples` sequences for each source, in neighbouring rows.

    The log-probabilities are the model's at this temperature, before any filter, so `score` gives
    the same. Tokens of `prefix` other than padding are forced instead of drawn.
    """
    memory, carry = encode_for_many(model, params, source, samples)
    prefix, count = repeat_rows(prefix, samples), len(jax.tree.leaves(source)[0]) * samples

    def pick(logits: Logits, history: Array, position: Array, rows: Array) -> tuple[Array, Array]:
        logits = logits / temperature
        allowed = forbid(logits, history, position, banned=banned, no_repeat_ngram=no_repeat_ngram)
        if top_k:
            allowed = keep_top_k(allowed, top_k)
        if top_p is not None:
            allowed = keep_top_p(allowed, top_p)
        # A row keeps its own random numbers when others have been dropped.
        uniform = jax.random.uniform(jax.random.fold_in(key, position), (2, count))[:, rows]
        token = draw_with(uniform, allowed)
        if prefix is not None:
            forced = jnp.take(prefix, position, axis=1, mode="fill", fill_value=model.pad_id)[rows]
            token = jnp.where(forced == model.pad_id, token, forced)
        return token, log_probs_of(logits, token)

    return _decode(model, params, memory, carry, pick, max_length)


def encode_for_many(model: Model, params: Tree, source: Tree, times: int) -> tuple[Tree, Tree]:
    """The memory and carry for `times` sequences of each source."""
    memory, carry = model.encode(params, source)
    shared = getattr(model, "shares_sources", False)
    return memory if shared else repeat_rows(memory, times), repeat_rows(carry, times)


class _Progress(NamedTuple):
    position: Int[Array, ""]
    rows: Int[Array, " batch"]  # Which of the first rows these are. Some that have ended may go.
    token: Int[Array, " batch"]
    ended: Bool[Array, " batch"]
    carry: Tree
    decoded: Decoded


def _decode(
    model: Model,
    params: Tree,
    memory: Tree,
    carry: Tree,
    pick: Callable[[Logits, Array, Array, Array], tuple[Array, Array]],
    max_length: int,
) -> Decoded:
    def step(memory: Tree, progress: _Progress) -> _Progress:
        position, rows, token, ended, carry, decoded = progress
        logits, carry = model.step(params, memory, carry, token)
        token, log_prob = pick(logits.astype(jnp.float32), decoded.tokens, position, rows)
        token = jnp.where(ended, model.pad_id, token).astype(jnp.int32)
        decoded = Decoded(
            decoded.tokens.at[:, position].set(token),
            decoded.log_probs.at[:, position].set(jnp.where(ended, 0, log_prob)),
            decoded.lengths + ~ended,
        )
        return _Progress(position + 1, rows, token, ended | (token == model.eos_id), carry, decoded)

    rows = len(jax.tree.leaves((carry, memory))[0])
    first = jnp.full(rows, model.bos_id, jnp.int32)
    empty = nothing_decoded((rows,), max_length, model.pad_id)
    start = _Progress(jnp.int32(0), jnp.arange(rows), first, jnp.zeros(rows, bool), carry, empty)
    return run_narrowing(model, step, memory, start, max_length)


def nothing_decoded(batch: tuple[int, ...], max_length: int, pad_id: int) -> Decoded:
    return Decoded(
        jnp.full((*batch, max_length), pad_id, jnp.int32),
        jnp.zeros((*batch, max_length), jnp.float32),
        jnp.zeros(batch, jnp.int32),
    )
