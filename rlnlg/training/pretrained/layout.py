"""Between our T5 and the names that transformers gives to its settings and weights."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.nn.t5 import T5

_SETTINGS = {
    "vocabulary_size": "vocab_size",
    "width": "d_model",
    "heads": "num_heads",
    "head_size": "d_kv",
    "feed_forward_size": "d_ff",
    "encoder_layers": "num_layers",
    "decoder_layers": "num_decoder_layers",
    "position_buckets": "relative_attention_num_buckets",
    "max_distance": "relative_attention_max_distance",
    "epsilon": "layer_norm_epsilon",
    "pad_id": "pad_token_id",
    "bos_id": "decoder_start_token_id",
    "eos_id": "eos_token_id",
}
_FEED_FORWARDS = ("relu", "gated-gelu")
_EMBEDDING, _OUTPUT = "shared.weight", "lm_head.weight"

Tensors = Mapping[str, np.ndarray]


class _Weight(NamedTuple):
    """One of our weights. A matrix is the transposes of theirs, side by side."""

    ours: str
    theirs: list[str]
    matrix: bool = True


def read_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `T5` that a `config.json` gives, which is all of its sizes but `tied`."""
    kind = config.get("model_type")
    if kind not in ("t5", "mt5"):
        raise UserError(f"its model_type is {kind!r}. Only T5, T5 v1.1, Flan-T5 and mT5 load.")
    feed_forward = config.get("feed_forward_proj", _FEED_FORWARDS[kind == "mt5"])
    if feed_forward not in _FEED_FORWARDS:
        raise UserError(f"its feed_forward_proj is {feed_forward!r}, not relu or gated-gelu.")
    fields = {ours: config[key] for ours, key in _SETTINGS.items() if config.get(key) is not None}
    for ours, value in fields.items():
        if not isinstance(value, type(getattr(T5, ours))) or value < 0:
            raise UserError(f"its config.json gives {value!r} for {_SETTINGS[ours]}.")
    fields.setdefault("decoder_layers", fields.get("encoder_layers", T5.encoder_layers))
    return fields | {"gated": feed_forward == "gated-gelu"}


def write_settings(model: T5) -> dict[str, Any]:
    """A `config.json`. mT5 is written as T5, from which it differs only in its vocabulary."""
    return {
        "architectures": ["T5ForConditionalGeneration"],
        "model_type": "t5",
        "is_encoder_decoder": True,
        "feed_forward_proj": _FEED_FORWARDS[model.gated],
        "tie_word_embeddings": model.tied,
        **{key: getattr(model, ours) for ours, key in _SETTINGS.items()},
    }


def read_model(config: Mapping[str, Any], tensors: Tensors) -> tuple[T5, Tree]:
    """The model and its float32 weights, checked against each other."""
    embedding = _tensor(tensors, _EMBEDDING)
    output = _tensor(tensors, _OUTPUT) if _OUTPUT in tensors else embedding
    # transformers 5 has a key for the scaling. Before it, tied weights were what was scaled.
    tied_in_config = config["model_type"] == "t5" and config.get("tie_word_embeddings", True)
    scaled = config.get("scale_decoder_outputs", tied_in_config)
    if _OUTPUT not in tensors and not config.get("tie_word_embeddings", True):
        raise UserError(f"its weights lack {_OUTPUT}.")
    model = T5(**read_settings(config), tied=scaled and np.array_equal(embedding, output))
    if not model.tied:
        tensors = {**tensors, _OUTPUT: output * model.width**-0.5 if scaled else output}
    shapes = flatten_dict(jax.eval_shape(model.init, jax.random.key(0)), sep="/")
    weights = {w.ours: _joined(w, tensors, shapes[w.ours].shape) for w in _weights(model)}
    return model, unflatten_dict(weights, sep="/")


def write_weights(model: T5, params: Tree) -> dict[str, np.ndarray]:
    weights = flatten_dict(params, sep="/")
    tensors: dict[str, np.ndarray] = {}
    for ours, theirs, matrix in _weights(model):
        weight = np.asarray(weights[ours], np.float32)
        parts = np.split(weight.T if matrix else weight, len(theirs))
        tensors.update(zip(theirs, map(np.ascontiguousarray, parts), strict=True))
    return tensors


def _joined(weight: _Weight, tensors: Tensors, shape: tuple[int, ...]) -> np.ndarray:
    expected = (shape[1] // len(weight.theirs), shape[0]) if weight.matrix else shape
    parts = [_tensor(tensors, name) for name in weight.theirs]
    for name, part in zip(weight.theirs, parts, strict=True):
        if part.shape != expected:
            raise UserError(f"{name} is {part.shape}, but its config.json calls for {expected}.")
    return np.ascontiguousarray(np.concatenate(parts).T) if weight.matrix else parts[0]


def _tensor(tensors: Tensors, name: str) -> np.ndarray:
    if name not in tensors:
        raise UserError(f"its weights lack {name}. It must have an encoder and a decoder.")
    return tensors[name].astype(np.float32, copy=False)


def _weights(model: T5) -> Iterator[_Weight]:
    yield _Weight("embedding", [_EMBEDDING], matrix=False)
    if not model.tied:
        yield _Weight("output", [_OUTPUT])
    for stack, layers in (("encoder", model.encoder_layers), ("decoder", model.decoder_layers)):
        bias = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        yield _Weight(f"{stack}/position/table", [bias], matrix=False)
        yield _Weight(f"{stack}/norm/scale", [f"{stack}.final_layer_norm.weight"], matrix=False)
        for layer in range(layers):
            yield from _block(stack, layer, model.gated)


def _block(stack: str, layer: int, gated: bool) -> Iterator[_Weight]:
    widen = "wi_0 wi_1" if gated else "wi"
    parts = [
        ("self_attention", "SelfAttention", {"query_key_value": "q k v", "out": "o"}),
        ("cross_attention", "EncDecAttention", {"query": "q", "key_value": "k v", "out": "o"}),
        ("feed_forward", "DenseReluDense", {"widen": widen, "out": "wo"}),
    ]
    for place, (part, module, matrices) in enumerate(parts[::2] if stack == "encoder" else parts):
        ours, theirs = f"{stack}/{part}_{layer}", f"{stack}.block.{layer}.layer.{place}"
        yield _Weight(f"{ours}/norm/scale", [f"{theirs}.layer_norm.weight"], matrix=False)
        for matrix, names in matrices.items():
            sources = [f"{theirs}.{module}.{name}.weight" for name in names.split()]
            yield _Weight(f"{ours}/{matrix}/kernel", sources)
