"""A self-play update of the `cpu` preset's size: five turns, the paper's rewards, and Adam."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.harness import Comparison, run_peer, timed
from rlnlg import methods
from rlnlg.methods.dialogue import data, updates
from rlnlg.methods.dialogue.config import ENGLISH_DULL_REPLIES
from rlnlg.methods.dialogue.rewards import DullReplies, Scorers
from rlnlg.methods.dialogue.turns import encode_messages, never_said
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.optimizer import Optimizer


def measure(folder: Path) -> list[Comparison]:
    config = methods.get_config("dialogue")
    config.inputs.data = str(folder / "dailydialog")
    texts, settings = data.load(config).training_turns(), config.rl
    tokenizer = Tokenizer.train(texts, **config.tokenizer)
    model = Seq2Seq(vocabulary_size=tokenizer.size, **config.model)
    params = _untrained_speaker(model, tokenizer.encode(texts).tokens)
    game = updates.Game(
        model=model,
        samples=settings.samples,
        context_length=2 * settings.max_length,
        banned=never_said(tokenizer, model),
        scorers=Scorers(params, params, DullReplies.encode(tokenizer, ENGLISH_DULL_REPLIES)),
        weights={"ease": 0.25, "flow": 0.25, "coherence": 0.5},
        # On both sides the weights stay still, so that every repeat has replies of like length.
        optimizer=Optimizer(learning_rate=0.0),
        discount=settings.discount,
    )
    messages = encode_messages(tokenizer, texts[: settings.batch_size], settings.max_length)
    turns, key = settings.last_turns, jax.random.key(0)
    openings = [messages.padded(width=settings.max_length)] * turns
    learner, logged = game.optimizer.init(params), []

    def update() -> None:
        nonlocal learner
        learner, means = updates.self_play_step(game, learner, openings, turns, key)
        logged.append(jax.device_get(means))

    ours = timed(update)
    starts = jnp.arange(turns) == 0
    first = jax.jit(updates.play)(game, params, openings, starts, jax.random.fold_in(key, 0))
    dull = tokenizer.encode(ENGLISH_DULL_REPLIES)
    peer, found = run_peer(
        "self_play",
        weights=jax.device_get(params),
        dull=[dull[row].tolist() for row in range(len(dull))],
        openings=openings[0],
        moves=jax.device_get([*first.state, first.reply.tokens]),
        turns=turns,
        samples=settings.samples,
        discount=settings.discount,
    )
    for name, value in found.items():
        np.testing.assert_allclose(logged[0][name], value, rtol=2e-3, err_msg=name)
    return [Comparison("self_play", "plain PyTorch", 3, ours, peer)]


def _untrained_speaker(model: Seq2Seq, tokens: np.ndarray) -> dict:
    """Random weights that draw tokens as often as the corpus does, so that replies end."""
    counts = np.bincount(tokens, minlength=model.vocabulary_size) + 0.01
    bias = jnp.log(counts / counts.sum())
    return jax.jit(model.init)(jax.random.key(0)) | {"output_bias": bias}
