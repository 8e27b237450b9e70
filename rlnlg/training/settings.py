"""The parts that every method's config is built from. Nothing here imports JAX."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from ml_collections import ConfigDict

from rlnlg.errors import UserError

# `demo` stands in for `cpu` when there is no data, and `pretrained` for both when the model is T5.
PRESETS = ("smoke", "demo", "cpu", "paper", "pretrained")

# How a pretrained model is tuned. With a rank above zero, only low-rank adapters train.
PRETRAINED = {"adapter_rank": 0, "dtype": "float32", "dropout": 0.1}


def base(method: str, *other_inputs: str) -> ConfigDict:
    """`inputs` has a key for each flag of `rlnlg train` that names a file and that applies."""
    return ConfigDict(
        {
            "method": method,
            "seed": 0,
            "inputs": dict.fromkeys(("data", *other_inputs), ""),
            "data": {
                "encoding": "",  # Empty means UTF-8, UTF-16 or Windows-1252, whichever fits.
                "held_out": 1000,  # The most examples in a part that is drawn from the seed.
                "only_test": False,  # `rlnlg evaluate --data` sets this: all is test data.
            },
        }
        | ({"pretrained": PRETRAINED} if "pretrained" in other_inputs else {})
    )


def tokenizer(**changes: Any) -> ConfigDict:
    return _section({"kind": "subwords", "size": 8192}, changes)


def model(**changes: Any) -> ConfigDict:
    """The fields of `Seq2Seq`."""
    defaults = {
        "embedding_size": 256,
        "hidden_size": 256,
        "layers": 1,
        "cell": "lstm",
        "attention": True,
        "bidirectional": True,
        "tied": True,
        "dropout": 0.2,
        "uniform_init": 0.0,
    }
    return _section(defaults, changes)


def optimizer(**changes: Any) -> ConfigDict:
    """The fields of `Optimizer`."""
    defaults = {
        "name": "adam",
        "learning_rate": 2e-3,
        "clip": 1.0,
        "weight_decay": 0.0,
        "warmup": 0.03,
        "decay": 0.5,
    }
    return _section(defaults, changes)


def schedule(**changes: Any) -> ConfigDict:
    """How long a stage trains, and on what batches. Unknown keys in `changes` are added."""
    defaults = {
        "epochs": 20.0,
        "max_steps": 5000,  # Training ends at this or at `epochs`, whichever comes first.
        "batch_size": 64,  # Over all devices.
        "buckets": 4,
        "validations": 10,  # Spread evenly over the steps.
        "patience": 0,  # Stop after this many validations with no new best. Zero never stops.
        "optimizer": optimizer(),
    }
    return ConfigDict(defaults | changes)


def likelihood(**changes: Any) -> ConfigDict:
    return schedule(**{"label_smoothing": 0.1} | changes)


def count_steps(schedule: ConfigDict, steps_per_epoch: float) -> int:
    return min(schedule.max_steps, math.ceil(schedule.epochs * steps_per_epoch))


def apply_preset(
    config: ConfigDict, preset: str, presets: Mapping[str, Mapping[str, Any]]
) -> ConfigDict:
    """Locks a config that holds the `cpu` values, and sets the preset's dotted keys."""
    require_choice("--preset", preset, PRESETS)
    config.lock()
    config.update_from_flattened_dict(presets.get(preset, {}))
    return config


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise UserError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    flat = {}
    for key, value in settings.items():
        if isinstance(value, Mapping | ConfigDict):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def check_ranges(config: ConfigDict) -> None:
    """Refuses numbers that could only fail later, deep inside a compiled step."""
    for key, value in flatten(config).items():
        if isinstance(value, bool) or not isinstance(value, int | float):
            continue
        name = key.rpartition(".")[2]
        if math.isnan(value):
            raise UserError(f"{key} must be a number, not {value}.")
        if (name in _POSITIVE or name.endswith("_size")) and value <= 0:
            raise UserError(f"{key} must be above zero, not {value}.")
        if name in _NOT_NEGATIVE and value < 0:
            raise UserError(f"{key} must not be negative, but is {value}.")
        if name in _SHARES and not 0 <= value <= 1:
            raise UserError(f"{key} must be from 0 to 1, not {value}.")


_POSITIVE = ("layers", "buckets", "validations", "max_length", "beam", "held_out", "temperature")
_NOT_NEGATIVE = ("seed", "epochs", "max_steps", "learning_rate", "patience", "weight_decay")
_SHARES = ("dropout", "label_smoothing", "discount", "warmup", "decay")


def _section(defaults: dict[str, Any], changes: dict[str, Any]) -> ConfigDict:
    section = ConfigDict(defaults).lock()
    section.update(changes)
    return section.unlock()
