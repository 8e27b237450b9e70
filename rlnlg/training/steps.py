"""The jitted updates of a generator. Each consumes the learner that it is given."""

import jax
from jaxtyping import Array, Int, PRNGKeyArray

from rlnlg.nn.protocol import Model, Tree
from rlnlg.rl.losses import Objective, Rollout, likelihood_loss, policy_loss
from rlnlg.training.optimizer import Learner, Optimizer


@jax.jit(static_argnames="model", donate_argnames="learner")
def likelihood_step(
    model: Model,
    optimizer: Optimizer,
    learner: Learner,
    source: Tree,
    target: Int[Array, "batch length"],
    key: PRNGKeyArray,
    label_smoothing: float | Array = 0.0,
) -> tuple[Learner, dict[str, Array]]:
    """One step of maximum likelihood. The dropout key is folded from `key` and the step."""
    key = jax.random.fold_in(key, learner.step)
    return optimizer.minimize(
        learner,
        lambda params: likelihood_loss(
            model, params, source, target, key, label_smoothing=label_smoothing
        ),
    )


@jax.jit(static_argnames="model", donate_argnames="learner")
def policy_step(
    model: Model,
    optimizer: Optimizer,
    learner: Learner,
    rollout: Rollout,
    objective: Objective = Objective(),  # noqa: B008 (immutable)
    *,
    reference: Tree = None,
    supervised: tuple[Tree, Int[Array, "batch length"]] | None = None,
    likelihood_weight: float | Array = 0.0,
) -> tuple[Learner, dict[str, Array]]:
    """The one policy-gradient step. Call it inside your own `jit` to fuse it with the rollout.

    `reference` is the weights for the KL term. `supervised` is a source and a human target whose
    mean token cross-entropy joins the loss, times `likelihood_weight`.
    """

    def loss(params: Tree) -> tuple[Array, dict[str, Array]]:
        value, statistics = policy_loss(model, params, rollout, objective, reference)
        if supervised is None:
            return value, statistics
        likelihood, more = likelihood_loss(model, params, *supervised)
        return value + likelihood_weight * likelihood, statistics | more

    return optimizer.minimize(learner, loss)
