"""Answers a question from a document or a folder, with the answer's source and a confidence.

With no --question, FILE holds questions with their contexts (SQuAD JSON, JSON Lines or CSV), and
the output is SQuAD's official JSON of an answer for each id.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg.cli import common
from rlnlg.errors import UserError
from rlnlg.text.documents import read_passages
from rlnlg.text.files import file_type
from rlnlg.text.labels import Label, read_questions
from rlnlg.text.words import tidy
from rlnlg.training.run import Run

USAGE = "rlnlg answer DIR [FILE] [--question TEXT]... [--json]"


def define_flags(flags: FlagValues) -> None:
    absl_flags.DEFINE_multi_string("question", [], "may be given again", flag_values=flags)
    absl_flags.DEFINE_float(
        "min_confidence", 0.1, "below this, say that nothing was found", 0, 1, flag_values=flags
    )
    absl_flags.DEFINE_bool("json", False, "a JSON line for each question", flag_values=flags)
    common.define_system(flags)
    common.define_encoding(flags)
    common.define_device(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=2)
    folder = Run(arguments[0])
    folder.require_method("qa")
    path = None if arguments[1:] in ([], ["-"]) else Path(arguments[1])
    if not flags.question:
        labels = _questions_in(path, flags.encoding)
        answers = _load(folder, flags).predict(labels)
        by_id = {label.id: answer for label, answer in zip(labels, answers, strict=True)}
        print(json.dumps(by_id, ensure_ascii=False))
        return
    if not all(map(str.strip, flags.question)):
        raise UserError("--question is empty.")
    passages = list(read_passages(path, flags.encoding))
    library = _load(folder, flags).library(passages)
    for question in flags.question:
        _show(question, library.answer(question, flags.min_confidence), as_json=flags.json)


def _load(folder: Run, flags: FlagValues) -> Any:
    common.start_jax(flags)
    from rlnlg.methods.qa.use import load

    return load(folder, flags.system)


def _questions_in(path: Path | None, encoding: str | None) -> list[Label]:
    if path is None or file_type(path) not in ("json", "jsonl", "ndjson", "csv", "tsv"):
        raise UserError("Give --question, or a JSON, JSON Lines or CSV file that holds questions.")
    labels = [label for label in read_questions(path, encoding) if label.question]
    if not labels:
        raise UserError(f"{path} holds no questions. To ask one of it, give --question.")
    ((commonest, count),) = Counter(label.id for label in labels).most_common(1)
    if count > 1:
        raise UserError(f"{path}: {count} questions have the id {commonest!r}. Each needs its own.")
    return labels


def _show(question: str, found: Any, *, as_json: bool) -> None:
    if as_json:
        fields = found._asdict() if found else {"answer": None}
        print(json.dumps({"question": question, **fields}, ensure_ascii=False))
    elif found:
        print(f"{tidy(found.answer)}\n  confidence {found.confidence:.2f}, from {found.source}")
    else:
        print("No answer found.")
