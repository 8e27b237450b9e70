"""Training and decoding on Multi30k beside Joey NMT.

Both sides have a bidirectional LSTM encoder, an LSTM decoder with Luong attention and no input
feeding, and one tied embedding table, at the same sizes, with Adam, dropout and label smoothing.
Each decodes with the weights that it has just trained.
"""

import time
from pathlib import Path

import jax
import numpy as np

from benchmarks.harness import Comparison, Timing, run_peer, timed
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.text.batching import NO_ROW, Batches, Sequences, by_length
from rlnlg.text.pairs import read_pairs
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.generation import Decoding, decode
from rlnlg.training.optimizer import Optimizer
from rlnlg.training.steps import likelihood_step

SIZE, BATCH_SIZE, DROPOUT, SMOOTHING, RATE = 256, 64, 0.2, 0.1, 2e-3
VOCABULARY, BEAM, MAX_LENGTH = 10_000, 10, 50
SAME_STEPS, TEST_SENTENCES = 10, 512


def training_flops(sources: Sequences, targets: Sequences, rows: np.ndarray) -> float:
    """For real tokens alone: three products a weight, of two operations each."""
    for_source, for_target = (6 + 2) * SIZE**2, (8 + 1) * SIZE**2 + SIZE * VOCABULARY
    tokens = sources.lengths[rows].sum(), targets.lengths[rows].sum()
    return 6.0 * (for_source * tokens[0] + for_target * tokens[1])


def measure(data: Path, examples: int | None = None) -> list[Comparison]:
    train, test = (
        read_pairs(sorted((data / "multi30k").glob(f"{part}*")), source="de", target="en")
        for part in ("train", "test")
    )
    texts = [pair.source for pair in train], [pair.targets[0] for pair in train]
    tokenizer = Tokenizer.train([*texts[0], *texts[1]], size=VOCABULARY)
    sources, targets = (tokenizer.encode(side[:examples]) for side in texts)
    test_sources = tokenizer.encode([pair.source for pair in test[:TEST_SENTENCES]])
    test_batches = list(by_length([test_sources], batch_size=BATCH_SIZE, min_width=32))
    batches = Batches((sources, targets), batch_size=BATCH_SIZE, seed=0)
    same = [rows[rows != NO_ROW] for rows, _ in map(batches, range(SAME_STEPS))]

    model = Seq2Seq(
        vocabulary_size=VOCABULARY, embedding_size=SIZE, hidden_size=SIZE, dropout=DROPOUT
    )
    key, optimizer = jax.random.key(0), jax.device_put(Optimizer(learning_rate=RATE))
    learner, loss = optimizer.init(jax.jit(model.init)(key)), np.nan

    def train_on(steps: range) -> None:
        nonlocal learner, loss
        for step in steps:
            columns = batches(step).columns
            learner, metrics = likelihood_step(model, optimizer, learner, *columns, key, SMOOTHING)
            loss = float(metrics["cross_entropy"])

    def write(width: int) -> int:
        decoding = Decoding(max_length=MAX_LENGTH, beam=width, length_penalty=float(width > 1))
        outputs = (
            decode(model, learner.params, batch.columns[0], decoding) for batch in test_batches
        )
        return sum(int((np.asarray(tokens) > model.eos_id).sum()) for tokens in outputs)

    # One step of each shape, so that compiling is counted apart from the epoch.
    one_of_each = {batches(step).columns[0].shape: step for step in range(batches.steps_per_epoch)}
    compiling = timed(lambda: train_on([*one_of_each.values()]), 1)
    compile_seconds = compiling.first_seconds - compiling.seconds
    ours = {"train_step": timed(lambda: train_on(range(SAME_STEPS)), 2)}
    start = time.perf_counter()
    train_on(range(batches.steps_per_epoch))
    seconds = time.perf_counter() - start
    ours["train_epoch"] = Timing(seconds, seconds + compile_seconds)
    ours |= {"greedy": timed(lambda: write(1), 2), "beam": timed(lambda: write(BEAM), 1)}

    peer = run_peer(
        "joey",
        sizes={
            "vocabulary_size": VOCABULARY,
            "size": SIZE,
            "dropout": DROPOUT,
            "label_smoothing": SMOOTHING,
        },
        pairs=[
            (sources[row][:-1].tolist(), targets[row][:-1].tolist()) for row in range(len(sources))
        ],
        batch_size=BATCH_SIZE,
        learning_rate=RATE,
        same_batches=[rows.tolist() for rows in same],
        test_batches=[
            [test_sources[row][:-1].tolist() for row in rows] for rows, _ in test_batches
        ],
        beam=BEAM,
        max_length=MAX_LENGTH,
    )
    peer["train_epoch"] = Timing(peer["epoch_seconds"], peer["epoch_seconds"])
    parameters = sum(leaf.size for leaf in jax.tree.leaves(learner.params))
    print(
        f"Ours and Joey's: {parameters:,} and {peer['parameters']:,} parameters; last loss "
        f"{loss:.2f} and {peer['loss']:.2f}; {write(1):,} and {peer['greedy_tokens']:,} tokens"
    )
    assert abs(parameters / peer["parameters"] - 1) < 0.02, "The models differ in size."

    flops = {
        "train_epoch": training_flops(sources, targets, np.arange(len(sources))),
        "train_step": training_flops(sources, targets, np.concatenate(same)),
    }
    goals = {"train_epoch": 2.5, "train_step": 1.2, "greedy": 2, "beam": 3}
    return [
        Comparison(case, "Joey NMT", goal, ours[case], peer[case], flops.get(case, 0))
        for case, goal in goals.items()
    ]
