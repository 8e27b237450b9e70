"""The public names, and the examples that use them."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

import rlnlg

ROOT = Path(__file__).parent.parent


def test_importing_has_no_side_effects():
    program = """
import logging, sys
import rlnlg
from rlnlg import methods
assert "jax" not in sys.modules
from rlnlg import *
from jax._src import xla_bridge
assert callable(beam_search) and not xla_bridge.backends_are_initialized()
assert not logging.getLogger().handlers and not logging.getLogger("rlnlg").handlers
assert not [name for name in sys.modules if name.startswith("rlnlg.cli")]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_every_public_name_is_documented():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in rlnlg.__all__ if not re.search(rf"`{name}\b", page)] == []
    assert [name for name in rlnlg.__all__ if not getattr(rlnlg, name).__doc__] == []
    assert not hasattr(rlnlg, "no_such_name")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("own_transformer", r"step 0: reward 0\.[0-2].*step 300: reward (0\.9|1\.0)"),
        ("own_loop", r"step 0: BLEU 0\.0.*step 40: BLEU 1\.00"),
        ("hsmq_forecast", r"\} Rain will spread [^.]*\. That is all\..*\} Windy\. That is all\."),
    ],
)
def test_an_example_is_short_and_learns(name, expected, capsys):
    path = ROOT / "examples" / f"{name}.py"
    assert len(path.read_text().splitlines()) <= 60
    runpy.run_path(str(path))
    assert re.search(expected, capsys.readouterr().out, re.DOTALL)


def test_the_functions_work_under_vmap_and_grad():
    """Two models at once, each with its own key, as in a search over seeds."""
    model = rlnlg.Seq2Seq(vocabulary_size=6, embedding_size=2, hidden_size=2, bidirectional=False)
    source, keys = np.array([[3, 4, 2], [5, 2, 0]]), jax.random.split(jax.random.key(0))
    shapes, random = jax.eval_shape(model.init, keys[0]), np.random.default_rng(0)
    both = jax.tree.map(lambda leaf: random.normal(size=(2, *leaf.shape)), shapes)

    def everything(params, key):
        drawn = rlnlg.sample(model, params, source, key, max_length=4, samples=2)
        beams = rlnlg.beam_search(model, params, source, width=2, max_length=4)
        rewards = rlnlg.sentence_bleu(drawn.tokens.reshape(2, 2, 4), beams.tokens) + 1
        rollout = rlnlg.Rollout(source, drawn, rewards.ravel())

        def by_score(params):
            scores = rlnlg.score(model, params, source, drawn.tokens, mask=drawn.mask)
            return -(rewards.ravel() * scores.sum(axis=1)).mean()

        by_loss = jax.grad(lambda params: rlnlg.policy_loss(model, params, rollout)[0])
        return by_loss(params), jax.grad(by_score)(params)

    by_loss, by_score = jax.device_get(jax.jit(jax.vmap(everything))(both, keys))
    assert np.abs(by_loss["output_bias"]).max(axis=1).min() > 0.1
    chex.assert_trees_all_close(by_loss, by_score, atol=1e-4)
