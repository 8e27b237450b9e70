"""The two jitted halves of an RL step. Between them, the host adds any rewards on text."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rlnlg.decoding.scoring import unroll
from rlnlg.decoding.stepwise import Decoded, greedy, sample
from rlnlg.methods.seq2seq.data import TokenExamples
from rlnlg.methods.seq2seq.rewards import Scores, TokenRewards, score_tokens
from rlnlg.nn.protocol import Model, Tree, length_mask, unpadded_lengths
from rlnlg.rl import baselines
from rlnlg.rl.losses import Objective, Rollout
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.steps import policy_step


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The choices that a step is compiled for."""

    model: Model
    baseline: str = "leave_one_out"
    samples: int = 4
    rewards: TokenRewards = ()


class Rates(NamedTuple):
    """The numbers that can change without compiling again."""

    optimizer: Optimizer
    objective: Objective = Objective()
    likelihood: float | None = None
    sharpness: float = 5e-3  # Of minimum-risk training.


class State(NamedTuple):
    learner: Learner
    baseline: Tree = None  # The running mean or the learnt baseline.


class Drawn(NamedTuple):
    samples: Decoded  # Neighbouring rows share an input.
    forced: Bool[Array, "rows length"] | None
    # All that is to be scored: each input's samples and, if the baseline needs it, its greedy text.
    outputs: Int[Array, "batch each length"]
    scores: Scores


def first_state(recipe: Recipe, optimizer: Optimizer, params: Tree, source: Tree) -> State:
    """`source` is any batch. Only its shape is read."""
    baseline: Tree = None
    if recipe.baseline == "running_mean":
        baseline = jnp.zeros(())
    elif recipe.baseline == "learnt":
        target = jnp.zeros((len(source), 1), jnp.int32)
        shape = jax.eval_shape(lambda: _features(recipe.model, params, source, target)).shape
        baseline = baselines.LearntBaseline.empty(shape[-1])
    return State(optimizer.init(params), baseline)


@jax.jit(static_argnames=("recipe", "max_length"))
def rollout(
    recipe: Recipe,
    params: Tree,
    examples: TokenExamples,
    key: PRNGKeyArray,
    *,
    max_length: int,
    temperature: float | Array = 1.0,
    forced_share: float | Array | None = None,
) -> Drawn:
    """Samples outputs, and scores them with the rewards on ids.

    With a `forced_share`, each sample begins with that share of its target, as in MIXER.
    """
    model, source, prefix, forced = recipe.model, examples.source, None, None
    if forced_share is not None:
        target = examples.targets[:, 0]
        lengths = jnp.round(forced_share * unpadded_lengths(target, model.pad_id))
        prefix = jnp.where(length_mask(lengths, target.shape[1]), target, model.pad_id)
        forced = length_mask(jnp.repeat(lengths, recipe.samples), max_length)
    samples = sample(
        model,
        params,
        source,
        key,
        max_length=max_length,
        samples=recipe.samples,
        temperature=temperature,
        prefix=prefix,
    )
    outputs = samples.tokens.reshape(-1, recipe.samples, max_length)
    if recipe.baseline == "greedy":
        likeliest = greedy(model, params, source, max_length=max_length).tokens
        outputs = jnp.concatenate([outputs, likeliest[:, None]], axis=1)
    return Drawn(samples, forced, outputs, score_tokens(recipe.rewards, outputs, examples))


@jax.jit(static_argnames=("recipe", "width"), donate_argnames="state")
def update(
    recipe: Recipe,
    rates: Rates,
    state: State,
    examples: TokenExamples,
    drawn: Drawn,
    rewards: Float[Array, "batch each"],
    reference: Tree = None,
    *,
    width: int | None = None,
) -> tuple[State, dict[str, Array]]:
    """One policy-gradient step. `rewards` are those of `drawn.outputs`.

    `reference` is the weights for the KL term. If no sample is longer than `width`, the padding
    past it costs nothing.
    """
    samples, forced = jax.tree.map(
        lambda leaf: leaf[:, :width] if leaf.ndim > 1 else leaf, (drawn.samples, drawn.forced)
    )
    advantages, baseline = _advantages(recipe, rates, state, examples.source, samples, rewards)
    learner, metrics = policy_step(
        recipe.model,
        rates.optimizer,
        state.learner,
        Rollout(examples.source, samples, advantages.reshape(len(samples.tokens), -1), forced),
        rates.objective,
        reference=reference,
        supervised=None if rates.likelihood is None else (examples.source, examples.targets[:, 0]),
        likelihood_weight=0.0 if rates.likelihood is None else rates.likelihood,
    )
    return State(learner, baseline), metrics


def _advantages(
    recipe: Recipe, rates: Rates, state: State, source: Tree, samples: Decoded, rewards: Array
) -> tuple[Array, Tree]:
    """Each sample's or each token's advantage, and the baseline's next state."""
    match recipe.baseline:
        case "none":
            return rewards, None
        case "running_mean":
            # At first this is a plain mean, so that the start from zero is soon forgotten.
            rate = jnp.maximum(0.05, 1 / (state.learner.step + 1))
            return rewards - state.baseline, baselines.running_mean(state.baseline, rewards, rate)
        case "learnt":
            features = _features(recipe.model, state.learner.params, source, samples.tokens)
            advantages = rewards.reshape(-1, 1) - state.baseline.predict(features)
            return advantages, state.baseline.update(features, samples.mask, rewards.ravel())
        case "greedy":
            return rewards[:, :-1] - rewards[:, -1:], None
        case "leave_one_out":
            return rewards - baselines.leave_one_out(rewards), None
        case "grpo":
            return baselines.group_advantages(rewards), None
        case "minimum_risk":
            return baselines.minimum_risk_advantages(rewards, samples, rates.sharpness), None
    raise ValueError(f"There is no baseline called {recipe.baseline!r}.")


def _features(model: Model, params: Tree, source: Tree, tokens: Array) -> Array:
    """What the decoder knows just before it picks each token."""
    leaves = jax.tree.leaves(unroll(model, params, source, tokens))
    return jnp.concatenate([leaf.reshape(*tokens.shape, -1) for leaf in leaves], axis=-1)
