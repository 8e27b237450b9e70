"""Writes a T5 as a folder that transformers loads."""

import json
import tempfile
from pathlib import Path

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.nn.t5 import T5, merge_adapters
from rlnlg.text.tokenizer import EOS, PAD, UNK, Tokenizer
from rlnlg.training.pretrained import layout
from rlnlg.training.pretrained.loading import CONFIG, TOKENIZER, WEIGHTS, extra

_TOKENIZER_SETTINGS = {
    # This class takes `tokenizer.json` as it is, so text becomes the same ids there as here.
    "tokenizer_class": "PreTrainedTokenizerFast",
    "split_special_tokens": True,
    "clean_up_tokenization_spaces": False,
    "model_input_names": ["input_ids", "attention_mask"],
    "pad_token": PAD,
    "eos_token": EOS,
    "unk_token": UNK,
}
_MAX_NEW_TOKENS = 512  # Unless told, transformers cuts an output off after 20.


def export(tokenizer: Tokenizer, model: T5, params: Tree, folder: Path | str) -> None:
    """Adapters are merged into the weights. The folder appears only once it is whole."""
    folder = Path(folder).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use. Export to a new or empty folder.")
    files = _files(tokenizer, *merge_adapters(model, params))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (partial := Path(scratch, "model")).mkdir()
        for name, content in files.items():
            (partial / name).write_bytes(content)
        partial.replace(folder)


def _files(tokenizer: Tokenizer, model: T5, params: Tree) -> dict[str, bytes]:
    config = layout.write_settings(model)
    special_ids = {key: value for key, value in config.items() if key.endswith("_token_id")}
    settings = {
        CONFIG: config,
        "generation_config.json": special_ids | {"max_new_tokens": _MAX_NEW_TOKENS},
        "tokenizer_config.json": _TOKENIZER_SETTINGS,
    }
    tensors = layout.write_weights(model, params)
    return {
        **{name: json.dumps(value, indent=2).encode() for name, value in settings.items()},
        TOKENIZER: tokenizer.serialized.encode(),
        WEIGHTS: extra("safetensors.numpy").save(tensors, metadata={"format": "pt"}),
    }
