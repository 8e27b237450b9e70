"""Writes question and answer pairs from documents, as JSON Lines or as one SQuAD file.

A FILE is text, Markdown, JSON Lines, WikiExtractor output, PDF, Word or HTML, or a folder of them.
"""

import json
import logging
from pathlib import Path

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg.cli import common
from rlnlg.training.run import Run

USAGE = "rlnlg questions DIR [FILE...] [--per-passage N] [--min-confidence P] [--squad]"

_LOG = logging.getLogger(__name__)


def define_flags(flags: FlagValues) -> None:
    absl_flags.DEFINE_integer(
        "per_passage", 5, "the most pairs from one passage", lower_bound=1, flag_values=flags
    )
    absl_flags.DEFINE_float(
        "min_confidence",
        0.0,
        "leave out pairs that the reader is less sure of",
        0,
        1,
        flag_values=flags,
    )
    absl_flags.DEFINE_bool("squad", False, "write SQuAD JSON", flag_values=flags)
    common.define_system(flags)
    common.define_encoding(flags)
    common.define_device(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=None)
    folder = Run(arguments[0])
    folder.require_method("qa")
    common.start_jax(flags)
    from rlnlg.methods.qa.use import load
    from rlnlg.text.documents import read_passages
    from rlnlg.text.labels import Label, to_squad

    paths = [None if name == "-" else Path(name) for name in arguments[1:] or ["-"]]
    passages = (passage for path in paths for passage in read_passages(path, flags.encoding))
    labels, count = [], 0
    for x in load(folder, flags.system).questions(passages, per_passage=flags.per_passage):
        if x.confidence < flags.min_confidence:
            continue
        count += 1
        if flags.squad:
            labels.append(Label(x.id, x.title, x.context, x.question, (x.answer,), x.answer_start))
        else:
            print(json.dumps(x._asdict(), ensure_ascii=False))
    if flags.squad:
        print(json.dumps(to_squad(labels), ensure_ascii=False))
    if not count:
        _LOG.warning("Found no question that the reader could answer from these documents.")
