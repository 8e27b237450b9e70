"""Pairs, and the batches of token ids that rewards see."""

import itertools
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from flax import struct
from jaxtyping import Array, Int
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.seq2seq.config import uses_of_targets
from rlnlg.methods.seq2seq.demo import demo_pairs
from rlnlg.text.batching import NO_ROW, Batch, Sequences
from rlnlg.text.files import report_skipped
from rlnlg.text.pairs import Pair, read_pairs
from rlnlg.text.splits import Splits, load_splits
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.devices import shard_rows
from rlnlg.training.likelihood import Parallel


def load(config: ConfigDict) -> Splits[Pair]:
    data = config.data
    read = partial(read_pairs, source=data.source, target=data.target, encoding=data.encoding)
    splits = load_splits(config, read=read, demo=demo_pairs, key=attrgetter("source"))
    if splits.train and not has_targets(splits.train + splits.validation):
        _check_that_no_targets_are_needed(config, splits)
    return splits


def has_targets(pairs: list[Pair]) -> bool:
    return all(pair.targets for pair in pairs)


def training_texts(splits: Splits[Pair]) -> Iterator[str]:
    return itertools.chain.from_iterable((pair.source, *pair.targets) for pair in splits.train)


@struct.dataclass
class TokenExamples:
    """A batch as a reward on token ids sees it. Texts end with the end token, then padding."""

    source: Int[Array, "batch source"]
    # An example with fewer targets than others has empty ones. Without targets, all are empty.
    targets: Int[Array, "batch targets length"]
    tokenizer: Tokenizer = struct.field(pytree_node=False)


class Corpus(NamedTuple):
    """Pairs beside their ids: a column of sources, and one for each of their targets."""

    pairs: list[Pair]
    columns: list[Sequences]
    tokenizer: Tokenizer

    @classmethod
    def of(cls, pairs: list[Pair], tokenizer: Tokenizer, max_length: int, part: str) -> Corpus:
        rows = [(pair.source, *(pair.targets or [""])) for pair in pairs]
        columns = [tokenizer.encode(texts) for texts in itertools.zip_longest(*rows, fillvalue="")]
        (fits,) = np.nonzero(np.max([column.lengths for column in columns], axis=0) <= max_length)
        if not len(fits):
            raise UserError(f"Every {part} example is over {max_length} tokens (data.max_length).")
        report_skipped(len(pairs) - len(fits), f"{part} examples of over {max_length} tokens")
        return cls([pairs[row] for row in fits], [c.select(fits) for c in columns], tokenizer)

    def parallel(self) -> Parallel:
        """A source and a target for each target there is."""
        source, *targets = self.columns
        if len(targets) == 1:
            return source, targets[0]
        places = [(row, n) for row, pair in enumerate(self.pairs) for n in range(len(pair.targets))]
        rows = np.array([row for row, _ in places])
        return source.select(rows), Sequences.of(targets[n][row] for row, n in places)

    def examples(self, batch: Batch) -> tuple[list[Pair], TokenExamples]:
        """A short batch is filled with its own examples again, so that every row is a real one."""
        real = np.resize(np.flatnonzero(batch.rows != NO_ROW), len(batch.rows))
        rows, width = batch.rows[real], max(column.shape[1] for column in batch.columns[1:])
        targets = [column.padded(rows, width, self.tokenizer.pad_id) for column in self.columns[1:]]
        source, stacked = shard_rows((batch.columns[0][real], np.stack(targets, axis=1)))
        return [self.pairs[row] for row in rows], TokenExamples(source, stacked, self.tokenizer)


def _check_that_no_targets_are_needed(config: ConfigDict, splits: Splits[Pair]) -> None:
    if any(pair.targets for pair in splits.train + splits.validation):
        raise UserError("Some training or validation files have targets and others have none.")
    if not (config.inputs.init or config.inputs.pretrained):
        raise UserError(
            "The data has no targets to learn from. Name their column or suffix with "
            "--config.data.target, or start from a trained model with --init or --pretrained."
        )
    if uses := uses_of_targets(config):
        raise UserError(
            f"The data has no targets, which {uses[0]} needs. "
            "A reward of your own (--reward FILE.py:NAME) can do without."
        )
