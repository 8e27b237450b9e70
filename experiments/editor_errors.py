"""The editor where copying is not the answer: made-up errors in news text, and real ones."""

import random
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from ml_collections import ConfigDict

from rlnlg import methods
from rlnlg.methods.editor.learner_errors import KINDS, LearnerErrors
from rlnlg.metrics.reported import corpus_bleu, sentence_bleus
from rlnlg.report.table import results_table
from rlnlg.text.pairs import read_pairs

_HELD_OUT = {"test": 2000, "valid": 1000}
_COPIES = 5  # Of each training sentence, each with errors of its own.
_COMMON = 5  # A changed word form must occur this often.


def run(sentences: list[str], jfleg: Path, config: ConfigDict, workdir: Path) -> None:
    random.Random(0).shuffle(sentences)
    counts = Counter(word for sentence in sentences for word in sentence.split())
    vocabulary = [word for word, count in counts.items() if count >= _COMMON]
    config.inputs.data = str(write_pairs(sentences, vocabulary, workdir / "data"))
    print(results_table(methods.train(config, workdir / "run")), end="\n\n")

    editors = {system: methods.load(workdir / "run", system) for system in ("warm_start", "editor")}
    test = read_pairs([workdir / "data" / "test.tsv"])
    clean, add_errors = [pair.targets[0] for pair in test], LearnerErrors(vocabulary, seed=1)
    faulty = {"one to three errors": [pair.source for pair in test]}
    faulty |= {kind: [add_errors(sentence, [kind], 1) for sentence in clean] for kind in KINDS}
    table = {
        f"gap closed: {name}": {s: gap_closed(edit, sources, clean) for s, edit in editors.items()}
        for name, sources in faulty.items()
    }
    table["clean sentences untouched"] = {
        system: statistics.fmean(map(str.__eq__, edit(clean), clean, strict=True))
        for system, edit in editors.items()
    }
    print(results_table(table, corner="share"), end="\n\n")

    real = read_pairs(sorted(jfleg.glob("test.*")), source="src", target="ref")
    sources, references = [pair.source for pair in real], [pair.targets for pair in real]
    outputs = {"source": sources} | {system: edit(sources) for system, edit in editors.items()}
    scores = {system: {"bleu": corpus_bleu(texts, references)} for system, texts in outputs.items()}
    print(results_table(scores, corner="jfleg"))


def write_pairs(sentences: list[str], vocabulary: list[str], folder: Path) -> Path:
    """Splits by clean sentence, so that no test sentence is trained on with other errors."""
    folder.mkdir(parents=True, exist_ok=True)
    add_errors, parts = LearnerErrors(vocabulary, seed=0), {}
    for name, size in _HELD_OUT.items():
        parts[name], sentences = sentences[:size], sentences[size:]
    for name, clean in (parts | {"train": sentences * _COPIES}).items():
        rows = (f"{add_errors(sentence)}\t{sentence}\n" for sentence in clean)
        (folder / f"{name}.tsv").write_text("source\ttarget\n" + "".join(rows), encoding="utf-8")
    return folder


def gap_closed(edit: Callable, sources: Sequence[str], targets: Sequence[str]) -> float:
    """The share of the way from the faulty sentences' mean BLEU to 1."""
    faulty = [
        (source, target)
        for source, target in zip(sources, targets, strict=True)
        if source != target
    ]
    sources, references = [source for source, _ in faulty], [[target] for _, target in faulty]
    before, after = (
        statistics.fmean(sentence_bleus(texts, references)) for texts in (sources, edit(sources))
    )
    return (after - before) / (1 - before)
