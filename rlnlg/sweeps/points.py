"""Declaring a sweep: which keys of a config change, and to what."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.training.settings import check_ranges, flatten


@dataclass(frozen=True)
class Point:
    """One run of a sweep. Points that differ only in `repeat` are seeds of one variant."""

    labels: tuple[str, ...] = ()
    changes: Mapping[str, Any] = field(default_factory=dict)
    repeat: int | None = None  # Is added to the config's seed.

    @property
    def variant(self) -> str:
        return ", ".join(self.labels)

    def __mul__(self, other: Point) -> Point:
        if both := self.changes.keys() & other.changes.keys():
            raise UserError(f"Both sides of a * set {min(both)}. Join them with + instead.")
        if self.repeat is not None and other.repeat is not None:
            raise UserError("Both sides of a * have seeds.")
        repeat = other.repeat if self.repeat is None else self.repeat
        return Point(self.labels + other.labels, {**self.changes, **other.changes}, repeat)

    def configure(self, base: ConfigDict) -> ConfigDict:
        """A locked copy of `base`, with this point's changes."""
        config = ConfigDict(base.to_dict()).lock()
        try:
            config.update_from_flattened_dict(self.changes)
        except (AttributeError, KeyError, TypeError) as error:
            reason = " ".join(str(error.args[0]).split())
            raise UserError(f"The sweep's point {self.variant!r}: {reason}") from error
        config.seed += self.repeat or 0
        check_ranges(config)
        return config


@dataclass(frozen=True)
class Sweep:
    """Points. `a * b` pairs each of one with each of the other, and `a + b` has those of both.

    >>> len((grid({"rl.samples": [2, 4]}) * seeds(3) + named({"as it is": {}})).points)
    7
    """

    points: tuple[Point, ...] = (Point(),)

    def __mul__(self, other: Sweep) -> Sweep:
        return Sweep(tuple(left * right for left in self.points for right in other.points))

    def __add__(self, other: Sweep) -> Sweep:
        return Sweep(self.points + other.points)


def grid(values: Mapping[str, Iterable[Any]]) -> Sweep:
    """Every combination of the values of some dotted keys."""
    return math.prod((zipped({key: column}) for key, column in values.items()), start=Sweep())


def zipped(values: Mapping[str, Iterable[Any]]) -> Sweep:
    """The first value of every key, then the second of every key, and so on."""
    columns = [_listed(key, column) for key, column in values.items()]
    if len(set(map(len, columns))) > 1:
        raise UserError(f"zipped needs as many values for each of {', '.join(values)}.")
    rows = [dict(zip(values, row, strict=True)) for row in zip(*columns, strict=True)]
    return Sweep(tuple(Point(_labels(row), row) for row in rows))


def named(variants: Mapping[str, Mapping[str, Any]]) -> Sweep:
    """A point for each name, with the keys that it changes."""
    return Sweep(tuple(Point((name,), flatten(changes)) for name, changes in variants.items()))


def seeds(count: int) -> Sweep:
    """`count` seeds, counting up from the config's own."""
    return Sweep(tuple(Point(repeat=repeat) for repeat in range(count)))


def _labels(changes: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(f"{key}={value}" for key, value in changes.items() if key != "seed")


def _listed(key: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise UserError(f"The sweep needs a list of values for {key}, such as [{values!r}].")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)
