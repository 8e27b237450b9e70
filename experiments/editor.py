"""Guo (2015): the paper's table with ours beside it or, with --errors, the error-repair task.

python -m experiments.editor --data LM1B --workdir DIR
python -m experiments.editor --data LM1B --errors JFLEG --workdir DIR
"""

import random
import statistics
from collections import defaultdict
from pathlib import Path

from absl import app, flags

from configs import editor_errors, editor_paper
from experiments import editor_errors as error_repair
from rlnlg import sweeps
from rlnlg.methods.editor.use import Editor
from rlnlg.methods.editor.windows import words_of
from rlnlg.metrics.reported import sentence_bleus
from rlnlg.report.table import results_table, summary_table
from rlnlg.text.files import data_files
from rlnlg.text.pairs import read_pairs
from rlnlg.training import devices

_DATA = flags.DEFINE_string("data", None, "the One Billion Word held-out shards", required=True)
_WORKDIR = flags.DEFINE_string("workdir", None, "a folder for the runs", required=True)
_ERRORS = flags.DEFINE_string("errors", None, "the JFLEG folder; runs the error-repair task")
_SEEDS = flags.DEFINE_list("seeds", ["0", "1", "2"], "of the paper's table")

_PARTS = {"test": 1000, "valid": 1000, "train": 10_000}
_EPSILONS = (0.0, 0.05, 0.1, 0.2, 0.5)
_EXPLORED = 256  # Of the unseen sentences.
_PUBLISHED = {
    "published: draft": {"seen": "0.425", "unseen": "0.107"},
    "published: editor": {"seen": "0.494", "unseen": "0.228"},
}


def write_parts(sentences: list[str], folder: Path) -> dict[str, list[str]]:
    """12,000 sentences of at most 30 words, split as in the paper."""
    short = [sentence for sentence in sentences if len(words_of(sentence)) <= 30]
    drawn = iter(random.Random(0).sample(short, sum(_PARTS.values())))
    parts = {name: [next(drawn) for _ in range(size)] for name, size in _PARTS.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        (folder / f"{name}.txt").write_text("\n".join(part) + "\n", encoding="utf-8")
    return parts


def mean_bleu(editor: Editor, sentences: list[str]) -> float:
    return statistics.fmean(sentence_bleus(editor(sentences), [[text] for text in sentences]))


def paper_table(sentences: list[str], workdir: Path) -> None:
    parts, config = write_parts(sentences, workdir / "data"), editor_paper.get_config()
    config.inputs.data = str(workdir / "data")
    editors = sweeps.named({"paper": {}, "ours": editor_paper.our_editor()})
    seeds = sweeps.grid({"seed": [int(seed) for seed in _SEEDS.value]})
    summary = sweeps.run(config, editors * seeds, workdir / "sweep")
    print(summary_table(summary), end="\n\n", flush=True)

    tests = {"seen": parts["train"][:1000], "unseen": parts["test"]}
    scores = defaultdict(lambda: defaultdict(list))
    for variant, runs in summary.runs.items():
        for run in runs:
            for system in ("draft", "editor"):
                for name, texts in tests.items():
                    scores[f"{variant}: {system}"][name].append(
                        mean_bleu(Editor(run, system), texts)
                    )
            for epsilon in _EPSILONS:
                score = mean_bleu(Editor(run, epsilon=epsilon), tests["unseen"][:_EXPLORED])
                scores[f"{variant}: editor, epsilon {epsilon}"]["unseen"].append(score)
    table = {
        row: {
            name: " ".join(f"{value:.4f}" for value in values) for name, values in columns.items()
        }
        for row, columns in scores.items()
    }
    print(results_table(_PUBLISHED | table, corner="sentence BLEU, for each seed"))


def main(_: list[str]) -> None:
    print(devices.prepare())
    pairs = read_pairs(data_files(Path(_DATA.value)))
    sentences, workdir = list(dict.fromkeys(pair.source for pair in pairs)), Path(_WORKDIR.value)
    if _ERRORS.value:
        error_repair.run(sentences, Path(_ERRORS.value), editor_errors.get_config(), workdir)
    else:
        paper_table(sentences, workdir)


if __name__ == "__main__":
    app.run(main)
