"""What the models wrote: choosing it from the logs, and cutting it up for marking."""

import difflib
import itertools
from collections.abc import Iterator

from rlnlg.text.words import split_words
from rlnlg.training.run import Record, Run

_CONTEXT_SHOWN = 300  # Characters on each side of an answer.


def latest_samples(run: Run) -> dict[str, list[Record]]:
    """Those of the test or, until there are any, of the last validation. By system."""
    records = run.log("samples")
    systems: dict[str, list[Record]] = {}
    for record in records:
        if all(record.get(key) == records[-1].get(key) for key in ("stage", "step")):
            place = record["stage"] + (f", step {record['step']}" if "step" in record else "")
            systems.setdefault(record.get("system", place), []).append(record)
    return systems


def word_diff(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Stretches of text, each `kept`, `deleted` or `inserted`."""
    old, new = split_words(before), split_words(after)
    matcher = difflib.SequenceMatcher(a=old, b=new, autojunk=False)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if old_start < old_end:
            yield "kept" if change == "equal" else "deleted", "".join(old[old_start:old_end])
        if new_start < new_end and change != "equal":
            yield "inserted", "".join(new[new_start:new_end])


def around_answer(record: Record) -> tuple[str, str, str]:
    """The context before the answer, the answer as the context has it, and the context after."""
    context, start = record["context"], record["answer_start"]
    end = start + len(record["answer"])
    cuts = (max(0, start - _CONTEXT_SHOWN), start, end, end + _CONTEXT_SHOWN)
    before, answer, after = (context[a:b] for a, b in itertools.pairwise(cuts))
    return "…" * (cuts[0] > 0) + before, answer, after + "…" * (cuts[-1] < len(context))
