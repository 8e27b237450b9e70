"""The run folder: its format, and opening it for reading or for training."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.text.files import data_files, read_json
from rlnlg.training import folders, storage
from rlnlg.training.settings import flatten

OUTCOME = f"output{storage.SUFFIX}"  # In a stage's folder, once it has finished.
BEST = f"best{storage.SUFFIX}"  # What is left of a stage that diverged.

Results = dict[str, dict[str, float]]  # {system: {metric: number}}
Record = dict[str, Any]  # One line of a log.

_LOG = logging.getLogger(__name__)
_MANIFEST = "config.json"
_SAVED = f"checkpoints/*/*{storage.SUFFIX}"
_LOGS = ("metrics", "samples")


class Run:
    """A run folder. Reading one runs none of its contents as code."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        saved = folders.read_manifest(self.folder, _MANIFEST, "run", "fingerprints")
        self.fingerprints: dict[str, str] = saved.pop("fingerprints")
        self.config = ConfigDict(saved).lock()

    @classmethod
    def begun(cls, folder: Path) -> Run | None:
        return cls(folder) if (folder / _MANIFEST).exists() else None

    @classmethod
    @contextmanager
    def for_training(cls, folder: Path, config: ConfigDict) -> Iterator[Run]:
        """Makes the folder, or resumes it if the config and the inputs are the same."""
        fingerprints = input_fingerprints(config)
        with folders.claimed(folder, _MANIFEST, lambda: cls(folder)):
            if earlier := cls.begun(folder):
                earlier.refuse_changes(config, fingerprints)
            saved = {"format": folders.FORMAT, **config.to_dict(), "fingerprints": fingerprints}
            storage.write_json(folder / _MANIFEST, saved)
            yield cls(folder)

    def stage_folder(self, stage: str) -> Path:
        return self.folder / "checkpoints" / stage

    def outcome_path(self, stage: str) -> Path:
        """Where a finished stage keeps its output and its logs."""
        return self.stage_folder(stage) / OUTCOME

    def holds(self, stage: str) -> bool:
        """Whether a stage has finished, and its output is undamaged."""
        return storage.is_whole(self.outcome_path(stage))

    def output(self, stage: str) -> Any:
        """What a stage gave: for one that trains, its best weights, or the best that it saved."""
        if self.outcome_path(stage).exists():
            return storage.load(self.outcome_path(stage))["output"]
        folder = self.stage_folder(stage)
        saved = storage.first_whole([*folder.glob(BEST), *saved_checkpoints(folder)])
        if saved is None or saved["best"] is None:
            raise self._unfinished(f"its {stage} stage")
        _LOG.warning("%s has not finished its %s stage. Using its best so far.", self.folder, stage)
        return saved["best"]

    @property
    def finished(self) -> bool:
        return (self.folder / "results.json").exists()

    def results(self) -> Results:
        if not self.finished:
            raise self._unfinished("training")
        return read_json(self.folder / "results.json", "utf-8")

    def finish(self, results: Results) -> None:
        storage.write_json(self.folder / "results.json", results)

    def begin(self) -> None:
        """Empties the logs, for the stages to write again, and drops any results."""
        storage.remove([self.folder / "results.json"])
        for log in _LOGS:
            storage.write_text(self.folder / f"{log}.jsonl", "")

    def append(self, log: str, records: Iterable[Record]) -> None:
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        storage.append_text(self.folder / f"{log}.jsonl", "".join(lines))

    def log(self, log: str) -> list[Record]:
        """The records of `metrics` or `samples`, less one that is still being written."""
        path = self.folder / f"{log}.jsonl"
        return [*map(json.loads, path.read_bytes().split(b"\n")[:-1])] if path.exists() else []

    def require_method(self, *methods: str) -> None:
        if self.config.method not in methods:
            raise UserError(
                f"{self.folder} holds a run of {self.config.method}, not of {' or '.join(methods)}."
            )

    def _unfinished(self, what: str) -> UserError:
        return UserError(f"{self.folder} has not finished {what}. Run its train command again.")

    def refuse_changes(self, config: ConfigDict, fingerprints: Mapping[str, str]) -> None:
        # A run that failed before it saved anything has nothing to protect.
        if not self.finished and not any(self.folder.glob(_SAVED)):
            return
        old = flatten(self.config.to_dict() | {"inputs": self.fingerprints})
        new = flatten(as_saved(config).to_dict() | {"inputs": fingerprints})
        changes = [
            f"--{key.removeprefix('inputs.')} holds something else"
            if key.startswith("inputs.")
            else f"{key} was {old.get(key)!r} and is now {new.get(key)!r}"
            for key in sorted(old | new, key=lambda key: (key != "method", key))
            if old.get(key) != new.get(key)
        ]
        if changes:
            raise UserError(
                f"{self.folder} holds a different run: {'; '.join(changes[:3])}. "
                "Choose another --workdir."
            )


def saved_checkpoints(stage_folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(stage_folder.glob(f"step-*{storage.SUFFIX}"), reverse=True)


def metric_values(record: Record) -> dict[str, float]:
    return {name: value for name, value in record.items() if name not in ("stage", "step")}


def as_saved(config: ConfigDict) -> ConfigDict:
    """A config as a run folder gives it back, with lists for tuples."""
    return ConfigDict(json.loads(json.dumps(config.to_dict()))).lock()


def input_fingerprints(config: ConfigDict) -> dict[str, str]:
    return {name: fingerprint(value) for name, value in config.inputs.items()}


def fingerprint(value: str) -> str:
    """A hash of what a file, a folder or `FILE:NAME` holds, wherever it lies. A name is itself."""
    file, _, name = value.rpartition(":")
    if file and not Path(value).exists() and Path(file).is_file():
        return f"{fingerprint(file)}:{name}"
    if not value or not Path(value).exists():
        return value
    digest = hashlib.sha256()
    # Of another run, only what its stages gave matters: a report written there changes nothing.
    for path in sorted(Path(value).glob(_SAVED)) or data_files(Path(value)):
        digest.update(path.relative_to(value).as_posix().encode(errors="surrogateescape"))
        with path.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
