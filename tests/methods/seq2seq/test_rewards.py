from unittest.mock import Mock

import numpy as np
import pytest

from rlnlg import methods
from rlnlg.errors import UserError
from rlnlg.methods.seq2seq.data import Corpus
from rlnlg.methods.seq2seq.own_reward import load_reward
from rlnlg.methods.seq2seq.rewards import Rewards, score_tokens
from rlnlg.methods.seq2seq.scoring import Scored
from rlnlg.methods.seq2seq.watch import Watch, collapsed_to
from rlnlg.text.batching import by_length
from rlnlg.text.pairs import Pair
from rlnlg.text.tokenizer import Tokenizer

PAIRS = [
    Pair("a", ("a b c d",), {"topic": ["cats"]}),
    Pair("b b", ("d d", "a b a b"), {"topic": ["dogs"]}),
    Pair("c c c", ("a b",), {"topic": ["fish"]}),
]
TOKENIZER = Tokenizer.train(["a b c d"], size=20, kind="words")
CORPUS = Corpus.of(PAIRS, TOKENIZER, 16, "test")


def earned(reward="", **settings):
    """What the output `a b a b` earns for each example."""
    config = methods.get_config("seq2seq")
    config.update_from_flattened_dict({"inputs.reward": reward} | settings)
    rewards = Rewards.from_config(config, load_reward(config))
    pairs, examples = CORPUS.examples(next(by_length(CORPUS.columns, batch_size=3)))
    outputs = TOKENIZER.encode(["a b a b"] * 3).padded()[:, None]
    on_tokens = score_tokens(rewards.on_tokens, outputs, examples)
    scores = rewards.complete(on_tokens, outputs, pairs, TOKENIZER.decode)
    by_source = [pairs.index(pair) for pair in PAIRS]
    return {name: values[by_source, 0].tolist() for name, values in scores.items()}


@pytest.fixture
def own(tmp_path):
    def write(text):
        (tmp_path / "my reward.py").write_text(text)
        return f"{tmp_path / 'my reward.py'}:reward"

    return write


def test_bleu_is_the_reward_until_another_is_named():
    scores = earned()
    assert list(scores) == ["reward", "reward/bleu"]
    assert scores["reward"][1] == pytest.approx(1)  # It matches the second target.


def test_the_reward_is_the_weighted_sum_of_its_terms():
    weights = {"chrf": 1.0, "length": 2.0, "repetition": 3.0, "rouge_l": -1.0}
    scores = earned(**{f"rewards.{name}": weight for name, weight in weights.items()})
    assert scores["reward/length"] == [1, 0.5, 0.5]
    assert scores["reward/repetition"] == pytest.approx([2 / 3] * 3)
    assert scores["reward/rouge_l"] == pytest.approx([0.5, 1, 2 / 3])
    assert scores["reward"][1] == pytest.approx(1 + 1 + 2 - 1)


def test_a_wanted_length_replaces_the_targets():
    assert earned(**{"rewards.length": 1.0, "rl.wanted_length": 16})["reward"] == [0.25] * 3


def test_a_python_reward_sees_text_and_a_copy_of_every_field(own):
    reward = own("""
def reward(outputs, examples):
    assert outputs == ["a b a b"] * 3
    return (len(e["targets"]) + (e["topic"].pop() == "fish") / 2 for e in examples)
""")
    assert earned(reward) == {"reward": [1, 2, 1.5], "reward/own": [1, 2, 1.5]}
    assert PAIRS[0].fields == {"topic": ["cats"]}


def test_a_jax_reward_is_traced(own):
    reward = own("""
import jax
from rlnlg.methods.seq2seq.rewards import TokenReward

@TokenReward
def reward(outputs, examples):
    assert isinstance(outputs, jax.core.Tracer)
    return (examples.source != examples.tokenizer.pad_id).sum(axis=1)
""")
    assert earned(reward)["reward"] == [2, 3, 4]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("[1 / (e['source'] != 'b b') for e in es]", r"ZeroDivisionError at line 1 .* input 'b b'"),
        ("[1 for e in es if e['source'] != 'c c c']", r"wrong count .* input 'c c c'"),
        ("[1e999 if e['source'] == 'b b' else 1 for e in es]", r"gave inf for the input 'b b'"),
        ("[None if e['source'] == 'b b' else 1 for e in es]", r"None.* input 'b b'"),
        ("0.5", "returned 0.5, not a list"),
        ("(", "loading .* raised SyntaxError"),
    ],
)
def test_a_faulty_reward_is_explained(own, returned, message):
    with pytest.raises(UserError, match=message):
        earned(own(f"def reward(outputs, es): return {returned}"))


def test_a_reward_that_is_not_there_is_explained(own):
    with pytest.raises(UserError, match="defines no function called reward"):
        earned(own("def other(): pass"))
    with pytest.raises(UserError, match=r"expected FILE\.py:NAME"):
        earned("missing.py:reward")


def test_every_target_is_trained_on():
    sources, targets = (TOKENIZER.decode(column.padded()) for column in CORPUS.parallel())
    assert sources == ["a", "b b", "b b", "c c c"]
    assert targets == ["a b c d", "d d", "a b a b", "a b"]


def test_falling_below_the_start_is_said_once(monkeypatch):
    monkeypatch.setattr("rlnlg.methods.seq2seq.watch._LOG", log := Mock())
    start, better, worse = (Scored(CORPUS, [*"abc"], {"reward": np.ones(3) * r}) for r in (2, 3, 1))
    watch = Watch(steps=10)
    watch.validation(better, start)
    log.warning.assert_not_called()
    watch.validation(worse, start)
    watch.validation(worse, start)
    log.warning.assert_called_once()
    assert "fallen below its starting model" in log.warning.call_args.args[0]


def test_one_text_is_no_collapse_when_the_targets_are_labels():
    labelled = CORPUS._replace(pairs=[Pair(text, ("yes",)) for text in "abc"])
    assert collapsed_to(Scored(labelled, ["yes"] * 3, {})) is None
    assert collapsed_to(Scored(CORPUS, ["yes"] * 3, {})) == "'yes'"
