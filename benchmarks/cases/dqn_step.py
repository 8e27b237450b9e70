"""The default editor's DQN step on news sentences with errors: act, reward, replay and update."""

from pathlib import Path

import jax
import numpy as np

from benchmarks.harness import Comparison, run_peer, timed
from rlnlg import methods
from rlnlg.methods.editor.dqn import DqnState, Rules, Situation, dqn_step
from rlnlg.methods.editor.learner_errors import LearnerErrors
from rlnlg.methods.editor.lexicon import Lexicon
from rlnlg.methods.editor.reviser import Reviser
from rlnlg.methods.editor.rewards import bleu
from rlnlg.methods.editor.windows import words_of
from rlnlg.text.files import data_files, read_lines
from rlnlg.training.optimizer import Optimizer

_STEPS_A_CALL = 8


def measure(data: Path) -> list[Comparison]:
    config, key = methods.get_config("editor"), jax.random.key(0)
    settings, actors = config.dqn, config.dqn.actors
    settings.update(imitation_weight=0.0, wrong_bias=0.0)  # The peer has no oracle.
    lines = read_lines(data_files(data / "lm1b")[0])
    lines = [line for line in lines if len(words_of(line)) <= config.data.max_length]
    add_errors = LearnerErrors({word for line in lines for word in line.split()}, seed=0)
    sources, targets = [words_of(add_errors(line)) for line in lines], [*map(words_of, lines)]
    lexicon = Lexicon.learn(targets, list(zip(sources, targets, strict=True)), config.lexicon)
    reviser = Reviser.of(config, {"lexicon": lexicon.to_output()})
    network, frozen, columns = reviser.network, reviser.frozen, lexicon.encode(sources, targets)

    def fresh(step: int) -> Situation:
        rows = np.arange(step * actors, (step + 1) * actors)
        source, target = (column.padded(rows, reviser.width) for column in columns)
        return Situation(source, source, target)

    params, rules = jax.jit(network.init)(key, frozen), Rules.from_config(settings)
    optimizer = jax.device_put(Optimizer(learning_rate=0.0))
    state = DqnState.first(optimizer.init(params), actors, reviser.width, settings.replay_size)

    def work() -> None:
        nonlocal state
        for step in range(_STEPS_A_CALL):
            inputs = state, fresh(step), settings.first_epsilon, key
            state, _ = dqn_step(network, frozen, optimizer, rules, *inputs)
        jax.block_until_ready(state)

    ours = timed(work, 3)
    peer, best, scores = run_peer(
        "dqn_step",
        examples=[tuple(column[row].tolist() for column in columns) for row in range(len(lines))],
        settings=settings.to_dict(),
        steps=_STEPS_A_CALL,
        weights=jax.device_get(params),
        tables=lexicon.tables()._asdict(),
        reach=config.network.reach,
        dropout=config.network.dropout,
        room=reviser.width,
    )
    source, _, target = fresh(0)
    values = jax.jit(lambda x: network.values(params, x, x, network.options(frozen, x, x)))(source)
    np.testing.assert_allclose(best, values.actions[:, :-1].max(axis=1), atol=1e-5)
    np.testing.assert_allclose(scores, jax.jit(bleu)(source, target), atol=1e-4)
    return [Comparison("dqn_step", "our own PyTorch, with sacrebleu", 3.0, ours, peer)]
