"""Yang et al. (2017): the paper's comparison with ours beside it, and where the gain comes from.

python -m experiments.qa --data SQUAD --unlabelled WIKIPEDIA --vectors GLOVE --workdir DIR
With `--reader tuned`, the same for our reader, with a row for each use of the unlabelled text.
"""

from collections.abc import Mapping
from pathlib import Path

from absl import app, flags

from configs import qa_paper, qa_uses
from rlnlg import sweeps
from rlnlg.methods.qa import data
from rlnlg.methods.qa.config import PUBLISHED
from rlnlg.methods.qa.evaluate import interval
from rlnlg.methods.qa.use import QuestionAnswerer
from rlnlg.metrics.squad import answer_scores
from rlnlg.report.table import results_table
from rlnlg.training import devices
from rlnlg.training.run import Run

_DATA = flags.DEFINE_string("data", None, "the SQuAD folder", required=True)
_UNLABELLED = flags.DEFINE_string("unlabelled", None, "articles outside SQuAD", required=True)
_VECTORS = flags.DEFINE_string("vectors", "", "GloVe vectors")
_WORKDIR = flags.DEFINE_string("workdir", None, "a folder for the runs", required=True)
_READER = flags.DEFINE_enum("reader", "paper", ["paper", "tuned"], "which comparison to make")

# Each ingredient, as the system that adds it and the systems that it may be added to.
_INGREDIENTS = {
    "word vectors": ("vectors", ["supervised"]),
    "generator": ("gen", ["vectors", "supervised"]),
    "tags": ("gen_domain", ["gen"]),
    "RL": ("gdan", ["gen_domain"]),
    "round trip": ("round_trip", ["gdan"]),
}


def with_interval(row: Mapping[str, float], name: str) -> str:
    if name not in row:
        return ""
    return f"{row[name]:.1f} ({row[f'{name}_low']:.1f} to {row[f'{name}_high']:.1f})"


def comparison(run: Run) -> str:
    as_published = run.config.reader.kind == "paper" and run.config.label_rate == 0.1
    published = PUBLISHED if as_published else {}
    rows = {
        name: {
            "F1": with_interval(row, "f1"),
            "exact match": row["exact_match"],
            "F1 gain": with_interval(row, "f1_gain"),
            "paper's gain": published.get(name, {}).get("f1_gain", ""),
            "% that contain the answer": row.get("contains_answer", ""),
        }
        for name, row in run.results().items()
    }
    return results_table(rows)


def ingredients(run: Run) -> str:
    """Differences between neighbouring systems, with intervals over the same questions."""
    test, f1 = data.load(run.config).test, {}
    for name in run.results():
        answers = QuestionAnswerer(run, name).predict(test.labels)
        f1[name] = answer_scores(answers, [label.answers for label in test.labels])["f1"]
    rows = {}
    for ingredient, (system, bases) in _INGREDIENTS.items():
        base = next((name for name in bases if name in f1), None)
        if system in f1 and base:
            gain = with_interval(interval("gain", f1[system] - f1[base], test.rows), "gain")
            rows[ingredient] = {"systems": f"{system} - {base}", "F1 gain": gain}
    return results_table(rows, corner="ingredient")


def main(argv: list[str]) -> None:
    devices.prepare()
    settings = qa_paper if _READER.value == "paper" else qa_uses
    config = settings.get_config()
    config.inputs.update(data=_DATA.value, unlabelled=_UNLABELLED.value, vectors=_VECTORS.value)
    summary = sweeps.run(config, settings.get_sweep(), Path(_WORKDIR.value))
    for variant, (run,) in summary.runs.items():
        print(variant, comparison(run), ingredients(run), sep="\n\n", end="\n\n")
    for point, message in summary.failures.items():
        print(f"{point} failed: {message}")


if __name__ == "__main__":
    app.run(main)
