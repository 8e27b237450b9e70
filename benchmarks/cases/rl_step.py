"""An RL step on Multi30k: 32 sentences, 4 samples each, sentence BLEU, and an Adam update."""

from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from benchmarks.harness import Comparison, run_peer, timed
from configs.seq2seq_multi30k import get_config
from rlnlg.methods.seq2seq import data, steps
from rlnlg.methods.seq2seq.reinforce import Step
from rlnlg.methods.seq2seq.rewards import Rewards
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.likelihood import likelihood_training
from rlnlg.training.loop import fit

_STEPS_A_CALL = 8
_SETTINGS = {
    "mle.max_steps": 200,  # Enough for samples to end where sentences do.
    "mle.buckets": 1,
    "mle.validations": 1,
    "rl.batch_size": 32,
    "rl.samples": 4,
    "rl.baseline": "leave_one_out",
    "rl.kl": 0.0,
    "rl.likelihood": 0.0,
    "rl.optimizer.learning_rate": 0.0,  # So that every repeat, on both sides, draws alike.
}


def measure(folder: Path) -> list[Comparison]:
    config = get_config()
    config.update_from_flattened_dict(_SETTINGS | {"inputs.data": str(folder / "multi30k")})
    step = _step_of_a_trained_model(config)
    state, tokens = step.first_state(), []

    def work() -> None:
        nonlocal state
        for number in range(_STEPS_A_CALL):
            state, metrics = step(state, number)
            tokens.append(metrics["tokens"])
        jax.block_until_ready(state)

    ours = timed(work)
    batches = [step.train.examples(step.batches(number))[1] for number in range(_STEPS_A_CALL)]
    limits, temperature = [step.max_length(batch) for batch in batches], config.rl.temperature
    drawn = steps.rollout(
        step.recipe, step.start, batches[0], step.key, max_length=limits[0], temperature=temperature
    )
    peer, log_probs, rewards = run_peer(
        "rl_step",
        weights=jax.device_get(step.start),
        batches=[(batch.source, batch.targets[:, 0]) for batch in batches],
        limits=limits,
        samples=config.rl.samples,
        temperature=temperature,
        our_samples=np.array(drawn.samples.tokens),
    )
    np.testing.assert_allclose(log_probs, drawn.samples.log_probs.sum(axis=1), atol=2e-3)
    np.testing.assert_allclose(rewards, drawn.scores["bleu"], atol=1e-4)
    flops = _flops(step.recipe.model, batches, config.rl.samples, np.mean(tokens))
    return [Comparison("rl_step", "our own PyTorch, with sacrebleu", 3.0, ours, peer, flops)]


def _step_of_a_trained_model(config: ConfigDict) -> Step:
    splits = data.load(config)
    tokenizer = Tokenizer.train(data.training_texts(splits), **config.tokenizer)
    model = Seq2Seq(vocabulary_size=tokenizer.size, **config.model)
    train, short, validation = (
        data.Corpus.of(pairs, tokenizer, length, "Multi30k")
        for pairs, length in ((splits.train, 64), (splits.train, 24), (splits.validation[:8], 64))
    )
    first = jax.jit(model.init)(jax.random.key(0))
    training = likelihood_training(
        model, first, short.parallel(), validation.parallel(), config.mle, seed=0
    )
    params = jax.device_put(fit(training).output)
    return Step(model, params, train, Rewards.from_config(config, None), config, seed=0)


def _flops(model: Seq2Seq, batches: list, samples: int, tokens_a_sample: float) -> float:
    """Real tokens only: once to sample, and three times to learn."""
    size, hidden = model.embedding_size, model.hidden_size
    reading = 4 * hidden * (size + hidden // 2) + hidden * (hidden + size)
    writing = 4 * hidden * (size + hidden) + hidden * size + size * model.vocabulary_size
    read = sum(np.count_nonzero(batch.source) for batch in batches)
    written = sum(len(batch.source) for batch in batches) * samples * tokens_a_sample
    return 2 * 4 * float(read * reading + written * writing)
