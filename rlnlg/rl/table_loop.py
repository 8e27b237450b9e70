"""A loop of tiny steps over large tables, arranged so that a CPU runs it as one piece of code.

XLA's CPU runtime otherwise dispatches each operation by itself, which is 25 times slower here. It
joins a loop into one only if each part touches no large array, or has at most eight operations.
So a step's logic is put in calls that never see the tables, and its state in one array.
"""

import itertools
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Bool, Int

from rlnlg.nn.protocol import Tree


def table_loop[Tables, State](
    tables: Tables,
    state: State,
    *,
    going: Callable[[State], Bool[Array, ""]],
    locate: Callable[[State], tuple[Int[Array, ""], Tree]],
    read: Callable[[Tables, Int[Array, ""], Tree], Tree],
    step: Callable[[State, Tree, Tree], tuple[State, Tables]],
) -> tuple[Tables, State]:
    """While `going`, each turn does this. The state's numbers have at most 32 bits.

    cell, view = locate(state)
    state, tables[cell] = step(state, view, read(tables, cell, view))
    """
    leaves, structure = jax.tree.flatten(state)
    edges = list(itertools.accumulate(leaf.size for leaf in leaves[:-1]))

    def pack(state: State) -> Array:
        return jnp.concatenate([_as_ints(leaf).ravel() for leaf in jax.tree.leaves(state)])

    def unpack(packed: Array) -> State:
        return jax.tree.unflatten(
            structure, map(_like, jnp.split(packed, edges), leaves, strict=True)
        )

    def advance(packed: Array, view: Tree, found: Tree) -> Tree:
        state, entries = step(unpack(packed), view, found)
        return pack(state), entries

    def turn(both: tuple[Tables, Array]) -> tuple[Tables, Array]:
        tables, packed = both
        cell, view = _apart(lambda packed: locate(unpack(packed)), packed)
        packed, entries = _apart(advance, packed, view, _apart(read, tables, cell, view))
        write = partial(lax.dynamic_update_index_in_dim, index=cell.astype(jnp.uint32), axis=0)
        return jax.tree.map(write, tables, entries), packed

    tables, packed = lax.while_loop(
        lambda both: going(unpack(both[1])), turn, (tables, pack(state))
    )
    return tables, unpack(packed)


def _apart(function: Callable[..., Tree], *arguments: Tree) -> Tree:
    """Calls `function`, and keeps a CPU's compiler from merging it into its caller."""
    if jax.default_backend() != "cpu":
        return function(*arguments)
    return set_xla_metadata(jax.jit(lambda *x: function(*x))(*arguments), inlineable="false")


def _as_ints(leaf: Array) -> Array:
    return leaf.view(jnp.int32) if leaf.dtype == jnp.float32 else leaf.astype(jnp.int32)


def _like(ints: Array, leaf: Array) -> Array:
    values = ints.view(jnp.float32) if leaf.dtype == jnp.float32 else ints.astype(leaf.dtype)
    return values.reshape(leaf.shape)
