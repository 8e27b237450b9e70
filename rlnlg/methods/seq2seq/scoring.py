"""What a model writes for held-out inputs, and what that earns."""

from typing import NamedTuple

import jax
import numpy as np

from rlnlg.methods.seq2seq.data import Corpus, has_targets
from rlnlg.methods.seq2seq.rewards import Rewards, score_tokens
from rlnlg.metrics.reported import corpus_bleu
from rlnlg.nn.protocol import Model, Tree
from rlnlg.text.batching import NO_ROW, by_length
from rlnlg.text.words import units
from rlnlg.training.generation import Decoding, decode
from rlnlg.training.run import Record

_SAMPLES_SHOWN = 10


class Scored(NamedTuple):
    """A greedy output for each example of a corpus, and its rewards by name."""

    corpus: Corpus
    outputs: list[str]
    scores: dict[str, np.ndarray]

    def metrics(self) -> dict[str, float]:
        means = {name: float(values.mean()) for name, values in self.scores.items()}
        if len(means) == 2:  # One term is the total over again.
            means = {"reward": means["reward"]}
        means["words"] = float(np.mean([len(units(output)) for output in self.outputs]))
        if not has_targets(self.corpus.pairs):
            return means
        return {"bleu": corpus_bleu(self.outputs, [p.targets for p in self.corpus.pairs])} | means

    def samples(self) -> list[Record]:
        return [
            {"kind": "output", "source": pair.source, "output": self.outputs[row]}
            | ({"reference": pair.targets[0]} if pair.targets else {})
            | {"scores": {name: float(values[row]) for name, values in self.scores.items()}}
            for row, pair in enumerate(self.corpus.pairs[:_SAMPLES_SHOWN])
        ]


def score_greedy(
    model: Model, params: Tree, corpus: Corpus, rewards: Rewards, max_length: int
) -> Scored:
    outputs = [""] * len(corpus.pairs)
    scores: dict[str, np.ndarray] = {}
    params, decoding = jax.device_put(params), Decoding(max_length=max_length)
    for batch in by_length(corpus.columns, batch_size=64, pad_id=model.pad_id, min_width=32):
        pairs, examples = corpus.examples(batch)
        tokens = decode(model, params, examples.source, decoding)
        on_tokens = score_tokens(rewards.on_tokens, tokens, examples)
        earned = rewards.complete(on_tokens, tokens, pairs, corpus.tokenizer.decode)
        rows = batch.rows[batch.rows != NO_ROW]
        for name, values in earned.items():
            scores.setdefault(name, np.zeros(len(outputs)))[rows] = values[: len(rows), 0]
        for row, text in zip(rows, corpus.tokenizer.decode(np.asarray(tokens)[:, 0]), strict=False):
            outputs[row] = text
    return Scored(corpus, outputs, scores)
