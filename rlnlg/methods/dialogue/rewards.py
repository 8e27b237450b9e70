"""What a reply earns. Only frozen models score it, so the policy cannot move its own reward."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rlnlg.decoding.logits import log_probs_of
from rlnlg.decoding.scoring import score
from rlnlg.decoding.stepwise import Decoded
from rlnlg.methods.dialogue.turns import State, Tokens, closed
from rlnlg.nn.protocol import Model, Tree, unpadded_lengths
from rlnlg.text.tokenizer import Tokenizer

PerReply = Float[Array, " batch"]
PerToken = Float[Array, "batch length"]

REPLY_TERMS = ("ease", "flow", "coherence")
TOKEN_TERMS = ("specificity", "novelty", "fluency", "anchor")

_MOST_SPECIFIC = 3.0


class DullReplies(NamedTuple):
    """All the dull replies end to end, so that scoring them pays for no padding."""

    tokens: Int[Array, " tokens"]
    starts: Bool[Array, " tokens"]
    weights: Float[Array, " tokens"]  # They average over each reply, and then over the replies.

    @classmethod
    def encode(cls, tokenizer: Tokenizer, texts: Sequence[str]) -> "DullReplies":
        ids = tokenizer.encode(texts)
        return cls.of([ids[row] for row in range(len(ids))])

    @classmethod
    def of(cls, replies: Sequence[Sequence[int] | np.ndarray]) -> "DullReplies":
        lengths = np.array([len(reply) for reply in replies])
        return cls(
            jnp.asarray(np.concatenate(replies), jnp.int32),
            jnp.asarray(np.concatenate([np.arange(length) == 0 for length in lengths])),
            jnp.asarray(np.repeat(1 / lengths / len(lengths), lengths), jnp.float32),
        )


class Scorers(NamedTuple):
    forward: Tree
    backward: Tree
    dull: DullReplies
    cosine_floor: float | Array = 1e-3


def ease_of_answering(model: Model, forward: Tree, dull: DullReplies, reply: Tokens) -> PerReply:
    """The mean cross-entropy of the dull replies, as answers to this one."""
    memory, first_carry = model.encode(forward, reply)

    def read(carry: Tree, inputs: tuple[Array, Array, Array]) -> tuple[Tree, Array]:
        previous, token, start = inputs
        carry = jax.tree.map(lambda first, last: jnp.where(start, first, last), first_carry, carry)
        logits, carry = model.step(forward, memory, carry, jnp.full(len(reply), previous))
        return carry, log_probs_of(logits, token)

    previous = jnp.where(dull.starts, model.bos_id, jnp.roll(dull.tokens, 1))
    _, log_probs = jax.lax.scan(read, first_carry, (previous, dull.tokens, dull.starts))
    return -dull.weights @ log_probs


def information_flow(
    earlier: Float[Array, "batch size"], reply: Float[Array, "batch size"], floor: float | Array
) -> PerReply:
    """Minus the log cosine of a speaker's two turns. The floor keeps it finite."""
    norms = jnp.linalg.norm(earlier, axis=-1) * jnp.linalg.norm(reply, axis=-1)
    cosine = (earlier * reply).sum(axis=-1) / jnp.maximum(norms, 1e-12)
    return -jnp.log(jnp.clip(cosine, floor, 1))


def coherence(
    model: Model, backward: Tree, message: Tokens, reply: Tokens, forward_log_probs: PerToken
) -> PerReply:
    """The reply's mean log-probability given its context, plus the message's given the reply."""
    backward_log_probs = score(model, backward, closed(model, reply), message)
    return _mean(model, forward_log_probs, reply) + _mean(model, backward_log_probs, message)


def reward_terms(
    model: Model, scorers: Scorers, state: State, context: Tokens, reply: Decoded
) -> dict[str, PerReply | PerToken]:
    """Every term. Under `jit`, one that is not used is not computed."""
    forward, said = scorers.forward, closed(model, reply.tokens)
    in_context = score(model, forward, context, reply.tokens)
    alone = score(model, forward, jnp.full((len(context), 1), model.eos_id), reply.tokens)
    vectors = (model.summarize(forward, turn) for turn in (state.earlier, said))
    has_spoken = state.earlier[:, 0] != model.pad_id
    repeats = _repeats(state.earlier, reply.tokens) & (reply.tokens != model.eos_id) & reply.mask
    return {
        "ease": ease_of_answering(model, forward, scorers.dull, said),
        "flow": jnp.where(has_spoken, information_flow(*vectors, scorers.cosine_floor), 0),
        "coherence": coherence(model, scorers.backward, state.message, reply.tokens, in_context),
        "specificity": jnp.where(repeats, 0, jnp.minimum(in_context - alone, _MOST_SPECIFIC)),
        "novelty": -1.0 * repeats,
        "fluency": in_context,
        "anchor": in_context - reply.log_probs,
    }


def _repeats(earlier: Tokens, reply: Tokens) -> Bool[Array, "batch length"]:
    """Which tokens the speaker has used already, in this reply or in its last."""
    before = jnp.tri(reply.shape[1], k=-1, dtype=bool)
    in_reply = ((reply[:, :, None] == reply[:, None]) & before).any(axis=-1)
    return in_reply | (reply[:, :, None] == earlier[:, None]).any(axis=-1)


def _mean(model: Model, log_probs: PerToken, tokens: Tokens) -> PerReply:
    return log_probs.sum(axis=1) / jnp.maximum(unpadded_lengths(tokens, model.pad_id), 1)
