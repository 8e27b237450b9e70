"""Smoothed sentence BLEU on token ids beside sacrebleu on the same tokens, spelt out."""

import itertools
from pathlib import Path

import jax
import numpy as np
from sacrebleu.metrics import BLEU

from benchmarks.harness import Comparison, timed
from rlnlg.metrics.bleu import sentence_bleu
from rlnlg.text.batching import Sequences
from rlnlg.text.files import data_files, read_lines

_REPLACED = 0.2  # The share of a reference's words that its hypothesis gets wrong.


def compare(case: str, goal: float, texts: list[list[int]]) -> Comparison:
    references, random = Sequences.of(texts).padded(), np.random.default_rng(0)
    wrong = (random.random(references.shape) < _REPLACED) & (references > 0)
    hypotheses = np.where(wrong, random.integers(1, 100, references.shape, np.int32), references)
    spelt = [[" ".join(map(str, row[row > 0])) for row in ids] for ids in (hypotheses, references)]
    metric = BLEU(tokenize="none", smooth_method="add-k", smooth_value=1, effective_order=True)
    compiled = jax.jit(sentence_bleu)

    def ours() -> np.ndarray:
        return np.asarray(compiled(hypotheses, references))

    def peer() -> list[float]:
        return [metric.sentence_score(h, [r]).score / 100 for h, r in zip(*spelt, strict=True)]

    comparison = Comparison(case, "sacrebleu", goal, timed(ours, 20), timed(peer, 3))
    np.testing.assert_allclose(ours(), peer(), atol=1e-4)
    return comparison


def measure(data: Path) -> list[Comparison]:
    ids: dict[str, int] = {}
    sentences = [
        [ids.setdefault(word, len(ids) + 1) for word in line.split()]
        for line in read_lines(data_files(data / "lm1b")[0])
    ]
    stream = list(itertools.chain.from_iterable(sentences))
    return [
        compare(
            "bleu_short", 20, [sentence for sentence in sentences if len(sentence) <= 32][:2048]
        ),
        compare(
            "bleu_long", 2, [stream[start : start + 1024] for start in range(0, 64 * 1024, 1024)]
        ),
    ]
