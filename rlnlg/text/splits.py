"""A file or a folder to training, validation and test examples."""

import random
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.text.files import data_files, report_skipped

_PART_PREFIXES = {"train": "train", "val": "validation", "dev": "validation", "test": "test"}


class Splits[T](NamedTuple):
    train: list[T]
    validation: list[T]
    test: list[T]


def load_splits[T](
    config: ConfigDict,
    *,
    read: Callable[[list[Path]], list[T]],
    demo: Callable[[], list[T]],
    key: Callable[[T], Hashable],
) -> Splits[T]:
    """Reads `config.inputs.data`, or the demo if it names nothing, and splits it.

    File or folder names give the parts, and a missing part is drawn from the seed. Examples with
    the same `key` are never in two parts.
    """
    if not config.inputs.data:
        parts = {"train": demo()}
    else:
        path = Path(config.inputs.data)
        files = _files_by_part(path)
        if config.data.only_test:
            return Splits([], [], _some(read(files.get("test") or data_files(path)), path))
        parts = {part: _some(read(paths), paths[0]) for part, paths in files.items()}
    return split(parts, key=key, held_out=config.data.held_out, seed=config.seed)


def split[T](
    parts: dict[str, list[T]], *, key: Callable[[T], Hashable], held_out: int, seed: int
) -> Splits[T]:
    """Completes `parts`, drawing up to `held_out` examples (a tenth at most) for a missing one."""
    parts = dict(parts)
    if "train" not in parts:
        parts["train"] = parts.pop("validation" if "validation" in parts else "test")
    elif "validation" in parts and "test" not in parts:
        parts["test"] = parts.pop("validation")

    seen: set[Hashable] = set()
    for part in ("test", "validation", "train"):
        if part in parts:
            kept = [example for example in parts[part] if key(example) not in seen]
            report_skipped(len(parts[part]) - len(kept), f"{part} examples that are held out too")
            seen.update(map(key, kept if part != "train" else ()))
            parts[part] = kept

    size = max(1, min(held_out, len(parts["train"]) // 10))
    for part in ("test", "validation"):
        if part not in parts:
            parts[part], parts["train"] = _draw(parts["train"], size, key, seed)
    if not all(parts.values()):
        raise UserError("Too few different examples to fill training, validation and test parts.")
    return Splits(**parts)


def _draw[T](
    examples: list[T], size: int, key: Callable[[T], Hashable], seed: int
) -> tuple[list[T], list[T]]:
    """Whole groups of about `size` examples in all, and the rest."""
    groups: dict[Hashable, list[T]] = {}
    for example in examples:
        groups.setdefault(key(example), []).append(example)
    keys = list(groups)
    random.Random(seed).shuffle(keys)
    drawn: list[T] = []
    while keys and len(drawn) < size:
        drawn += groups.pop(keys.pop())
    return drawn, [example for example in examples if key(example) in groups]


def _files_by_part(path: Path) -> dict[str, list[Path]]:
    parts: dict[str, list[Path]] = {}
    unnamed = []
    for file in data_files(path):
        name = file.relative_to(path).as_posix().lower() if path.is_dir() else ""
        for prefix, part in _PART_PREFIXES.items():
            if name.startswith(prefix):
                parts.setdefault(part, []).append(file)
                break
        else:
            unnamed.append(file)
    if "train" in parts:
        report_skipped(len(unnamed), "files whose names give no part (train, val, dev, test)", path)
    elif unnamed:
        parts["train"] = unnamed
    return parts


def _some[T](examples: list[T], path: Path) -> list[T]:
    if not examples:
        raise UserError(f"{path} holds no examples.")
    return examples
