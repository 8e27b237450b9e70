"""Token ids to padded batches. Shapes are few, because each one compiles."""

import array
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

NO_ROW = -1


@dataclass(frozen=True)
class Sequences:
    """Id sequences of any lengths, in one flat array."""

    tokens: Int[np.ndarray, " tokens"]
    starts: Int[np.ndarray, " rows"]
    lengths: Int[np.ndarray, " rows"]

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]]) -> Sequences:
        tokens, ends = array.array("i"), [0]
        for row in rows:
            tokens.extend(row)
            ends.append(len(tokens))
        tokens.append(0)  # So that even an empty collection can be indexed.
        return cls(np.asarray(tokens, np.int32), np.asarray(ends[:-1], int), np.diff(ends))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> Int[np.ndarray, " length"]:
        return self.tokens[self.starts[row] : self.starts[row] + self.lengths[row]]

    def select(self, rows: np.ndarray | slice) -> Sequences:
        return Sequences(self.tokens, self.starts[rows], self.lengths[rows])

    def padded(
        self, rows: np.ndarray | None = None, width: int | None = None, pad_id: int = 0
    ) -> Int[np.ndarray, "rows width"]:
        """The given rows, or all, padded on the right. `NO_ROW` gives a row of padding."""
        rows = np.arange(len(self)) if rows is None else rows
        lengths = np.where(rows == NO_ROW, 0, self.lengths[rows])
        longest = int(lengths.max(initial=0))
        if width is not None and longest > width:
            raise ValueError(f"A sequence of {longest} tokens does not fit a width of {width}.")
        positions = np.arange(width or longest)
        tokens = self.tokens.take(self.starts[rows, None] + positions, mode="clip")
        return np.where(positions < lengths[:, None], tokens, np.int32(pad_id))


class Batch(NamedTuple):
    """`rows` says which examples these are. A short batch is filled up with `NO_ROW`."""

    rows: Int[np.ndarray, " batch"]
    columns: tuple[Int[np.ndarray, "batch width"], ...]


class Batches:
    """Shuffled, length-bucketed training batches. A batch depends only on the seed and the step.

    Each epoch holds every example once, in at most `buckets` different shapes.
    """

    def __init__(
        self,
        columns: Sequence[Sequences],
        *,
        batch_size: int,
        seed: int,
        buckets: int = 4,
        pad_id: int = 0,
    ) -> None:
        self._columns, self._batch_size = columns, batch_size
        self._seed, self._pad_id = seed, pad_id
        lengths = np.max([column.lengths for column in columns], axis=0)
        # A bucket with only a few batches would be mostly filler.
        buckets = max(1, min(buckets, len(lengths) // (8 * batch_size)))
        bucket_of = np.searchsorted(bucket_edges(lengths, buckets), lengths)
        self._buckets = [np.flatnonzero(bucket_of == index) for index in np.unique(bucket_of)]
        self.shapes = [
            tuple(int(column.lengths[rows].max()) for column in columns) for rows in self._buckets
        ]
        self.steps_per_epoch = sum(-(-len(rows) // batch_size) for rows in self._buckets)
        self._epoch, self._plan = 0, self._shuffle(0)

    def __call__(self, step: int) -> Batch:
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._plan = epoch, self._shuffle(epoch)
        rows, widths = self._plan[index]
        return _batch(self._columns, _filled(rows, self._batch_size), widths, self._pad_id)

    def _shuffle(self, epoch: int) -> list[tuple[np.ndarray, tuple[int, ...]]]:
        random = np.random.default_rng([self._seed, epoch])
        plan = [
            (rows, widths)
            for bucket, widths in zip(self._buckets, self.shapes, strict=True)
            for rows in np.array_split(
                random.permutation(bucket), -(-len(bucket) // self._batch_size)
            )
        ]
        return [plan[index] for index in random.permutation(len(plan))]


def by_length(
    columns: Sequence[Sequences], *, batch_size: int, pad_id: int = 0, min_width: int = 16
) -> Iterator[Batch]:
    """Every example once, shortest first, for decoding and scoring. Columns share one width."""
    lengths = np.max([column.lengths for column in columns], axis=0)

    def width(row: int) -> int:
        return round_width(int(lengths[row]), min_width)

    def batches(order: np.ndarray, size: int) -> Iterator[Batch]:
        few = size // 8
        if 0 < few < len(order) and width(order[-1]) >= 4 * width(order[-few - 1]):
            # A few very long texts go apart, or a whole batch would be as wide as they are.
            yield from batches(order[:-few], size)
            yield from batches(order[-few:], few)
            return
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            yield _batch(columns, _filled(rows, size), [width(rows[-1])] * len(columns), pad_id)

    enough = next(8**n for n in itertools.count() if 8**n >= len(lengths))
    return batches(np.argsort(lengths, kind="stable"), min(batch_size, enough))


def round_width(length: int, min_width: int = 16) -> int:
    """The next width of `min_width` times a power of two."""
    return next(min_width << n for n in itertools.count() if min_width << n >= length)


def bucket_edges(lengths: Int[np.ndarray, " rows"], count: int) -> list[int]:
    """The widths of at most `count` buckets that leave the least padding."""
    widths, frequencies = np.unique(lengths, return_counts=True)
    below = np.concatenate([[0], np.cumsum(frequencies)])
    # cost[i, j]: the tokens in one bucket for the lengths from the i-th to the j-th.
    cost = (below[None, 1:] - below[:-1, None]) * widths.astype(float)
    cost[np.tril_indices_from(cost, -1)] = np.inf
    best, firsts = cost[0], []
    for _ in range(count - 1):
        total = np.concatenate([[0], best[:-1]])[:, None] + cost
        best = total.min(axis=0)
        firsts.append(total.argmin(axis=0))
    lasts = [len(widths) - 1]
    for first in reversed(firsts):
        if first[lasts[-1]] > 0:
            lasts.append(first[lasts[-1]] - 1)
    return [int(widths[last]) for last in reversed(lasts)]


def _filled(rows: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([rows, np.full(size - len(rows), NO_ROW)])


def _batch(
    columns: Sequence[Sequences], rows: np.ndarray, widths: Sequence[int], pad_id: int
) -> Batch:
    pairs = zip(columns, widths, strict=True)
    return Batch(rows, tuple(column.padded(rows, width, pad_id) for column, width in pairs))
