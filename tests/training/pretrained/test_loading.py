import json
import sys

import huggingface_hub
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from huggingface_hub import errors
from safetensors.numpy import load_file, save_file

from rlnlg.errors import UserError
from rlnlg.training.pretrained import starting
from rlnlg.training.pretrained.export import export
from rlnlg.training.pretrained.loading import load
from tests import tiny_t5


def assert_same_weights(ours, theirs, atol=0.0):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=atol), ours, theirs)


@pytest.mark.parametrize("gated", [False, True])
def test_an_export_holds_the_weights_that_were_loaded(tmp_path, gated):
    tensors = tiny_t5.write_model(tmp_path / "in", gated=gated)
    pretrained = load(tmp_path / "in")
    export(*pretrained, tmp_path / "deep" / "out")
    assert_same_weights(load_file(tmp_path / "deep" / "out" / "model.safetensors"), tensors)
    assert load(tmp_path / "deep" / "out")[:2] == pretrained[:2]


def test_an_export_overwrites_nothing(folder):
    with pytest.raises(UserError, match="is in use"):
        export(*load(folder), folder)


def test_shards_of_bfloat16_load(folder):
    expected, tensors = load(folder).params, load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    shards = {name: f"{name[:3]}.safetensors" for name in tensors}
    for shard in set(shards.values()):
        part = {n: t.astype(jnp.bfloat16) for n, t in tensors.items() if shards[n] == shard}
        save_file(part, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert_same_weights(load(folder).params, expected, atol=0.01)


@pytest.mark.parametrize(
    "config",
    [
        {"tie_word_embeddings": True, "scale_decoder_outputs": False},  # As transformers 5 saves.
        {"tie_word_embeddings": True, "model_type": "mt5"},
    ],
)
def test_a_gated_model_keeps_its_output_layer_whatever_the_config_says_of_tying(folder, config):
    expected = load(folder)
    tiny_t5.write_model(folder, **config)
    assert load(folder).model == expected.model
    assert_same_weights(load(folder).params, expected.params)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2"}, "its model_type is 'gpt2'"),
        ({"feed_forward_proj": "gated-silu"}, "gated-silu"),
        ({"d_model": "16"}, "gives '16' for d_model"),
        ({"d_ff": 25}, r"wi_0.weight is \(24, 16\), but its config.json calls for \(25, 16\)"),
        ({"num_decoder_layers": 2}, "lack decoder.block.1"),
        ({"eos_token_id": 5}, "belongs to another model"),
        ({"fingerprints": {}}, "is a run folder"),
    ],
)
def test_a_config_that_does_not_fit_is_named(folder, config, message):
    tiny_t5.write_model(folder, **config)
    with pytest.raises(UserError, match=f"Cannot load the model .*{message}"):
        load(folder)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(UserError, match=name):
        load(folder)
    (folder / name).unlink()
    with pytest.raises(UserError, match=f"it has no {name}"):
        load(folder)


def without_a_response(error_class):
    """The hub's errors are built from an HTTP response, which we do not read."""
    return error_class.__new__(error_class)


def test_a_name_is_looked_up_on_the_hub(folder, monkeypatch):
    def download(name, file):
        assert name == "maker/model"
        return folder / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert load("maker/model").model == load(folder).model


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (without_a_response(errors.RepositoryNotFoundError), "the hub shows no such model"),
        (without_a_response(errors.RemoteEntryNotFoundError), "it has no config.json"),
        (errors.LocalEntryNotFoundError("No route\nto it"), r"from the hub \(No route\)\.$"),
        (errors.HFValidationError(), "there is no such folder.$"),
    ],
)
def test_what_the_hub_cannot_give_gets_one_line(monkeypatch, error, message):
    def download(name, file):
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(UserError, match=message):
        load("maker/model")


def test_a_missing_extra_names_its_install_command(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    with pytest.raises(UserError, match=r"pip install 'rlnlg\[pretrained\]'"):
        load(folder)


def test_frozen_weights_are_held_once(folder):
    one, other = (
        starting.rebuild(
            starting.describe(folder, adapter_rank=r, dtype="float32", dropout=0)["t5"]
        )
        for r in (1, 2)
    )
    assert one.frozen is other.frozen


def test_a_literal_special_token_is_text(folder):
    tokenizer = load(folder).tokenizer
    tokens = tokenizer.encode(["a </s> b<pad>"]).padded()
    assert list(tokens[0]).count(tokenizer.eos_id) == 1 and tokenizer.pad_id not in tokens
    assert tokenizer.decode(tokens) == ["a <unk>/s> b<unk>pad>"]  # T5 has no `<`.


def test_what_cannot_be_spelt_is_reported_once(folder, monkeypatch):
    tokenizer, warnings = load(folder).tokenizer, []
    monkeypatch.setattr("rlnlg.text.tokenizer._LOG.warning", lambda m, *a: warnings.append(m % a))
    tokenizer.encode(["the ﬁsh\tswam"])
    assert not warnings
    for _ in range(2):
        tokenizer.encode(["fine", "a 鱼 and 鱼子"])
    assert (
        len(warnings) == 1 and "'鱼' '子'" in warnings[0] and "1 text such as 'a 鱼" in warnings[0]
    )
