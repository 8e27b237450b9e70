"""Ours beside transformers. These download two models, and run only with RLNLG_PEERS=1."""

import os

import jax
import numpy as np
import pytest

from benchmarks.harness import run_peer
from rlnlg.decoding.stepwise import greedy
from rlnlg.nn.t5 import T5, FrozenWeights
from rlnlg.training.pretrained.export import export
from rlnlg.training.pretrained.loading import load

pytestmark = pytest.mark.skipif(os.environ.get("RLNLG_PEERS") != "1", reason="RLNLG_PEERS is not 1")

STORY = (
    "The ferry left an hour late, because the harbour was full of fishing boats that had come in "
    "before the storm, and nobody on board knew whether the last train would wait for them. "
)
# The longest pair reaches past the farthest position bucket, and its output outgrows the cache.
SOURCES = [
    "translate English to German: The house is wonderful.",
    "translate English to French:  Où est   the naïve café’s 3½ ﬁsh? ",
    "translate English to German: " + STORY * 4,
    "Yes",
]
TARGETS = ["Das Haus ist wunderbar.", "Où est le poisson?", STORY * 4, "No"]
MAX_LENGTH = 40


@jax.jit(static_argnums=0)
def outputs(model, params, source, target):
    logits = model.project(params, model.unroll(params, source, target))
    return logits, greedy(model, params, source, max_length=MAX_LENGTH).tokens


def assert_same(tokenizer, model, params, theirs):
    source, target = (tokenizer.encode(texts).padded() for texts in (SOURCES, TARGETS))
    np.testing.assert_array_equal(source, theirs["source"])
    np.testing.assert_array_equal(target, theirs["target"])
    logits, tokens = outputs(model, params, source, target)
    difference = np.abs(logits - theirs["logits"])[target != model.pad_id].max()
    print(f"largest difference in logits: {difference:.1e}")
    assert difference < 1e-3
    np.testing.assert_array_equal(tokens[:, : theirs["greedy"].shape[1]], theirs["greedy"])
    return tokenizer.decode(tokens)


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_a_model_and_its_tuned_export_give_the_same_there_as_here(name, tmp_path):
    tokenizer, model, params = load(name)
    tuned = T5(**vars(model) | {"adapter_rank": 4, "frozen": FrozenWeights(params)})
    noise = np.random.default_rng(0)
    adapters = jax.tree.map(
        lambda zero: zero + noise.normal(0, 3e-4, zero.shape), tuned.init(jax.random.key(0))
    )
    export(tokenizer, tuned, adapters, tmp_path)
    names = [name, str(tmp_path)]
    original, exported = run_peer(
        "t5_outputs", names=names, sources=SOURCES, targets=TARGETS, max_length=MAX_LENGTH
    )

    texts = assert_same(tokenizer, model, params, original)
    assert texts[0] == original["texts"][0] and texts[0].startswith("Das Haus ist")
    assert assert_same(tokenizer, tuned, adapters, exported)[0] == exported["texts"][0]
    assert np.abs(original["logits"] - exported["logits"]).max() > 0.1
