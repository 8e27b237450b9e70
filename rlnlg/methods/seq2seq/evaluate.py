"""Test results: a row for each system, with RL's lead over likelihood training."""

import hashlib
import json
import logging
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from rlnlg.methods.seq2seq import use
from rlnlg.methods.seq2seq.config import reference_rewards
from rlnlg.methods.seq2seq.data import Corpus, has_targets
from rlnlg.methods.seq2seq.own_reward import load_reward
from rlnlg.methods.seq2seq.rewards import Rewards
from rlnlg.methods.seq2seq.scoring import Scored, score_greedy
from rlnlg.methods.seq2seq.watch import collapsed_to
from rlnlg.metrics.chrf import corpus_chrf
from rlnlg.metrics.reported import bleu_gain, corpus_bleu
from rlnlg.text.pairs import Pair
from rlnlg.text.splits import Splits
from rlnlg.training.backbone import Backbone
from rlnlg.training.generation import MAX_SOURCE_TOKENS
from rlnlg.training.run import Run
from rlnlg.training.stage import Context, Evaluation

_LOG = logging.getLogger(__name__)


def evaluate(run: Run, data: Splits[Pair]) -> Evaluation:
    config = run.config
    writers = {system: use.load(run, system) for system in use.systems(config)}
    tokenizer, model, _ = writers["rl"].generator
    test = Corpus.of(data.test, tokenizer, MAX_SOURCE_TOKENS, "test")
    rewards = _rewards(config, data.test, own=None)
    saved = _saved_own_scores(run, data.test)
    results, samples, scored = {}, [], {}
    for system, writer in writers.items():
        now = score_greedy(model, writer.generator.params, test, rewards, config.data.max_length)
        scored[system] = now = now._replace(scores=saved.get(system, now.scores))
        results[system] = now.metrics() | _against_targets(now, writer, config.beam)
        samples += [{"system": system} | sample for sample in now.samples()]
    if has_targets(test.pairs):
        control = scored.get("mle_longer", scored["mle"])
        gain = bleu_gain(scored["rl"].outputs, control.outputs, [p.targets for p in test.pairs])
        results["rl"] |= {"gain": gain.points, "gain_low": gain.low, "gain_high": gain.high}
    _warn_of_failure(writers, scored["rl"])
    return Evaluation(results, samples)


def score_own_reward(context: Context) -> dict[str, Any]:
    """A stage that scores the test outputs while the user's reward may still be run.

    Reading a run folder must never run code that the folder names, so `evaluate` cannot.
    """
    config, pairs = context.config, context.data.test
    tokenizer, model = Backbone.from_output(context.parents["tokenizer"])
    test = Corpus.of(pairs, tokenizer, MAX_SOURCE_TOKENS, "test")
    rewards = _rewards(config, pairs, load_reward(config))
    scores = {
        system: score_greedy(model, params, test, rewards, config.data.max_length).scores
        for system, params in context.parents.items()
        if system != "tokenizer"
    }
    return {"examples": _digest(pairs), "scores": scores}


def _rewards(config: ConfigDict, pairs: list[Pair], own: Any) -> Rewards:
    """The run's rewards, or none if only a part of them could be computed."""
    lacks_own = config.inputs.reward and own is None
    if lacks_own or (reference_rewards(config) and not has_targets(pairs)):
        return Rewards({}, (), {})
    return Rewards.from_config(config, own)


def _saved_own_scores(run: Run, pairs: list[Pair]) -> dict[str, dict[str, np.ndarray]]:
    if not run.config.inputs.reward:
        return {}
    saved = run.output("reward_test")
    if saved["examples"] == _digest(pairs):
        return saved["scores"]
    _LOG.info("Only training runs a reward of your own, so this data gets no reward column.")
    return {}


def _digest(pairs: list[Pair]) -> str:
    return hashlib.sha256(json.dumps(pairs).encode()).hexdigest()


def _against_targets(scored: Scored, writer: use.Writer, beam: ConfigDict) -> dict[str, float]:
    pairs = scored.corpus.pairs
    if not has_targets(pairs):
        return {}
    targets = [pair.targets for pair in pairs]
    metrics = {"chrf": corpus_chrf(scored.outputs, targets)}
    if beam.width > 1:
        sources = [pair.source for pair in pairs]
        outputs = writer.generate(sources, beam=beam.width, length_penalty=beam.length_penalty)
        metrics["bleu_beam"] = corpus_bleu(outputs, targets)
    return metrics


def _warn_of_failure(writers: dict[str, use.Writer], scored: Scored) -> None:
    weights = (writers[system].generator.params for system in ("mle", "rl"))
    if jax.tree.all(jax.tree.map(np.array_equal, *weights)):
        _LOG.warning("RL never beat its starting model on validation, so `rl` is that model.")
    elif text := collapsed_to(scored):
        _LOG.warning(
            "The outputs of `rl` have collapsed to one text: most test inputs get %s.", text
        )
