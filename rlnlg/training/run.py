"""The run folder: its format, and opening it for reading or for training."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.text.files import data_files, read_json
from rlnlg.training import storage
from rlnlg.training.settings import flatten

FORMAT = 1

Results = dict[str, dict[str, float]]  # {system: {metric: number}}
Record = dict[str, Any]  # One line of a log.

_LOCK = ".lock"
_LOGS = ("metrics", "samples")


class Run:
    """A run folder. Reading one runs none of its contents as code."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        path = self.folder / "config.json"
        saved = read_json(path, "utf-8") if path.is_file() else None
        if not isinstance(saved, dict) or not {"format", "fingerprints"} <= saved.keys():
            raise UserError(f"{folder} is not a run folder. `rlnlg train` makes one.")
        if (version := saved.pop("format")) > FORMAT:
            raise UserError(
                f"{folder} has format {version}, and this rlnlg reads up to {FORMAT}. Upgrade it."
            )
        self.fingerprints: dict[str, str] = saved.pop("fingerprints")
        self.config = ConfigDict(saved).lock()

    @classmethod
    @contextmanager
    def for_training(cls, folder: Path, config: ConfigDict) -> Iterator["Run"]:
        """Makes the folder, or resumes it if the config and the inputs are the same."""
        fingerprints = {name: fingerprint(value) for name, value in config.inputs.items()}
        wanted = json.loads(json.dumps(config.to_dict()))
        _refuse_foreign_files(folder)
        with _locked(folder):
            if (folder / "config.json").exists():
                cls(folder)._refuse_changes(wanted, fingerprints)
            saved = {"format": FORMAT, **wanted, "fingerprints": fingerprints}
            storage.write_text(folder / "config.json", _pretty(saved))
            yield cls(folder)

    def stage_folder(self, stage: str) -> Path:
        return self.folder / "checkpoints" / stage

    def outcome_path(self, stage: str) -> Path:
        """Where a finished stage keeps its output and its logs."""
        return self.stage_folder(stage) / f"output{storage.SUFFIX}"

    def output(self, stage: str) -> Any:
        """What a finished stage gave: for one that trains, its best weights."""
        if not self.outcome_path(stage).exists():
            raise self._unfinished(f"its {stage} stage")
        return storage.load(self.outcome_path(stage))["output"]

    @property
    def finished(self) -> bool:
        return (self.folder / "results.json").exists()

    def results(self) -> Results:
        if not self.finished:
            raise self._unfinished("training")
        return read_json(self.folder / "results.json", "utf-8")

    def finish(self, results: Results) -> None:
        storage.write_text(self.folder / "results.json", _pretty(results))

    def clear_logs(self) -> None:
        for log in _LOGS:
            storage.write_text(self.folder / f"{log}.jsonl", "")

    def append(self, log: str, records: Iterable[Record]) -> None:
        with (self.folder / f"{log}.jsonl").open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)

    def require_method(self, *methods: str) -> None:
        if self.config.method not in methods:
            raise UserError(
                f"{self.folder} holds a run of {self.config.method}, not of {' or '.join(methods)}."
            )

    def _unfinished(self, what: str) -> UserError:
        return UserError(f"{self.folder} has not finished {what}. Run its train command again.")

    def _refuse_changes(self, config: dict[str, Any], fingerprints: dict[str, str]) -> None:
        # A run that failed before it saved anything has nothing to protect.
        if not self.finished and not any(self.folder.glob(f"checkpoints/*/*{storage.SUFFIX}")):
            return
        old = flatten(self.config.to_dict() | {"inputs": self.fingerprints})
        new = flatten(config | {"inputs": fingerprints})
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


def fingerprint(value: str) -> str:
    """A hash of what a file, a folder or `FILE:NAME` holds, wherever it lies. A name is itself."""
    file, _, name = value.rpartition(":")
    if file and not Path(value).exists() and Path(file).is_file():
        return f"{fingerprint(file)}:{name}"
    if not value or not Path(value).exists():
        return value
    digest = hashlib.sha256()
    for path in data_files(Path(value)):
        digest.update(path.relative_to(value).as_posix().encode(errors="surrogateescape"))
        with path.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def _refuse_foreign_files(folder: Path) -> None:
    if folder.is_file():
        raise UserError(f"{folder} is a file. --workdir needs a new or empty folder.")
    if folder.is_dir() and not (folder / "config.json").exists():
        ours = (_LOCK, "config.json" + storage.PARTIAL_SUFFIX)
        if others := [path.name for path in folder.iterdir() if path.name not in ours]:
            raise UserError(f"{folder} holds other files, such as {others[0]}. Use a new folder.")
    elif folder.is_dir():
        Run(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so a killed run leaves none."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout as error:
        raise UserError(f"Another process is training in {folder}.") from error
    with held:
        yield


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
