"""Optimisers whose rates are data, so that changing one does not recompile."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jaxtyping import Array, Float, Int
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree

_SCALINGS: dict[str, Callable[[], optax.GradientTransformation]] = {
    "adam": lambda: optax.scale_by_adam(b2=0.98),
    "adagrad": lambda: optax.scale_by_rss(initial_accumulator_value=0.0),
    "sgd": optax.identity,
}


class Learner(NamedTuple):
    """Weights, and all that their optimiser remembers."""

    params: Tree
    moments: optax.OptState
    step: Int[Array, ""]


@struct.dataclass
class Optimizer:
    """A pytree: pass it to a jitted function as an ordinary argument.

    The rate climbs over the first `warmup` share of `steps`, and falls to zero over the last
    `decay` share. Adam's weight decay is decoupled; the others add it to the gradient, as L2.
    """

    name: str = struct.field(pytree_node=False, default="adam")
    learning_rate: float = 1e-3
    clip: float = 1.0  # The largest gradient norm.
    weight_decay: float = 0.0
    warmup: float = 0.0
    decay: float = 0.0
    steps: int = 1

    @classmethod
    def from_config(cls, settings: ConfigDict, steps: int) -> Optimizer:
        if settings.name not in _SCALINGS:
            raise UserError(f"The optimizer is one of {', '.join(_SCALINGS)}, not {settings.name}.")
        return cls(**settings.to_dict(), steps=steps)

    def init(self, params: Tree) -> Learner:
        """Copies the weights, so a step may donate the learner while the originals live on."""
        return _first_learner(self.name, params)

    def rate(self, step: Int[Array, ""]) -> Float[Array, ""]:
        climb = (step + 1) / jnp.maximum(self.warmup * self.steps, 1)
        fall = jnp.where(self.decay > 0, (self.steps - step) / (self.decay * self.steps + 1e-9), 1)
        return self.learning_rate * jnp.clip(jnp.minimum(climb, fall), 0, 1)

    def update(self, learner: Learner, gradients: Tree) -> Learner:
        def decayed(tree: Tree) -> Tree:
            return optax.tree.add_scale(tree, self.weight_decay, learner.params)

        shrink = jnp.minimum(1, self.clip / (optax.tree.norm(gradients) + 1e-12))
        gradients = optax.tree.scale(shrink, gradients)
        decoupled = self.name == "adam"
        updates, moments = _SCALINGS[self.name]().update(
            gradients if decoupled else decayed(gradients), learner.moments
        )
        updates = decayed(updates) if decoupled else updates
        params = optax.tree.add_scale(learner.params, -self.rate(learner.step), updates)
        return Learner(params, moments, learner.step + 1)

    def minimize(
        self, learner: Learner, loss: Callable[[Tree], tuple[Array, dict[str, Array]]]
    ) -> tuple[Learner, dict[str, Array]]:
        """One step down `loss(params) -> (value, statistics)`. The value is logged as `loss`."""
        (value, statistics), gradients = jax.value_and_grad(loss, has_aux=True)(learner.params)
        return self.update(learner, gradients), {"loss": value, **statistics}


@jax.jit(static_argnums=0)
def _first_learner(name: str, params: Tree) -> Learner:
    return Learner(jax.tree.map(jnp.copy, params), _SCALINGS[name]().init(params), jnp.int32(0))
