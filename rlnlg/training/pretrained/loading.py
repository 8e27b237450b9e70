"""A pretrained model, by its name on the Hugging Face hub or from a folder."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.nn.t5 import T5
from rlnlg.text.files import read_json, read_text
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.pretrained import layout

CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"

_INDEX = f"{WEIGHTS}.index.json"
_CONVERT = "`save_pretrained` in transformers writes it."


class Pretrained(NamedTuple):
    tokenizer: Tokenizer
    model: T5
    params: Tree


def load(name: str | Path) -> Pretrained:
    """Reads settings, safetensors weights and `tokenizer.json`. None of them can run code."""
    try:
        config, tokenizer = _read_config(str(name)), _read_tokenizer(str(name))
        model, params = layout.read_model(config, _read_tensors(str(name)))
        fits = tokenizer.size <= model.vocabulary_size
        if not fits or (tokenizer.pad_id, tokenizer.eos_id) != (model.pad_id, model.eos_id):
            raise UserError(f"its {TOKENIZER} belongs to another model.")
    except UserError as error:
        raise UserError(f"Cannot load the model {name}: {error}") from error
    return Pretrained(tokenizer, model, params)


def extra(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError("pretrained models need `pip install 'rlnlg[pretrained]'`.") from error


def _find(name: str, file: str) -> Path | None:
    """One of the model's files, if it has it. The hub's are downloaded once."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    if Path(name).exists():
        raise UserError("it is a file. Name the folder that holds the model.")
    download, errors = extra("huggingface_hub").hf_hub_download, extra("huggingface_hub.errors")
    try:
        return Path(download(name, file))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.HFValidationError as error:
        raise UserError("there is no such folder.") from error
    except errors.RepositoryNotFoundError as error:
        raise UserError(
            "there is no such folder, and the hub shows no such model. "
            "A private or gated one needs `hf auth login`."
        ) from error
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UserError(
            f"there is no such folder, and {file} could not be had from the hub ({cause})."
        ) from error


def _read_config(name: str) -> dict[str, Any]:
    path = _find(name, CONFIG)
    config = path and read_json(path, "utf-8")
    if not isinstance(config, dict):
        raise UserError(f"it has no {CONFIG} with a model's settings.")
    if "fingerprints" in config:
        raise UserError("it is a run folder. --init starts from one of those.")
    layout.read_settings(config)  # Before the weights of another architecture are downloaded.
    return config


def _read_tokenizer(name: str) -> Tokenizer:
    if not (path := _find(name, TOKENIZER)):
        raise UserError(f"it has no {TOKENIZER}. {_CONVERT}")
    serialized = read_text(path, "utf-8")
    try:
        return Tokenizer.from_sentencepiece(serialized)
    except Exception as error:  # The tokenizers library raises no narrower class.
        raise UserError(f"its {TOKENIZER} is not a T5 tokenizer ({error}).") from error


def _read_tensors(name: str) -> dict[str, np.ndarray]:
    tensors = {}
    for path in _weight_files(name):
        try:
            tensors.update(extra("safetensors.numpy").load_file(path))
        except extra("safetensors").SafetensorError as error:
            raise UserError(f"{path.name} is damaged ({error}).") from error
    return tensors


def _weight_files(name: str) -> Iterator[Path]:
    if path := _find(name, WEIGHTS):
        yield path
        return
    if not (index := _find(name, _INDEX)):
        raise UserError(f"it has no {WEIGHTS}, and pickled weights are not read. {_CONVERT}")
    for shard in sorted(set(read_json(index, "utf-8").get("weight_map", {}).values())):
        if not (path := _find(name, shard)):
            raise UserError(f"it lacks {shard}, which {_INDEX} names.")
        yield path
