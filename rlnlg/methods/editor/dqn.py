"""Deep Q-learning: one compiled step acts, scores, remembers, replays and learns."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from ml_collections import ConfigDict

from rlnlg.methods.editor.edits import (
    Edit,
    Kind,
    Network,
    Options,
    Text,
    apply_edit,
    edit_of,
    horizon,
    with_stop,
)
from rlnlg.methods.editor.imitation import imitation_loss
from rlnlg.methods.editor.lexicon import PAD_ID
from rlnlg.methods.editor.oracle import find_repairs
from rlnlg.methods.editor.rewards import bleu, reward_and_done
from rlnlg.nn.protocol import Tree
from rlnlg.rl.exploration import epsilon_greedy
from rlnlg.rl.replay import Replay
from rlnlg.rl.td import sync_target, td_loss, td_target
from rlnlg.training.optimizer import Learner, Optimizer


@struct.dataclass
class Rules:
    """The `dqn` settings that a step reads. The first four are static, and the rest are traced."""

    reward: str = struct.field(pytree_node=False)
    batch_size: int = struct.field(pytree_node=False)
    double: bool = struct.field(pytree_node=False)
    imitates: bool = struct.field(pytree_node=False)
    discount: float
    success: float
    wrong_bias: float
    target_period: int
    td_weight: float
    imitation_weight: float

    @classmethod
    def from_config(cls, settings: ConfigDict) -> Rules:
        values = {name: settings[name] for name in cls.__annotations__ if name in settings}
        return cls(**values, imitates=settings.imitation_weight > 0)


class Situation(NamedTuple):
    """The target is here for rewards and exploration. No network is ever shown it."""

    source: Text
    text: Text
    target: Text


class Transition(NamedTuple):
    situation: Situation
    action: Int[Array, " batch"]
    edit: Edit
    reward: Float[Array, " batch"]
    done: Bool[Array, " batch"]


class DqnState(NamedTuple):
    learner: Learner
    target_params: Tree
    replay: Replay
    actors: Situation  # The episodes under way.
    edits_left: Int[Array, " actors"]  # An actor with none takes a new example.

    @classmethod
    def first(cls, learner: Learner, actors: int, width: int, replay_size: int) -> DqnState:
        def zeros(*shape: int, dtype: DTypeLike = jnp.int32) -> Array:
            return jnp.zeros((actors, *shape), dtype)

        idle = Situation(zeros(width), zeros(width), zeros(width))
        edit = Edit(zeros(), zeros(), zeros())
        like = Transition(idle, zeros(), edit, zeros(dtype=jnp.float32), zeros(dtype=bool))
        target_params = jax.tree.map(jnp.copy, learner.params)
        return cls(learner, target_params, Replay.empty(like, replay_size), idle, zeros())


@jax.jit(static_argnames="network", donate_argnames="state")
def dqn_step(
    network: Network,
    frozen: Tree,
    optimizer: Optimizer,
    rules: Rules,
    state: DqnState,
    fresh: Situation,
    epsilon: float | Array,
    key: PRNGKeyArray,
) -> tuple[DqnState, dict[str, Array]]:
    """Every actor makes one edit, and the network learns from one replayed batch.

    `fresh` has a new example for each actor, which only those between episodes take.
    """
    act_key, replay_key, dropout_key = jax.random.split(
        jax.random.fold_in(key, state.learner.step), 3
    )
    idle = state.edits_left == 0
    actors = jax.tree.map(lambda new, old: jnp.where(idle[:, None], new, old), fresh, state.actors)
    edits_left = jnp.where(idle, horizon(fresh.source, fresh.text), state.edits_left)

    transition = act(network, frozen, state.learner.params, rules, actors, epsilon, act_key)
    stopped = transition.edit.kind == Kind.STOP
    edits_left = jnp.where(transition.done | stopped, 0, jnp.maximum(edits_left - 1, 0))
    actors = actors._replace(text=apply_edit(actors.text, transition.edit))

    replay = state.replay.add(transition)
    batch = replay.sample(replay_key, rules.batch_size)
    learner, metrics = learn(
        network, frozen, optimizer, rules, state.learner, state.target_params, batch, dropout_key
    )
    target_params = sync_target(
        learner.params, state.target_params, learner.step, rules.target_period
    )
    metrics |= {"reward": transition.reward.mean(), "stop_share": stopped.mean()}
    return DqnState(learner, target_params, replay, actors, edits_left), metrics


def act(
    network: Network,
    frozen: Tree,
    params: Tree,
    rules: Rules,
    situation: Situation,
    epsilon: float | Array,
    key: PRNGKeyArray,
) -> Transition:
    source, text, target = situation
    options = network.options(frozen, source, text)
    values = network.values(params, source, text, options).actions
    weights = exploration_weights(
        options, find_repairs(text, target).wrong_places(), rules.wrong_bias
    )
    action = epsilon_greedy(key, values, epsilon, weights)
    edit = edit_of(action, options)
    before, after = bleu(jnp.stack([text, apply_edit(text, edit)]), jnp.stack([target, target]))
    stopped = edit.kind == Kind.STOP
    reward, done = reward_and_done(rules.reward, before, after, stopped, rules.success)
    return Transition(situation, action, edit, reward, done)


def exploration_weights(
    options: Options, wrong: Bool[Array, "batch width"], wrong_bias: float | Array
) -> Float[Array, "batch actions"]:
    """A right place weighs one, as does stopping, and a wrong one more. Its edits share that."""
    shares = options.legal / jnp.maximum(options.legal.sum(axis=-1, keepdims=True), 1)
    return with_stop(shares * (1 + wrong_bias * wrong[..., None]), 1.0)


def learn(
    network: Network,
    frozen: Tree,
    optimizer: Optimizer,
    rules: Rules,
    learner: Learner,
    target_params: Tree,
    batch: Transition,
    key: PRNGKeyArray,
) -> tuple[Learner, dict[str, Array]]:
    source, text, target = batch.situation
    # Nothing follows the end of an episode, and padding costs the networks less to read.
    next_text = jnp.where(batch.done[:, None], PAD_ID, apply_edit(text, batch.edit))
    next_options = network.options(frozen, source, next_text)

    def next_values(params: Tree) -> Array:
        return network.values(params, source, next_text, next_options).actions

    wanted = td_target(
        batch.reward,
        batch.done,
        next_values(target_params),
        discount=rules.discount,
        next_choices=next_values(learner.params) if rules.double else None,
    )
    options = network.options(frozen, source, text)

    def loss(params: Tree) -> tuple[Array, dict[str, Array]]:
        values = network.values(params, source, text, options, key)
        terms = {"td_loss": td_loss(values.actions, batch.action, wanted).mean()}
        total = rules.td_weight * terms["td_loss"]
        if rules.imitates:
            assert values.log_probs is not None
            repairs = find_repairs(text, target).among(options)
            terms["imitation_loss"] = imitation_loss(values.log_probs, repairs, text)
            total += rules.imitation_weight * terms["imitation_loss"]
        return total, terms

    return optimizer.minimize(learner, loss)
