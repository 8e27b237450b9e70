"""The loops around a decoder's step. Shapes are static, so each change of size is another loop.

A state has the fields `position`, `ended`, `carry` and `decoded`. Both loops give the last.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

from rlnlg.nn.packing import packing_pays
from rlnlg.nn.protocol import Model, Tree

_FIRST_ROOM = 32
_FEWEST_ROWS = 4  # With fewer, a step takes as long: the time that reading the weights does.
_MANY_ROWS = 64
_LONGEST_TO_NARROW = 256  # Narrowing takes room for `max_length` steps, used or not.

Step = Callable[[Tree, Tree], Tree]  # (memory, state) -> the next state


def run_steps(model: Model, step: Step, memory: Tree, start: Tree, max_length: int) -> Tree:
    """Steps until every row has ended.

    Each step reads all of a cache, and beam search copies it. So a cache starts small, and doubles
    only if some row needs that.
    """

    def run(state: Tree, room: int) -> Tree:
        state = _advance(step, memory, _with_room(model, state, room), room, going=0)
        if room == max_length:
            return state.decoded
        longer = partial(run, room=min(2 * room, max_length))
        return jax.lax.cond(state.ended.all(), lambda state: state.decoded, longer, state)

    return run(start, min(_FIRST_ROOM, max_length) if hasattr(model, "reserve") else max_length)


def run_narrowing(model: Model, step: Step, memory: Tree, start: Tree, max_length: int) -> Tree:
    """Like `run_steps` for independent rows, but stops paying for most of those that have ended.

    Each narrowing compiles the step once more. On a CPU that is worth it twice for a large model,
    which one with a cache is, and once for a small one with many rows.
    """
    rows, cached = len(start.ended), hasattr(model, "reserve")
    if cached:
        sizes = [size for size in (rows // 2, rows // 8) if size >= _FEWEST_ROWS]
    else:
        sizes = [rows // 4] * (rows >= _MANY_ROWS)
    if not (sizes and packing_pays()) or (cached and max_length > _LONGEST_TO_NARROW):
        return run_steps(model, step, memory, start, max_length)
    if cached and max_length > _FIRST_ROOM:
        start = _advance(step, memory, _with_room(model, start, _FIRST_ROOM), _FIRST_ROOM, sizes[0])
    return _narrow(step, memory, _with_room(model, start, max_length), max_length, sizes)


def _narrow(step: Step, memory: Tree, state: Tree, max_length: int, sizes: list[int]) -> Tree:
    state = _advance(step, memory, state, max_length, going=sizes[0] if sizes else 0)
    if not sizes:
        return state.decoded
    kept = jnp.argsort(state.ended)[: sizes[0]]
    # Neighbouring rows may share one row of the memory.
    memory = jax.tree.map(lambda leaf: leaf[kept * len(leaf) // len(state.ended)], memory)
    fewer = jax.tree.map(lambda leaf: leaf[kept] if leaf.ndim else leaf, state)
    finished = _narrow(step, memory, fewer, max_length, sizes[1:])
    return jax.tree.map(lambda every, some: every.at[kept].set(some), state.decoded, finished)


def _advance(step: Step, memory: Tree, state: Tree, length: int, going: int) -> Tree:
    """Steps up to `length`, or until at most `going` rows have not ended."""

    def unfinished(state: Tree) -> jax.Array:
        return (state.position < length) & ((~state.ended).sum() > going)

    return jax.lax.while_loop(unfinished, partial(step, memory), state)


def _with_room(model: Model, state: Tree, steps: int) -> Tree:
    reserve = getattr(model, "reserve", None)
    return state._replace(carry=reserve(state.carry, steps)) if reserve else state
