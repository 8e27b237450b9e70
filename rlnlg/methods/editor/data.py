"""Sentences or pairs, as windows of words."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import NamedTuple

from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.editor.demo import demo_pairs
from rlnlg.methods.editor.windows import Words, cut, cut_alike, width_for, words_of
from rlnlg.text.files import report_skipped
from rlnlg.text.pairs import Pair, read_pairs
from rlnlg.text.splits import Splits, load_splits


class Window(NamedTuple):
    source: Words
    target: Words


@dataclass(frozen=True)
class Corpus:
    """Whole lines to test on, and windows to learn from. A lone sentence is its own target."""

    pairs: Splits[Pair]
    max_length: int

    @cached_property
    def train(self) -> list[Window]:
        return self._windows(self.pairs.train, "training")

    @cached_property
    def validation(self) -> list[Window]:
        return self._windows(self.pairs.validation, "validation")

    def _windows(self, pairs: list[Pair], part: str) -> list[Window]:
        windows: list[Window] = []
        skipped = 0
        for pair in pairs:
            sources = cut(words_of(pair.source), self.max_length)
            for text in pair.targets:
                targets = sources if text == pair.source else cut_alike(sources, words_of(text))
                if _usable(sources, targets, width_for(self.max_length)):
                    windows += map(Window, sources, targets, strict=True)
                else:
                    skipped += 1
        report_skipped(skipped, f"{part} pairs that are over data.max_length and cannot be cut")
        if not windows:
            raise UserError(f"No {part} pair fits data.max_length, {self.max_length}. Raise it.")
        return windows


def load(config: ConfigDict) -> Corpus:
    data = config.data
    read = partial(read_pairs, source=data.source, target=data.target, encoding=data.encoding)
    splits = load_splits(config, read=read, demo=demo_pairs, key=attrgetter("source"))
    parts = (
        [pair if pair.targets else pair._replace(targets=(pair.source,)) for pair in part]
        for part in splits
    )
    return Corpus(Splits(*parts), data.max_length)


def _usable(sources: list[Words], targets: list[Words], width: int) -> bool:
    """A cut can be trusted only where the two sides share most of their words."""
    return all(
        len(target) < width
        and (len(sources) == 1 or 2 * len({*source} & {*target}) >= len({*source}))
        for source, target in zip(sources, targets, strict=True)
    )
