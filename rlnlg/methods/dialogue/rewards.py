"""What a reply earns. The models that score it are frozen, so the policy cannot move them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, Int

from rlnlg.decoding.scoring import score
from rlnlg.decoding.stepwise import Decoded
from rlnlg.methods.dialogue.turns import State, Tokens, closed
from rlnlg.nn.protocol import Model, Tree, shift_right, unpadded_lengths
from rlnlg.text.tokenizer import Tokenizer

PerReply = Float[Array, " batch"]
PerToken = Float[Array, "batch length"]

REPLY_TERMS = ("ease", "flow", "coherence")

_PAIR_BINS = 1 << 18
_USUAL_BATCH = 128


class Summarizer(Model, Protocol):
    def summarize(self, params: Tree, source: Tokens) -> Float[Array, "batch size"]:
        """A vector for each whole text."""


@struct.dataclass
class DullReplies:
    """The dull replies as a tree of prefixes, depth first. Scoring reads each prefix once."""

    depths: Int[Array, " prefixes"]
    last_tokens: Int[Array, " prefixes"]
    next_tokens: Int[Array, "prefixes replies"]
    # They average over each reply, and then over the replies. Zero if a reply starts otherwise.
    weights: Float[Array, "prefixes replies"]
    longest: int = struct.field(pytree_node=False)

    @classmethod
    def encode(cls, tokenizer: Tokenizer, texts: Sequence[str]) -> DullReplies:
        ids = tokenizer.encode(texts)
        return cls.of([ids[row].tolist() for row in range(len(ids))])

    @classmethod
    def of(cls, replies: Sequence[Sequence[int]]) -> DullReplies:
        prefixes = sorted({tuple(reply[:end]) for reply in replies for end in range(len(reply))})
        rows = {prefix: row for row, prefix in enumerate(prefixes)}
        next_tokens = np.zeros((len(prefixes), len(replies)), np.int32)
        weights = np.zeros(next_tokens.shape, np.float32)
        for column, reply in enumerate(replies):
            path = [rows[tuple(reply[:end])] for end in range(len(reply))]
            next_tokens[path, column], weights[path, column] = reply, 1 / len(reply) / len(replies)
        depths = np.array([len(prefix) for prefix in prefixes])
        last_tokens = np.array([prefix[-1] if prefix else 0 for prefix in prefixes])
        longest = max(map(len, replies))
        return cls(
            jnp.asarray(depths),
            jnp.asarray(last_tokens),
            jnp.asarray(next_tokens),
            jnp.asarray(weights),
            longest,
        )


class Scorers(NamedTuple):
    forward: Tree
    backward: Tree
    dull: DullReplies
    cosine_floor: float | Array = 1e-3
    topicality: float | Float[Array, " vocabulary"] = 1.0  # What taking up each token earns.


def ease_of_answering(model: Model, forward: Tree, dull: DullReplies, reply: Tokens) -> PerReply:
    """The mean cross-entropy of the dull replies, as answers to this one."""
    memory, carry = model.encode(forward, reply)
    if reserve := getattr(model, "reserve", None):
        carry = reserve(carry, dull.longest)

    def read(path: Tree, prefix: DullReplies) -> tuple[Tree, PerReply]:
        """`path` holds a carry for each depth, on the way from the root to this prefix."""
        token = jnp.where(prefix.depths > 0, prefix.last_tokens, model.bos_id)
        carry = jax.tree.map(lambda leaf: leaf[prefix.depths], path)
        logits, carry = model.step(forward, memory, carry, jnp.full(len(reply), token))
        log_probs = logits[:, prefix.next_tokens] - jax.nn.logsumexp(logits, 1, keepdims=True)
        path = jax.tree.map(lambda leaf, new: leaf.at[prefix.depths + 1].set(new), path, carry)
        return path, log_probs @ prefix.weights

    path = jax.tree.map(lambda leaf: jnp.repeat(leaf[None], dull.longest + 1, axis=0), carry)
    return -jax.lax.scan(read, path, dull)[1].sum(axis=0)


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


def rarity(model: Model, reply: Decoded) -> PerToken:
    """Lower for a token that follows the same token in many replies of this batch.

    The frozen models cannot see which replies the policy has made its stock ones. This can.
    """
    before = shift_right(reply.tokens, model.bos_id).astype(jnp.uint32)
    pairs = (before * 40_503 + reply.tokens.astype(jnp.uint32)) % _PAIR_BINS
    others = jnp.zeros(_PAIR_BINS).at[pairs].add(reply.mask * 1.0)[pairs] - reply.mask
    values = -jnp.log1p(others * _USUAL_BATCH / len(pairs))
    # Every reply has to end, so its end earns neither more nor less than a word.
    words = reply.mask & (reply.tokens != model.eos_id)
    return jnp.where(words, values, (values * words).sum() / jnp.maximum(words.sum(), 1))


def reward_terms(
    model: Summarizer, scorers: Scorers, state: State, context: Tokens, reply: Decoded
) -> dict[str, PerReply | PerToken]:
    """The terms that only a drawn reply has. Under `jit`, one that is not used is not computed."""
    forward, said = scorers.forward, closed(model, reply.tokens)
    in_context = score(model, forward, context, reply.tokens)
    earlier, now = (model.summarize(forward, turn) for turn in (state.earlier, said))
    has_spoken = state.earlier[:, 0] != model.pad_id
    return {
        "ease": ease_of_answering(model, forward, scorers.dull, said),
        "flow": jnp.where(has_spoken, information_flow(earlier, now, scorers.cosine_floor), 0),
        "coherence": coherence(model, scorers.backward, state.message, reply.tokens, in_context),
        "rarity": rarity(model, reply),
    }


def _mean(model: Model, log_probs: PerToken, tokens: Tokens) -> PerReply:
    return log_probs.sum(axis=1) / jnp.maximum(unpadded_lengths(tokens, model.pad_id), 1)
