"""The warm start: learning the oracle's edits."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from rlnlg.decoding.logits import draw
from rlnlg.methods.editor.edits import Network, Text, apply_edit, edit_of, with_stop
from rlnlg.methods.editor.lexicon import PAD_ID
from rlnlg.methods.editor.oracle import find_repairs
from rlnlg.nn.attention import mask_scores
from rlnlg.nn.protocol import Tree
from rlnlg.training.optimizer import Learner, Optimizer


def imitation_loss(
    log_probs: Float[Array, "batch width slots+1"],
    repairs: Bool[Array, "batch width slots"],
    text: Text,
) -> Float[Array, ""]:
    """At each place any repair is right, and keeping the word is right if there is none."""
    right = jnp.concatenate([repairs, ~repairs.any(axis=-1, keepdims=True)], axis=-1)
    losses = -jax.nn.logsumexp(mask_scores(log_probs, right), axis=-1)
    real = text != PAD_ID
    return jnp.where(real, losses, 0).sum() / jnp.maximum(real[:, 0].sum(), 1)


@jax.jit(static_argnames="network", donate_argnames="learner")
def imitation_step(
    network: Network,
    frozen: Tree,
    optimizer: Optimizer,
    learner: Learner,
    source: Text,
    start: Text,
    target: Text,
    key: PRNGKeyArray,
    *,
    roll_in: int | Array,
    clean_share: float | Array,
) -> tuple[Learner, dict[str, Array]]:
    """One update, on texts as they might be at the start, the middle or the end of an episode."""
    clean_key, roll_key, dropout_key = jax.random.split(jax.random.fold_in(key, learner.step), 3)
    clean = jax.random.bernoulli(clean_key, clean_share, (len(start), 1))
    # Where the source is what gets edited, a text that needs nothing is its own source.
    source = jnp.where(clean & (source == start).all(axis=1, keepdims=True), target, source)
    text = jnp.where(clean, target, start)

    half = max(1, len(text) // 2)

    def roll(count: Array, texts: Text) -> Text:
        """Half of the rows get a first oracle edit, half of those a second, and so on."""
        key = jax.random.fold_in(roll_key, count)
        repaired = _repair_once(network, frozen, source[:half], texts, target[:half], key)
        return jnp.where(jnp.arange(half)[:, None] < half >> count, repaired, texts)

    text = text.at[:half].set(jax.lax.fori_loop(0, roll_in, roll, text[:half]))
    options = network.options(frozen, source, text)
    repairs = find_repairs(text, target).among(options)

    def loss(params: Tree) -> tuple[Array, dict[str, Array]]:
        log_probs = network.values(params, source, text, options, dropout_key).log_probs
        assert log_probs is not None
        return imitation_loss(log_probs, repairs, text), {}

    return optimizer.minimize(learner, loss)


def _repair_once(
    network: Network, frozen: Tree, source: Text, text: Text, target: Text, key: PRNGKeyArray
) -> Text:
    """Makes one of the repairs on offer, at random, if there is any."""
    options = network.options(frozen, source, text)
    repairs = find_repairs(text, target).among(options)
    action = draw(key, with_stop(jnp.where(repairs, 0.0, -jnp.inf), -20.0))
    return apply_edit(text, edit_of(action, options))
