"""The second and third stages: policy gradient on mutual information, and then self-play."""

from collections.abc import Callable

import jax
import numpy as np
from ml_collections import ConfigDict

from rlnlg.methods.dialogue import updates
from rlnlg.methods.dialogue.data import draw_openings
from rlnlg.methods.dialogue.evaluate import measure
from rlnlg.methods.dialogue.rewards import DullReplies, Scorers
from rlnlg.methods.dialogue.speaker import Speaker
from rlnlg.methods.dialogue.turns import State, encode_messages, encode_replies, never_said
from rlnlg.methods.dialogue.wording import topicality
from rlnlg.nn.protocol import Tree
from rlnlg.training.backbone import Backbone
from rlnlg.training.devices import shard_rows
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.stage import Context, Training, Validation

_VALIDATION_OPENINGS = 192
_LOGGED_DIALOGUES = 4


def mutual_information(context: Context) -> Training:
    settings, backbone = (
        context.config.mmi_policy,
        Backbone.from_output(context.parents["tokenizer"]),
    )
    game, key = _game(context, backbone, settings), _key(context)
    width, pad_id = settings.max_length, backbone.model.pad_id
    earlier, messages, replies = zip(*context.data.train, strict=True)
    states = [encode_messages(backbone.tokenizer, turns, width) for turns in (earlier, messages)]
    human = encode_replies(backbone.tokenizer, replies, width)

    def advance(learner: Learner, step: int) -> updates.Update:
        rows = _random(context, step).integers(len(human), size=settings.batch_size)
        state = State(*shard_rows([turns.padded(rows, width, pad_id) for turns in states]))
        prefix = human.padded(rows, width, pad_id)
        prefix[:, forced_tokens(settings, step) :] = pad_id
        return updates.mutual_information_step(game, learner, state, shard_rows(prefix), key)

    return _training(context, backbone, settings, game, advance, start="forward")


def self_play(context: Context) -> Training:
    settings, backbone = context.config.rl, Backbone.from_output(context.parents["tokenizer"])
    game = _game(context, backbone, settings)
    key, width, pad_id = _key(context), settings.max_length, backbone.model.pad_id
    openings = encode_messages(backbone.tokenizer, context.parents["openings"], width)

    def advance(learner: Learner, step: int) -> updates.Update:
        turns, shape = simulated_turns(settings, step), (settings.last_turns, settings.batch_size)
        draws = _random(context, step).integers(len(openings), size=shape)
        batches = shard_rows([openings.padded(rows, width, pad_id) for rows in draws])
        if settings.objective == "tree":
            learner, means = updates.tree_step(game, learner, batches[0], turns, key)
        else:
            learner, means = updates.self_play_step(game, learner, batches, turns, key)
        return learner, {**means, "turns": turns}

    return _training(context, backbone, settings, game, advance, start="mmi_policy")


def forced_tokens(settings: ConfigDict, step: int) -> int:
    """Falls evenly to zero over the curriculum."""
    steps = settings.curriculum * settings.max_steps
    return int(np.ceil(settings.forced_tokens * (1 - step / steps))) if step < steps else 0


def simulated_turns(settings: ConfigDict, step: int) -> int:
    """Each length of dialogue gets an equal share of the steps."""
    lengths = settings.last_turns - settings.first_turns + 1
    return settings.first_turns + step * lengths // settings.max_steps


def _game(context: Context, backbone: Backbone, settings: ConfigDict) -> updates.Game:
    config, parents = context.config, context.parents
    dull = DullReplies.encode(backbone.tokenizer, parents["dull"])
    replies = backbone.tokenizer.encode([exchange.reply for exchange in context.data.train])
    topical = topicality(replies.tokens, backbone.model.vocabulary_size)
    game = updates.Game(
        model=backbone.model,
        samples=settings.samples,
        context_length=config.lengths.context,
        banned=never_said(*backbone),
        scorers=Scorers(
            parents["forward"], parents["backward"], dull, config.cosine_floor, topical
        ),
        weights=config.rewards.to_dict(),
        optimizer=Optimizer.from_config(settings.optimizer, settings.max_steps),
        discount=settings.get("discount", 1.0),
        temperature=settings.temperature,
    )
    return jax.device_put(game)


def _key(context: Context) -> jax.Array:
    return jax.random.fold_in(context.key, context.config.policy_seed)


def _random(context: Context, step: int) -> np.random.Generator:
    return np.random.default_rng([context.seed, context.config.policy_seed, step])


def _training(
    context: Context,
    backbone: Backbone,
    settings: ConfigDict,
    game: updates.Game,
    advance: Callable[[Learner, int], updates.Update],
    start: str,
) -> Training:
    config = context.config
    count = min(_VALIDATION_OPENINGS, config.data.held_out)
    openings = draw_openings(context.data.validation, count, config.seed)

    def validate(params: Tree) -> Validation:
        speaker = Speaker(backbone, params, config, context.parents["dull"])
        metrics, samples = measure(speaker, openings)
        # Either alone is easy to win: by a few stock questions, or by echoing the message.
        score = metrics["turns"] * metrics["distinct_2"]
        return Validation(score, metrics, samples[:_LOGGED_DIALOGUES])

    return Training(
        state=game.optimizer.init(context.parents[start]),
        advance=advance,
        steps=settings.max_steps,
        validate=validate,
        validations=settings.validations,
    )
