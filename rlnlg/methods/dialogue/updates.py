"""The policy's updates. Each is one compiled step: sampling, scoring and the policy gradient."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from rlnlg.decoding.stepwise import Decoded, sample
from rlnlg.methods.dialogue.objectives import reinforce_advantages, tree_advantages
from rlnlg.methods.dialogue.rewards import REPLY_TERMS, PerReply, Scorers, Summarizer, reward_terms
from rlnlg.methods.dialogue.turns import State, Tokens, closed
from rlnlg.methods.dialogue.wording import wording_guide
from rlnlg.nn.protocol import Tree, repeat_rows
from rlnlg.rl.baselines import leave_one_out
from rlnlg.rl.losses import Objective, Rollout
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.steps import policy_step

Update = tuple[Learner, dict[str, Array]]


@struct.dataclass
class Game:
    """All that stays fixed while a policy learns. Sizes are static, and the rest is traced."""

    model: Summarizer = struct.field(pytree_node=False)
    samples: int = struct.field(pytree_node=False)  # For each context.
    context_length: int = struct.field(pytree_node=False)
    banned: tuple[int, ...] = struct.field(pytree_node=False)
    scorers: Scorers
    weights: Mapping[str, float | Array]  # A term that is left out is not computed.
    optimizer: Optimizer
    discount: float | Array = 1.0
    temperature: float | Array = 1.0


class Moves(NamedTuple):
    """Sampled replies, one a row, with what they answer."""

    state: State
    context: Tokens  # One row for all the replies that were drawn from it.
    reply: Decoded


@jax.jit(donate_argnames="learner")
def mutual_information_step(
    game: Game, learner: Learner, state: State, prefix: Tokens, key: PRNGKeyArray
) -> Update:
    """One reply to a human context. It starts with `prefix`, which is learnt by likelihood."""
    key = jax.random.fold_in(key, learner.step)
    moves = _move(game, learner.params, state, key, game.samples, prefix)
    rewards, token_rewards, means = _rewards(game, moves)
    advantages = rewards - leave_one_out(rewards.reshape(-1, game.samples)).ravel()
    forced = repeat_rows(prefix != game.model.pad_id, game.samples)
    return _learn(game, learner, moves, advantages[:, None] + token_rewards, means, forced)


@jax.jit(donate_argnames="learner")
def self_play_step(
    game: Game,
    learner: Learner,
    openings: Sequence[Tokens],
    turns: int | Array,
    key: PRNGKeyArray,
) -> Update:
    """REINFORCE on `game.samples` dialogues from each opening.

    Every row plays `len(openings)` replies, and takes a new opening after each `turns` of them.
    So dialogues grow longer with no new shape to compile and no work wasted.
    """
    starts = jnp.arange(len(openings)) % turns == 0
    moves = play(game, learner.params, openings, starts, jax.random.fold_in(key, learner.step))
    rewards, token_rewards, means = _rewards(game, moves)
    by_turn = rewards.reshape(len(openings), -1, game.samples)
    advantages = reinforce_advantages(by_turn, starts, game.discount).reshape(-1, 1)
    return _learn(game, learner, moves, advantages + token_rewards, means)


@jax.jit(static_argnames="turns", donate_argnames="learner")
def tree_step(
    game: Game, learner: Learner, openings: Tokens, turns: int, key: PRNGKeyArray
) -> Update:
    """The paper's first form: every reply is answered by `game.samples` more, `turns` deep."""
    state, levels = _opening_state(game, openings), []
    for turn_key in jax.random.split(jax.random.fold_in(key, learner.step), turns):
        levels.append(_move(game, learner.params, state, turn_key, game.samples))
        state = _next_state(game, levels[-1])
    moves = jax.tree.map(lambda *parts: jnp.concatenate(parts), *levels)
    rewards, token_rewards, means = _rewards(game, moves)

    lengths = moves.reply.lengths
    edges = np.cumsum([len(level.reply.tokens) for level in levels[:-1]], dtype=int)
    earned, likely = (
        jnp.split(x, edges) for x in (rewards, moves.reply.log_probs.sum(1) / lengths)
    )
    slopes = jnp.concatenate(tree_advantages(earned, likely, game.samples, game.discount))
    # The policy gradient averages over the replies, and this objective over the openings.
    advantages = slopes / lengths * len(lengths) / len(openings)
    return _learn(game, learner, moves, advantages[:, None] + token_rewards, means)


def play(
    game: Game,
    params: Tree,
    openings: Sequence[Tokens],
    starts: Bool[Array, " turns"],
    key: PRNGKeyArray,
) -> Moves:
    """The policy answers itself. Rows are ordered by turn, then opening, then sample."""

    def fresh(messages: Tokens) -> State:
        return _opening_state(game, repeat_rows(messages, game.samples))

    def turn(state: State, inputs: tuple[Tokens, Array, PRNGKeyArray]) -> tuple[State, Moves]:
        messages, start, key = inputs
        state = jax.tree.map(lambda new, old: jnp.where(start, new, old), fresh(messages), state)
        moves = _move(game, params, state, key)
        return _next_state(game, moves), moves

    keys = jax.random.split(key, len(openings))
    _, moves = jax.lax.scan(turn, fresh(openings[0]), (jnp.stack(openings), starts, keys))
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), moves)


def _opening_state(game: Game, messages: Tokens) -> State:
    return State(jnp.full_like(messages, game.model.pad_id), messages)


def _next_state(game: Game, moves: Moves) -> State:
    return State(moves.state.message, closed(game.model, moves.reply.tokens))


def _move(
    game: Game,
    params: Tree,
    state: State,
    key: PRNGKeyArray,
    samples: int = 1,
    prefix: Tokens | None = None,
) -> Moves:
    width = state.message.shape[1]
    context = state.context(game.model.pad_id, min(game.context_length, 2 * width))
    reply = sample(
        game.model,
        params,
        context,
        key,
        max_length=width,
        samples=samples,
        temperature=game.temperature,
        banned=game.banned,
        prefix=prefix,
    )
    return Moves(repeat_rows(state, samples), context, reply)


def _rewards(
    game: Game, moves: Moves
) -> tuple[PerReply, Float[Array, "batch length"], dict[str, Array]]:
    """The weighted sums for each reply and for each token, and the means to log."""
    terms, mask = reward_terms(game.model, game.scorers, *moves), moves.reply.mask
    per_reply, per_token, means = jnp.zeros(len(mask)), jnp.zeros(mask.shape), {}
    for name, weight in game.weights.items():
        if name in REPLY_TERMS:
            means[name] = terms[name].mean()
            per_reply += weight * terms[name]
        elif name in terms:
            means[name] = terms[name].mean(where=mask)
            per_token += weight * (terms[name] - means[name])
    return (
        per_reply,
        per_token,
        {"reward": per_reply.mean()} | {f"reward/{name}": mean for name, mean in means.items()},
    )


def _learn(
    game: Game,
    learner: Learner,
    moves: Moves,
    advantages: Float[Array, "batch length"],
    means: dict[str, Array],
    forced: Bool[Array, "batch length"] | None = None,
) -> Update:
    state, context, reply = moves
    guide = None
    if "guide" in game.weights:
        guide = wording_guide(game.model, game.scorers, game.weights, state, context, reply.tokens)
    rollout = Rollout(context, reply, advantages, forced, guide)
    objective = Objective(temperature=game.temperature)
    learner, statistics = policy_step(game.model, game.optimizer, learner, rollout, objective)
    # The mean surprisal of the policy's own samples estimates its entropy.
    entropy = statistics.pop("surprisal")
    return learner, means | statistics | {"entropy": entropy, "length": reply.lengths.mean()}
