"""An epoch of the default reader on 1% of SQuAD, beside the same reader in plain PyTorch."""

from pathlib import Path

import jax
import numpy as np

from benchmarks.harness import Comparison, run_peer, timed
from rlnlg import methods
from rlnlg.methods.qa import data as qa_data
from rlnlg.methods.qa.alternation import Supervised
from rlnlg.methods.qa.lexicon import Shape, Words
from rlnlg.methods.qa.systems import SYSTEMS
from rlnlg.methods.qa.updates import reader_loss
from rlnlg.training.stage import Context


def measure(data: Path) -> list[Comparison]:
    trainer = _trainer(data)
    state, steps = trainer.first_state(), len(trainer.labelled) // trainer.labelled_size
    batches = [trainer.human(step) for step in range(steps)]
    weights, knowledge = jax.device_get((state.reader.average, trainer.knowledge))
    loss, _ = jax.jit(reader_loss, static_argnums=0)(
        trainer.reader, weights, knowledge, {"labelled": batches[0]}
    )
    peer_loss, peer = run_peer(
        "reader_epoch",
        batches=[(_fields(x.crop.words), _fields(x.question), *x.crop[1:]) for x in batches],
        optimizer=trainer.schedule.optimizer.to_dict(),
        averaging=trainer.sizes.averaging,
        weights=weights["params"],
        shapes={shape.name: shape.value for shape in Shape},
        dropout=trainer.sizes.dropout,
        **knowledge._asdict(),
    )
    np.testing.assert_allclose(loss, peer_loss, rtol=1e-3)

    def epoch() -> None:
        """Unlike the peer's, this time includes making the batches."""
        nonlocal state
        for step in range(steps):
            state, _ = trainer.advance(state, step)
        jax.block_until_ready(state)

    return [Comparison("reader_epoch", "plain PyTorch (ours)", 2.0, timed(epoch, 3), peer)]


def _trainer(data: Path) -> Supervised:
    config = methods.get_config("qa")
    config.inputs.data = str(data / "squad")
    config.inputs.unlabelled = str(data / "wikipedia" / "wiki_00")
    config.inputs.vectors = str(data / "glove" / "glove.6B.50d.subset.txt")
    config.label_rate, config.systems = 0.01, "supervised"
    examples, outputs = qa_data.load(config), {}
    *parents, _ = methods.module("qa", "train").stages(config)
    context = Context("supervised", config, lambda: examples, outputs)
    for stage in parents:
        outputs[stage.name] = stage.build(context)
    return Supervised(SYSTEMS["supervised"], context)


def _fields(words: Words) -> dict[str, np.ndarray]:
    return {name: field for name, field in words._asdict().items() if name != "letters"}
