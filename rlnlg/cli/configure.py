"""From the flags of `train` to a locked config."""

import ast
import difflib
import inspect
import runpy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from absl import flags as absl_flags
from absl.flags import FlagValues
from ml_collections import ConfigDict

from rlnlg import methods
from rlnlg.cli import common
from rlnlg.errors import UserError
from rlnlg.training.pretrained import holds_t5
from rlnlg.training.run import Run
from rlnlg.training.settings import PRESETS, check_ranges, flatten

_INPUTS = {
    "data": "a file or a folder; the built-in demo, unless given",
    "unlabelled": "documents without questions (qa)",
    "vectors": "word vectors in GloVe's text format (qa)",
    "reward": "FILE.py:NAME, a reward of your own (seq2seq)",
    "pretrained": "a T5 model to start from: its hub name or its folder",
    "init": "a run whose weights and tokenizer to start from",
}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def define_flags(flags: FlagValues) -> None:
    absl_flags.DEFINE_string("workdir", None, "the run folder", flag_values=flags)
    for name, help_text in _INPUTS.items():
        absl_flags.DEFINE_string(name, None, help_text, flag_values=flags)
    absl_flags.DEFINE_enum(
        "preset", None, PRESETS, "cpu with data and demo without, unless given", flag_values=flags
    )
    absl_flags.DEFINE_integer("seed", None, "of every random choice", flag_values=flags)
    absl_flags.DEFINE_string("config", None, "FILE[:PRESET], a config file", flag_values=flags)
    define_overrides(flags, "sets one key of the config")
    common.define_device(flags)
    common.define_encoding(flags)


def define_overrides(flags: FlagValues, help_text: str) -> None:
    absl_flags.DEFINE_multi_string("override", [], help_text, flag_values=flags)


def method_config(method: str, flags: FlagValues) -> ConfigDict:
    """The preset or the config file, with the other flags applied."""
    if flags.config:
        config = file_config(flags.config, flags.preset, starts_pretrained(flags))
        if config.get("method") != method:
            raise UserError(f"{flags.config} configures {config.get('method')}, not {method}.")
    else:
        has_data = flags.data or any(item.startswith("inputs.data=") for item in flags.override)
        preset = flags.preset or "cpu"
        if preset == "cpu" and starts_pretrained(flags):
            preset = "pretrained"
        config = methods.get_config(method, "demo" if preset == "cpu" and not has_data else preset)
    return apply_flags(config, flags)


def starts_pretrained(flags: FlagValues) -> bool:
    if flags.init and Path(flags.init).exists():
        return holds_t5(Run(flags.init))
    return bool(flags.pretrained) or any(o.startswith("inputs.pretrained=") for o in flags.override)


def file_config(reference: str, preset: str | None, pretrained: bool = False) -> ConfigDict:
    """Calls `get_config(preset)` in the file that `FILE[:PRESET]` names."""
    file, colon, own_preset = reference.rpartition(":")
    if not colon or Path(reference).exists():
        file, own_preset = reference, ""
    if preset and own_preset and preset != own_preset:
        raise UserError(f"--preset says {preset}, but {reference} says {own_preset}.")
    if not Path(file).is_file():
        raise UserError(f"{file}: no such config file.")
    chosen = preset or own_preset
    try:
        get_config = runpy.run_path(file)["get_config"]
        takes_preset = bool(inspect.signature(get_config).parameters)
        if chosen and not takes_preset:
            raise UserError(f"get_config takes no preset, so {chosen} would be ignored")
        if pretrained and takes_preset and chosen in ("", "cpu"):
            chosen = "pretrained"
        return (get_config(chosen) if chosen else get_config()).lock()
    except Exception as error:  # Whatever the user's file raises is the user's to fix.
        raise UserError(f"{file}: {type(error).__name__}: {error}") from error


def apply_flags(config: ConfigDict, flags: FlagValues) -> ConfigDict:
    for name in _INPUTS:
        if (value := flags[name].value) is None:
            continue
        if name not in config.inputs:
            raise UserError(f"{config.method} does not take --{name}.")
        if name not in ("reward", "pretrained") and not (value and Path(value).exists()):
            raise UserError(f"--{name} {value}: no such file or folder.")
        config.inputs[name] = value
    if flags.seed is not None:
        config.seed = flags.seed
    if flags.encoding:
        config.data.encoding = flags.encoding
    config.update_from_flattened_dict(parse_overrides(config, flags.override))
    check_ranges(config)
    return config


def parse_overrides(config: ConfigDict, overrides: Iterable[str]) -> dict[str, Any]:
    """`a.b=VALUE` strings to values of the types that the config already has."""
    known, values = flatten(config), {}
    for override in overrides:
        key, _, text = override.partition("=")
        if key not in known:
            alike = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
            guesses = difflib.get_close_matches(key, known, n=1, cutoff=0.8) or alike[:3]
            guesses = guesses or difflib.get_close_matches(key, known, n=1)
            hint = f" Did you mean {' or '.join(guesses)}?" if guesses else ""
            raise UserError(f"The config has no key {key}.{hint}")
        try:
            values[key] = _parse_like(known[key], text)
        except (KeyError, ValueError, SyntaxError) as error:
            kind = type(known[key]).__name__
            raise UserError(f"{key} needs a value of type {kind}, not {text!r}.") from error
    return values


def _parse_like(current: Any, text: str) -> Any:
    if isinstance(current, bool):
        return _TRUTHS[text.lower()]
    if isinstance(current, tuple | list):
        value = ast.literal_eval(text)
        return type(current)(value if isinstance(value, tuple | list) else [value])
    return type(current)(text)
