"""The two ways to train a generator: likelihood, and the one policy gradient."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.decoding.logits import log_probs_of, unmasked_mean
from rlnlg.decoding.scoring import real_tokens, score, sum_over_tokens, unroll
from rlnlg.decoding.stepwise import Decoded
from rlnlg.nn.protocol import Model, Tree
from rlnlg.rl.baselines import leave_one_out

Loss = tuple[Float[Array, ""], dict[str, Array]]


def likelihood_loss(
    model: Model,
    params: Tree,
    source: Tree,
    target: Int[Array, "batch length"],
    key: PRNGKeyArray | None = None,
    *,
    label_smoothing: float | Array = 0.0,
) -> Loss:
    """The mean cross-entropy of the real tokens. Dropout is on when there is a key."""
    mask = real_tokens(target, model.pad_id)
    features = model.unroll(params, source, target, key)
    sums = sum_over_tokens(_cross_entropy, model, params, features, mask, target, label_smoothing)
    return jax.tree.map(lambda total: total / jnp.maximum(mask.sum(), 1), sums)


def _cross_entropy(logits: Array, tokens: Array, smoothing: Array) -> tuple[Array, dict]:
    loss = -log_probs_of(logits, tokens)
    uniform_loss = jax.nn.logsumexp(logits, axis=-1) - unmasked_mean(logits)
    return (1 - smoothing) * loss + smoothing * uniform_loss, {"cross_entropy": loss}


class Objective(NamedTuple):
    """What is added to plain REINFORCE. Numbers are traced, and None leaves a term uncomputed."""

    temperature: float | Array = 1.0  # The one that the samples were drawn at.
    entropy: float | Array | None = None  # The weight of a bonus for each step's entropy.
    kl: float | Array | None = None  # The weight of the divergence from the reference weights.
    clip: float | Array | None = None  # How far a token's probability ratio may move, as in PPO.


class Guide(NamedTuple):
    """A distribution over the vocabulary at each step of the samples, to draw the policy towards.

    The pull is a cross-entropy, so it also raises tokens that the policy would never have drawn.
    It acts on the policy at a temperature of one, whatever the samples were drawn at.
    """

    # (each token's own data, the drawn tokens) -> logits, and named statistics for each token
    logits: Partial
    weight: float | Array
    data: Tree  # Its leaves are [batch, length, ...].


class Rollout(NamedTuple):
    """Samples, one a row, with what the update needs to know about them."""

    source: Tree  # A row for each sample, or for each run of neighbouring samples.
    samples: Decoded
    advantages: Float[Array, " batch"] | Float[Array, "batch length"]
    # Tokens copied from a human text, not drawn. They are learnt by likelihood, as in MIXER.
    forced: Bool[Array, "batch length"] | None = None
    guide: Guide | None = None


def policy_loss(
    model: Model,
    params: Tree,
    rollout: Rollout,
    objective: Objective = Objective(),  # noqa: B008 (immutable)
    reference: Tree = None,
) -> Loss:
    """A loss whose gradient is the policy gradient, averaged over the samples.

    A sample with a length of zero is left out. The statistics are means over tokens: `surprisal`
    (which estimates the entropy), `entropy` and `kl` when the objective has them, and a guide's.
    """
    source, samples, advantages, forced, guide = rollout
    mask = samples.mask
    per_token = {
        "token": samples.tokens,
        "sampled_log_prob": samples.log_probs,
        "advantage": jnp.broadcast_to(advantages.reshape(len(mask), -1), mask.shape),
        "forced": jnp.zeros_like(mask) if forced is None else forced,
    }
    if objective.kl is not None:
        reference_log_probs = score(
            model, reference, source, samples.tokens, mask=mask, temperature=objective.temperature
        )
        per_token["reference_log_prob"] = reference_log_probs
        later = _later_divergence(samples.log_probs - reference_log_probs, source)
        per_token["advantage"] -= objective.kl * later
    if guide is not None:
        per_token["guide"], guide = guide.data, guide._replace(data=None)
    features, shared = unroll(model, params, source, samples.tokens), (objective, guide)
    loss, sums = sum_over_tokens(_token_loss, model, params, features, mask, per_token, shared)
    statistics = {name: total / jnp.maximum(mask.sum(), 1) for name, total in sums.items()}
    return loss / jnp.maximum((samples.lengths > 0).sum(), 1), statistics


def _later_divergence(log_ratios: Float[Array, "batch length"], source: Tree) -> Array:
    """A token also answers for how far the rest of its sequence strays from the reference.

    Without this, a policy never learns to begin a text that it can finish in the reference's way.
    """
    later = jax.lax.cumsum(log_ratios, axis=1, reverse=True) - log_ratios
    groups = later.reshape(len(jax.tree.leaves(source)[0]), -1, later.shape[1])
    return later if groups.shape[1] == 1 else later - leave_one_out(groups).reshape(later.shape)


def _token_loss(
    logits: Array, data: dict[str, Tree], shared: tuple[Objective, Guide | None]
) -> tuple[Array, dict]:
    objective, guide = shared
    untempered, logits = logits, logits / objective.temperature
    log_prob = log_probs_of(logits, data["token"])
    statistics = {"surprisal": -log_prob}
    if objective.clip is None:
        gain = data["advantage"] * log_prob
    else:
        ratio = jnp.exp(log_prob - data["sampled_log_prob"])
        clipped = jnp.clip(ratio, 1 - objective.clip, 1 + objective.clip)
        gain = jnp.minimum(data["advantage"] * ratio, data["advantage"] * clipped)
    if objective.entropy is not None:
        log_probs = jax.nn.log_softmax(logits)
        statistics["entropy"] = -_expected(log_probs, jnp.exp(log_probs))
        gain += objective.entropy * statistics["entropy"]
    if guide is not None:
        wanted, more = guide.logits(data["guide"], data["token"])
        loss = jax.nn.logsumexp(untempered, axis=-1) - _expected(untempered, jax.nn.softmax(wanted))
        gain, statistics = gain - guide.weight * loss, statistics | more | {"guide_loss": loss}
    if objective.kl is not None:
        # Over drawn tokens, the log ratio averages to the step's KL(policy, reference), and the
        # gradient of half its square averages to that divergence's gradient.
        statistics["kl"] = log_prob - data["reference_log_prob"]
        gain -= objective.kl * statistics["kl"] ** 2 / 2
    return -jnp.where(data["forced"], log_prob, gain), statistics


def _expected(values: Array, probs: Float[Array, "*tokens vocabulary"]) -> Array:
    """A masked token's value may be infinite, and counts for nothing."""
    return (probs * jnp.where(probs > 0, values, 0)).sum(axis=-1)
