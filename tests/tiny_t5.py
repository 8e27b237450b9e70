"""A tiny random T5 in the files of transformers, and a plain NumPy T5 that reads the same names."""

import json
import math
import string

import numpy as np
import tokenizers
from safetensors.numpy import save_file
from tokenizers import decoders, models, normalizers

SPECIAL = ["<pad>", "</s>", "<unk>"]
PIECES = [*SPECIAL, "▁", "▁the", "ing", *string.ascii_letters, *string.digits, *".,?!'-:/>"]
WIDTH, HEADS, HEAD_SIZE, HIDDEN, BUCKETS, FAR = 16, 3, 4, 24, 8, 12


def write_model(folder, *, gated=True, layers=1, **changes):
    """Gives the weights. The gated form has its own output layer, as Flan-T5 does."""
    config = {
        "model_type": "t5",
        "vocab_size": len(PIECES) + 3,  # As in the real ones, a few ids have no piece.
        "d_model": WIDTH,
        "num_heads": HEADS,
        "d_kv": HEAD_SIZE,
        "d_ff": HIDDEN,
        "num_layers": layers,
        "relative_attention_num_buckets": BUCKETS,
        "relative_attention_max_distance": FAR,
        **({"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False} if gated else {}),
    }
    random = np.random.default_rng(0)
    tensors = {
        name: np.float32(random.normal(len(shape) == 1, 0.3, shape))
        for name, shape in _shapes(config["vocab_size"], gated, layers)
    }
    tokenizer = tokenizers.Tokenizer(
        models.Unigram([(piece, 0.0 if piece in SPECIAL else -3.0) for piece in PIECES], unk_id=2)
    )
    tokenizer.normalizer, tokenizer.decoder = normalizers.NFKC(), decoders.Metaspace()
    tokenizer.add_special_tokens(SPECIAL)
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config | changes))
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file(tensors, folder / "model.safetensors")
    return tensors


def _shapes(vocabulary, gated, layers):
    for name in ["shared", "lm_head"] if gated else ["shared"]:
        yield f"{name}.weight", (vocabulary, WIDTH)
    inner = HEADS * HEAD_SIZE
    attention = {**dict.fromkeys("qkv", (inner, WIDTH)), "o": (WIDTH, inner)}
    dense = dict.fromkeys(["wi_0", "wi_1"] if gated else ["wi"], (HIDDEN, WIDTH))
    last = {"DenseReluDense": dense | {"wo": (WIDTH, HIDDEN)}}
    for stack, cross in {"encoder": {}, "decoder": {"EncDecAttention": attention}}.items():
        yield f"{stack}.final_layer_norm.weight", (WIDTH,)
        yield _BIAS.format(stack), (BUCKETS, HEADS)
        modules = {"SelfAttention": attention, **cross, **last}
        for block in range(layers):
            for place, (module, matrices) in enumerate(modules.items()):
                layer = f"{stack}.block.{block}.layer.{place}"
                yield f"{layer}.layer_norm.weight", (WIDTH,)
                yield from ((f"{layer}.{module}.{n}.weight", s) for n, s in matrices.items())


_BIAS = "{}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"


def reference_logits(tensors, source, target, layers):
    """For one pair without padding."""
    encoded = _stack(tensors, "encoder", source, layers)
    decoded = _stack(tensors, "decoder", [0, *target[:-1]], layers, encoded)
    return decoded @ tensors.get("lm_head.weight", tensors["shared.weight"] / WIDTH**0.5).T


def _stack(tensors, stack, tokens, layers, encoded=None):
    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6) * tensors[f"{name}.weight"]

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].T

    def attend(x, seen, name, bias):
        q, k, v = (
            linear(rows, f"{name}.{part}").reshape(-1, HEADS, HEAD_SIZE)
            for rows, part in zip((x, seen, seen), "qkv", strict=True)
        )
        weights = np.exp(np.einsum("qhd,khd->qkh", q, k) + bias)
        mixed = np.einsum("qkh,khd->qhd", weights / weights.sum(1, keepdims=True), v)
        return linear(mixed.reshape(len(x), -1), f"{name}.o")

    def feed_forward(x, name):
        if f"{name}.wi.weight" in tensors:
            return linear(np.maximum(linear(x, f"{name}.wi"), 0), f"{name}.wo")
        gate = linear(x, f"{name}.wi_0")
        gelu = gate / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (gate + 0.044715 * gate**3)))
        return linear(gelu * linear(x, f"{name}.wi_1"), f"{name}.wo")

    causal, places = encoded is not None, range(len(tokens))
    bias = tensors[_BIAS.format(stack)][[[_bucket(k - q, causal) for k in places] for q in places]]
    if causal:
        bias[np.triu_indices(len(tokens), 1)] = -np.inf
    x = np.float64(tensors["shared.weight"][tokens])
    for block in range(layers):
        layer = f"{stack}.block.{block}.layer"
        normed = norm(x, f"{layer}.0.layer_norm")
        x += attend(normed, normed, f"{layer}.0.SelfAttention", bias)
        if causal:
            x += attend(norm(x, f"{layer}.1.layer_norm"), encoded, f"{layer}.1.EncDecAttention", 0)
        last = f"{layer}.{1 + causal}"
        x += feed_forward(norm(x, f"{last}.layer_norm"), f"{last}.DenseReluDense")
    return norm(x, f"{stack}.final_layer_norm")


def _bucket(offset, causal):
    count = BUCKETS if causal else BUCKETS // 2
    bucket, near = abs(offset), count // 2
    if bucket >= near:
        bucket = min(near + int(math.log(bucket / near, FAR / near) * (count - near)), count - 1)
    return bucket + count * (offset > 0 and not causal)
