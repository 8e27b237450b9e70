"""A model that gives some tokens no probability."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jaxtyping import Array

from rlnlg.decoding.logits import ban
from rlnlg.nn.protocol import Model, Tree, bound_projection


@dataclass(frozen=True)
class Restricted:
    """Meets `Model`, with the other tokens' probabilities scaled up to add to one.

    A decoder's `banned` changes what is drawn but not how it is scored. That biases a policy
    gradient if the banned tokens are likely, so a policy is restricted with this instead.
    """

    model: Model
    banned: tuple[int, ...]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def step(self, params: Tree, memory: Tree, carry: Tree, token: Array) -> tuple[Array, Tree]:
        logits, carry = self.model.step(params, memory, carry, token)
        return ban(logits, self.banned), carry

    def project(self, params: Tree, features: Tree) -> Array:
        return ban(self.model.project(params, features), self.banned)

    def projection(self, params: Tree) -> Callable[[Tree], Array]:
        project = bound_projection(self.model, params)
        return lambda features: ban(project(features), self.banned)
