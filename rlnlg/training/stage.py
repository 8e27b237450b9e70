"""A run is a list of stages. These are the types that a method describes them with."""

import hashlib
import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import jax
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from rlnlg.nn.protocol import Tree
from rlnlg.training.run import Record, Results
from rlnlg.training.settings import flatten


class Validation(NamedTuple):
    """The weights with the highest `score` become the stage's output."""

    score: float
    metrics: Mapping[str, float] = {}
    samples: Sequence[Record] = ()


class Evaluation(NamedTuple):
    """The test results of a run, and some of what its systems wrote."""

    results: Results
    samples: Sequence[Record] = ()


@dataclass(frozen=True, kw_only=True)
class Training:
    """What the one loop needs.

    `state` holds all that changes, as arrays. `advance(state, step)` is a host function that calls
    jitted ones and returns the new state and scalar metrics. It depends on nothing else that
    varies, which is what makes resuming exact.
    """

    state: Tree
    advance: Callable[[Tree, int], tuple[Tree, Mapping[str, Any]]]
    steps: int
    output: Callable[[Tree], Tree] = attrgetter("params")  # Nested dicts of arrays.
    validate: Callable[[Tree], Validation] | None = None  # Is given `output(state)`.
    validations: int = 10
    validate_first: bool = False  # Lets the starting weights win, if training only harms them.
    patience: int = 0  # In validations. Zero never stops early.


@dataclass(frozen=True)
class Context:
    """All that a stage may see: its part of the config, the data and its parents' outputs."""

    name: str
    config: ConfigDict
    load_data: Callable[[], Any]
    parents: Mapping[str, Any]

    @property
    def data(self) -> Any:
        return self.load_data()

    @property
    def seed(self) -> int:
        """The run's seed, made different for each stage."""
        return zlib.crc32(f"{self.config.seed} {self.name}".encode()) >> 1

    @property
    def key(self) -> PRNGKeyArray:
        return jax.random.key(self.seed)


@dataclass(frozen=True)
class Stage:
    """`build` gives a `Training` to run or, where there is nothing to train, the output itself.

    An output is nested dicts, lists, strings, numbers and arrays. `settings` are the config keys
    that the stage reads, dotted or not. Every stage also gets the seed and all about the data.
    """

    name: str
    build: Callable[[Context], Training | Any]
    settings: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()

    def visible(self, config: ConfigDict) -> ConfigDict:
        """The part of the config that this stage declared."""
        part = ConfigDict()
        for key in ("method", "seed", "data", "inputs.data", *self.settings):
            *sections, name = key.split(".")
            section = part
            for step in sections:
                if step not in section:
                    section[step] = ConfigDict()
                section = section[step]
            section[name] = config[key]
        return part.lock()


def identities(
    stages: Sequence[Stage], config: ConfigDict, fingerprints: Mapping[str, str]
) -> dict[str, str]:
    """Each stage's name and a hash. Stages with the same identity give the same output."""
    hashes: dict[str, str] = {}
    for stage in stages:
        settings = flatten(stage.visible(config))
        settings.update(
            (f"inputs.{name}", fingerprint)
            for name, fingerprint in fingerprints.items()
            if f"inputs.{name}" in settings
        )
        described = [stage.name, settings, [hashes[parent] for parent in stage.parents]]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()
        hashes[stage.name] = f"{stage.name}-{digest[:16]}"
    return hashes
