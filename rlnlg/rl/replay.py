"""A replay memory: a ring buffer of any pytree of arrays."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from rlnlg.nn.protocol import Tree


class Replay(NamedTuple):
    """Donate this to the jitted step that adds to it, or every step copies all of it."""

    items: Tree
    cursor: Int[Array, ""]
    size: Int[Array, ""]

    @classmethod
    def empty(cls, batch: Tree, capacity: int) -> Replay:
        """Room for `capacity` rows like those of `batch`, of which only the shapes are read."""
        items = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape[1:]), x.dtype), batch)
        return cls(items, jnp.int32(0), jnp.int32(0))

    def add(self, batch: Tree) -> Replay:
        """Stores each row of `batch`, over the oldest ones when full."""
        capacity, count = (len(jax.tree.leaves(tree)[0]) for tree in (self.items, batch))
        if count > capacity:
            raise ValueError(f"A batch of {count} does not fit a replay memory of {capacity}.")
        places = (self.cursor + jnp.arange(count)) % capacity
        items = jax.tree.map(lambda stored, new: stored.at[places].set(new), self.items, batch)
        size = jnp.minimum(self.size + count, capacity)
        return Replay(items, (self.cursor + count) % capacity, size)

    def sample(self, key: PRNGKeyArray, count: int) -> Tree:
        """`count` stored rows, drawn uniformly with replacement."""
        places = jax.random.randint(key, (count,), 0, self.size)
        return jax.tree.map(lambda stored: stored[places], self.items)
