"""What each token of the vocabulary would earn, at each place in a reply.

A drawn reply holds a few of the thousands of tokens, so a policy gradient takes far too long to
find which rare word suits which context. But these rewards are known for every token, and so is the
best next-token policy that pays for its divergence from the forward model p: it is proportional to
p * exp(reward). That guides the policy.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float, Int

from rlnlg.decoding.scoring import unroll
from rlnlg.methods.dialogue.rewards import Scorers
from rlnlg.methods.dialogue.turns import State, Tokens
from rlnlg.nn.protocol import Model, Tree
from rlnlg.rl.losses import Guide

_MOST_SPECIFIC = 3.0
_FUNCTION_WORD_SHARE = 0.004  # A token that is commoner than this names no topic.
_MOST_TOPICAL = 4.0

PerChoice = Float[Array, "*tokens vocabulary"]


class Place(NamedTuple):
    """The forward model's features with the context and without, and what was said before."""

    in_context: Tree
    alone: Tree
    said: Int[Array, "*tokens before"]  # In this reply or the speaker's last.
    heard: Int[Array, "*tokens message"]


def topicality(tokens: Int[np.ndarray, " tokens"], vocabulary_size: int) -> Float[Array, " size"]:
    """How much rarer than a function word each token is in a corpus, in nats."""
    counts = np.bincount(tokens, minlength=vocabulary_size) + 1
    return jnp.clip(jnp.log(_FUNCTION_WORD_SHARE * counts.sum() / counts), 0, _MOST_TOPICAL)


def wording_guide(
    model: Model,
    scorers: Scorers,
    weights: Mapping[str, float | Array],
    state: State,
    context: Tokens,
    reply: Tokens,
) -> Guide:
    """`weights` has those of the terms that count, and `guide`: how hard it pulls."""
    forward, width = scorers.forward, reply.shape[1]
    in_reply = jnp.where(jnp.tri(width, k=-1, dtype=bool), reply[:, None], model.pad_id)
    earlier, message = (jnp.repeat(turn[:, None], width, axis=1) for turn in state)
    places = Place(
        in_context=unroll(model, forward, context, reply),
        alone=unroll(model, forward, jnp.full((len(context), 1), model.eos_id), reply),
        said=jnp.concatenate([earlier, in_reply], axis=-1),
        heard=message,
    )
    logits = Partial(partial(_guiding_logits, model), scorers, weights)
    return Guide(logits, weights["guide"], places)


def _guiding_logits(
    model: Model, scorers: Scorers, weights: Mapping[str, Array], place: Place, drawn: Array
) -> tuple[PerChoice, dict[str, Array]]:
    terms = _terms(model, scorers, place)
    logits, earned = terms["fluency"], {}
    for name in sorted(terms.keys() & weights.keys()):
        logits += weights[name] * terms[name]
        earned[f"reward/{name}"] = jnp.take_along_axis(terms[name], drawn[..., None], -1)[..., 0]
    return logits, earned


def _terms(model: Model, scorers: Scorers, place: Place) -> dict[str, PerChoice]:
    in_context, alone = (
        jax.nn.log_softmax(model.project(scorers.forward, features).astype(jnp.float32))
        for features in (place.in_context, place.alone)
    )
    repeats, in_message = (
        jnp.put_along_axis(jnp.zeros(alone.shape, bool), tokens, True, axis=-1, inplace=False)
        & (jnp.arange(alone.shape[-1]) != model.eos_id)
        for tokens in (place.said, place.heard)
    )
    return {
        "specificity": jnp.where(repeats, 0, jnp.minimum(in_context - alone, _MOST_SPECIFIC)),
        "relevance": jnp.where(in_message & ~repeats, scorers.topicality, 0),
        "novelty": -1.0 * repeats,
        "fluency": in_context,
    }
