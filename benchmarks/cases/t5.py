"""T5-small beside transformers, translating news sentences of mixed length into German."""

import itertools
from pathlib import Path

import jax
import numpy as np

from benchmarks.harness import Comparison, run_peer, timed
from rlnlg.decoding.stepwise import Decoded, sample
from rlnlg.nn.protocol import unpadded_lengths
from rlnlg.rl.baselines import leave_one_out
from rlnlg.rl.losses import Rollout, policy_loss
from rlnlg.text.batching import Batches, round_width
from rlnlg.text.files import data_files, stream_lines
from rlnlg.text.words import tidy
from rlnlg.training.generation import Decoding, Generator
from rlnlg.training.optimizer import Optimizer
from rlnlg.training.pretrained.loading import Pretrained, load
from rlnlg.training.steps import policy_step

MODEL = "google-t5/t5-small"
SENTENCES, MAX_LENGTH, REPEATS = 256, 128, 1
RL_STEPS, RL_INPUTS, SAMPLES, RL_REPEATS = 4, 8, 4, 3
LEARNING_RATE = 1e-8  # So low that the samples stay as long on both sides.


def measure(data: Path) -> list[Comparison]:
    lines = itertools.islice(stream_lines(data_files(data / "lm1b")[0]), 1024)
    texts = [f"translate English to German: {line}" for line in lines]
    pretrained = load(MODEL)
    return [generation(pretrained, texts[:SENTENCES]), rl_steps(pretrained, texts)]


def generation(pretrained: Pretrained, texts: list[str]) -> Comparison:
    """Greedy decoding, from text to text."""
    generator, outputs = Generator(*pretrained), []
    ours = timed(lambda: outputs.append(generator(texts, Decoding(max_length=MAX_LENGTH))), REPEATS)
    peer, theirs = run_peer(
        "t5", case="generate", model_name=MODEL, texts=texts, max_length=MAX_LENGTH, repeats=REPEATS
    )
    # Rounding may decide a near tie either way.
    alike = np.mean([a == tidy(b) for a, b in zip(outputs[0], theirs, strict=True)])
    assert alike > 0.98, f"only {alike:.0%} of the outputs are the same"
    return Comparison("t5_generate", "transformers", 2, ours, peer)


def rl_steps(pretrained: Pretrained, texts: list[str]) -> Comparison:
    """Sample, reward brevity, and update every weight. Both sides get the same batches."""
    tokenizer, model, params = pretrained
    batches = Batches([tokenizer.encode(texts)], batch_size=RL_INPUTS, buckets=3, seed=0)
    sources = [batches(step).columns[0] for step in range(RL_STEPS)]
    optimizer = Optimizer(learning_rate=LEARNING_RATE)
    learner = optimizer.init(params)

    def work() -> None:
        """Each round draws with the same keys, so the first compiles every shape."""
        nonlocal learner
        for step, source in enumerate(sources):
            drawn = _sample(model, learner.params, source, jax.random.key(step))
            learner, _ = policy_step(model, optimizer, learner, _rollout(source, drawn))
        jax.block_until_ready(learner)

    ours = timed(work, RL_REPEATS)
    peer, (tokens, their_loss) = run_peer(
        "t5",
        case="rl_step",
        model_name=MODEL,
        sources=sources,
        samples=SAMPLES,
        max_length=MAX_LENGTH,
        learning_rate=LEARNING_RATE,
        repeats=RL_REPEATS,
    )
    theirs = Decoded(tokens, np.zeros(tokens.shape), unpadded_lengths(tokens, model.pad_id))
    loss, _ = jax.jit(policy_loss, static_argnums=0)(model, params, _rollout(sources[0], theirs))
    np.testing.assert_allclose(loss, their_loss, rtol=1e-3, atol=1e-2)
    return Comparison("t5_rl_step", "transformers, with our PyTorch update", 2, ours, peer)


@jax.jit(static_argnums=0)
def _sample(model, params, source, key) -> Decoded:
    return sample(model, params, source, key, max_length=MAX_LENGTH, samples=SAMPLES)


def _rollout(source: np.ndarray, drawn: Decoded) -> Rollout:
    """Cut to a width that holds the longest sample, as `seq2seq` does."""
    tokens, log_probs, lengths = jax.device_get(drawn)
    width = round_width(int(lengths.max()))
    rewards = -np.float32(lengths).reshape(-1, SAMPLES)
    advantages = (rewards - leave_one_out(rewards)).ravel()
    return Rollout(source, Decoded(tokens[:, :width], log_probs[:, :width], lengths), advantages)
