"""Each system's scores on the test part, with intervals, and what its generator writes."""

import logging
from collections.abc import Sequence

import jax
import numpy as np
from scipy import stats

from rlnlg.methods.qa.batches import Labelled, in_order, mean_of
from rlnlg.methods.qa.data import Data, Part
from rlnlg.methods.qa.systems import SYSTEMS, chosen_systems
from rlnlg.methods.qa.use import QuestionAnswerer
from rlnlg.methods.qa.writing import Style, spell, write
from rlnlg.metrics.squad import answer_scores
from rlnlg.nn.protocol import Tree
from rlnlg.text.labels import Label
from rlnlg.training.run import Record, Run
from rlnlg.training.stage import Evaluation

_LOG = logging.getLogger(__name__)
_SAMPLES = 8
_QUESTIONS_WRITTEN = 2048


def evaluate(run: Run, data: Data) -> Evaluation:
    """`f1_gain` is over `supervised`, on the same questions. Intervals are 95%."""
    test, results, samples = data.test, {}, []
    f1s: dict[str, np.ndarray] = {}
    for name in sorted(chosen_systems(run.config), key=lambda name: name != "supervised"):
        system = QuestionAnswerer(run, name)
        answers = system.predict(test.labels)
        scores = answer_scores(answers, [label.answers for label in test.labels])
        f1s[name] = scores["f1"]
        results[name] = {"exact_match": float(scores["exact_match"].mean())}
        results[name] |= interval("f1", f1s[name], test.rows)
        if name != "supervised" and "supervised" in f1s:
            results[name] |= interval("f1_gain", f1s[name] - f1s["supervised"], test.rows)
        for label, answer in _spread(list(zip(test.labels, answers, strict=True))):
            asked = {"source": label.question, "output": answer, "reference": label.answers[0]}
            samples.append({"kind": "output", "system": name, **asked})
        if SYSTEMS[name].questions == "generator" and len(test.located()[0]):
            tuned = jax.device_put(run.output(name)["generator"])
            results[name]["contains_answer"], written = _written(system, tuned, test)
            samples += [{"system": name, **sample} for sample in written]
    _LOG.info("The best exact match that whole tokens allow: %.1f", _reachable(system, test))
    return Evaluation(results, samples)


def mean_scores(answers: Sequence[str], labels: Sequence[Label]) -> dict[str, float]:
    scores = answer_scores(answers, [label.answers for label in labels])
    return {name: float(values.mean()) for name, values in scores.items()}


def interval(name: str, values: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """A mean and its bootstrap interval. Questions on one paragraph are drawn together."""
    low = high = mean = float(values.mean())
    if groups.max() > 0:
        low, high = stats.bootstrap(
            (np.bincount(groups, values), np.bincount(groups)),
            lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
            paired=True,
            n_resamples=2000,
            batch=100,
            method="percentile",
            random_state=0,
        ).confidence_interval
    return {name: mean, f"{name}_low": float(low), f"{name}_high": float(high)}


def _written(system: QuestionAnswerer, params: Tree, test: Part) -> tuple[float, list[Record]]:
    """The percentage of questions, drawn as in training, that hold their answer; and a few."""
    models, examples = system.models, Labelled(system.models, test)
    generator, style, key = models.generator, Style.of(models), jax.random.key(0)
    weights = params, system.all_words, models.vocabulary
    shares = []
    parts = in_order(len(examples), models.config.alternation.batch_size, _QUESTIONS_WRITTEN)
    for number, rows in enumerate(parts):
        crop = examples.crop(rows, models.config.generation.crop)
        written = write(generator, style, *weights, crop, key, number)
        shares.append(written.contains_answer)
    spans = examples.spans.take(rows)
    questions = spell(models, examples.paragraphs, spans, written.samples.tokens)
    labels = [test.labels[index] for index in test.located()[0][rows]]
    samples = [
        {"kind": "question", "context": x.context, "question": question, "reference": x.question}
        | {"answer": x.answers[0], "answer_start": x.start}
        for x, question in _spread(list(zip(labels, questions, strict=True)))
    ]
    return 100 * mean_of(shares), samples


def _reachable(system: QuestionAnswerer, test: Part) -> float:
    """The exact match of a reader that always finds the first reference's tokens."""
    asked, spans = test.located()
    last = np.minimum(spans.last, spans.first + system.models.longest_answer - 1)
    answers = dict(
        zip(
            asked,
            map(test.paragraphs.quote, spans.text, spans.first, last, strict=True),
            strict=True,
        )
    )
    best = [answers.get(index, "") for index in range(len(test.labels))]
    return mean_scores(best, test.labels)["exact_match"]


def _spread(items: list) -> list:
    return items[:: -(-len(items) // _SAMPLES)]
