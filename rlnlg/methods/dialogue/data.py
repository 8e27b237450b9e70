"""Dialogues to exchanges: a reply, and the two turns before it."""

import random
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.dialogue.demo import demo_dialogues
from rlnlg.metrics.diversity import wording
from rlnlg.text.dialogues import Dialogue, LogFormat, read_dialogues
from rlnlg.text.files import report_skipped
from rlnlg.text.splits import Splits, load_splits
from rlnlg.text.words import tidy

_LOOSE_CONTRACTION = re.compile(r"(?<=\w) ['’] ?(s|t|d|m|re|ve|ll|clock|am)\b", re.IGNORECASE)
_LOOSE_MARK = re.compile(r" (?![:;]\))(?=[.,!?;:%)]+(?: |$))|(?<=[($]) ")


class Exchange(NamedTuple):
    earlier: str  # The replying speaker's own last turn. Empty at the start of a dialogue.
    message: str
    reply: str


class Corpus(NamedTuple):
    """No validation or test message occurs anywhere in the training dialogues."""

    train: list[Exchange]
    validation: list[Exchange]
    test: list[Exchange]

    def training_turns(self) -> list[str]:
        openers = [exchange.message for exchange in self.train if not exchange.earlier]
        return openers + [exchange.reply for exchange in self.train]


def load(config: ConfigDict) -> Corpus:
    def read(files: list[Path]) -> list[Dialogue]:
        dialogues = read_dialogues(files, LogFormat(**config.data.log), config.data.encoding)
        return [tuple(map(untokenize, dialogue)) for dialogue in dialogues]

    parts: Splits[Dialogue] = load_splits(config, read=read, demo=demo_dialogues, key=tuple)
    seen = {wording(turn) for dialogue in parts.train for turn in dialogue}
    validation = _unseen(exchanges(parts.validation), seen, "validation")
    return Corpus(exchanges(parts.train), validation, _unseen(exchanges(parts.test), seen, "test"))


def untokenize(text: str) -> str:
    """Closes the gaps that tokenised corpora leave, so that a model writes ordinary text.

    >>> untokenize("Well , I ’ Ve got $ 5 .")
    "Well, I've got $5."
    """
    text = _LOOSE_CONTRACTION.sub(lambda match: "'" + match[1].lower(), tidy(text))
    return _LOOSE_MARK.sub("", text)


def exchanges(dialogues: Iterable[Dialogue]) -> list[Exchange]:
    return [
        Exchange(*three)
        for turns in dialogues
        for three in zip(("", *turns), turns, turns[1:], strict=False)
    ]


def draw_openings(exchanges: Sequence[Exchange], count: int, seed: int) -> list[Exchange]:
    """Up to `count` exchanges with different messages."""
    different = list({exchange.message: exchange for exchange in exchanges}.values())
    return random.Random(seed).sample(different, min(count, len(different)))


def _unseen(held_out: list[Exchange], seen: set[tuple[str, ...]], part: str) -> list[Exchange]:
    kept = [exchange for exchange in held_out if wording(exchange.message) not in seen]
    report_skipped(len(held_out) - len(kept), f"{part} messages that training has too")
    if held_out and not kept:
        raise UserError(f"Every {part} message is also in training. More varied data is needed.")
    return kept
