"""The parts that work on text: the corpus, contexts, dull replies and the end of a dialogue."""

import json

import numpy as np
import pytest
from ml_collections import ConfigDict

from rlnlg import methods
from rlnlg.errors import UserError
from rlnlg.methods.dialogue import data, dull, policies, turns
from rlnlg.methods.dialogue.config import ENGLISH_DULL_REPLIES
from rlnlg.methods.dialogue.speaker import has_ended
from rlnlg.metrics.diversity import wording
from rlnlg.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("loose", "plain"),
    [
        ("I ’ Ve tried , it ’ s $ 5 ( or 10 % ) ... Why ?", "I've tried, it's $5 (or 10%)... Why?"),
        ("Use the .csv file, it's 3.5 MB :)", "Use the .csv file, it's 3.5 MB :)"),
        ("你好，知道吗？", "你好，知道吗？"),
    ],
)
def test_untokenize(loose, plain):
    assert data.untokenize(loose) == plain


def test_held_out_messages_are_ones_that_training_never_saw(tmp_path):
    parts = {
        "train": [["Hello there.", "Good day.", "Bye."]],
        "valid": [["Who is it?", "Me."]],
        "test": [["good day !", "It is raining.", "Take a coat."]],
    }
    for name, dialogues in parts.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, dialogues)))
    config = methods.get_config("dialogue")
    config.inputs.data = str(tmp_path)
    corpus = data.load(config)
    assert corpus.train == [
        ("", "Hello there.", "Good day."),
        ("Hello there.", "Good day.", "Bye."),
    ]
    assert corpus.test == [("good day!", "It is raining.", "Take a coat.")]


def test_contexts_are_the_same_in_training_and_in_self_play():
    earlier, messages = ["", "a b", "a b c d e", "a"], ["c", "c </s>", "f g h", "b c d e f g h i"]
    tokenizer = Tokenizer.train(earlier + messages, size=30, kind="words")
    both = (turns.encode_messages(tokenizer, texts, 7).padded() for texts in (earlier, messages))
    on_host = turns.encode_contexts(tokenizer, earlier, messages, 7)
    np.testing.assert_array_equal(turns.State(*both).context(0, 7), on_host.padded(width=7))
    assert on_host[2].tolist() == [*tokenizer.encode(["d e"])[0], *tokenizer.encode(["f g h"])[0]]


@pytest.mark.parametrize(
    ("dialogue", "ended"),
    [
        (["Why?", "I DON'T KNOW!"], True),
        (["Why?", "I don't know the way."], False),
        (["Why?", "..."], True),
        (["a b c d e f", "x", "f e d c b z"], True),
        (["a b c d e", "x", "a b c d z"], False),  # Exactly 80%.
        (["x", "a b c", "a b c"], False),  # The other speaker's words.
        (["我喜欢这部电影", "好", "这部电影我喜欢啊"], True),
    ],
)
def test_what_ends_a_dialogue(dialogue, ended):
    assert has_ended(dialogue, {wording(reply) for reply in ENGLISH_DULL_REPLIES}) == ended


def test_the_commonest_replies_are_counted_by_wording():
    replies = ["No.", "No.", "OK.", "ok!", "OK.", "Why?"]
    assert dull.commonest(replies, 2) == ["OK.", "No."]


def test_a_list_of_dull_replies_must_not_be_empty(tmp_path):
    (tmp_path / "dull.txt").write_text("\n \n")
    with pytest.raises(UserError, match="from 1 to"):
        dull.listed_replies(str(tmp_path / "dull.txt"), (), "")
    (tmp_path / "dull.txt").write_text("I see .\n\n不知道。\n", "utf-8")
    assert dull.listed_replies(str(tmp_path / "dull.txt"), (), "") == ["I see.", "不知道。"]


def test_the_curricula():
    settings = {"max_steps": 8, "forced_tokens": 4, "curriculum": 0.5}
    settings = ConfigDict(settings | {"first_turns": 2, "last_turns": 5})
    assert [policies.forced_tokens(settings, step) for step in range(6)] == [4, 3, 2, 1, 0, 0]
    assert [policies.simulated_turns(settings, s) for s in range(8)] == [2, 2, 3, 3, 4, 4, 5, 5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rl.objective": "v1"}, "reinforce, tree"),
        ({"rl.samples": 1}, "baseline"),
        ({"rl.temperature": 0.0}, "above zero"),
        ({"rewards.guide": 0.0}, "no effect"),
        ({"rl.first_turns": 9}, "first_turns"),
        ({"rl.objective": "tree", "rl.last_turns": 30}, "tree has over"),
        ({"decoding.beam": 1, "decoding.length_penalty": 1.0}, "needs a beam"),
        ({"inputs.dull": "missing.txt"}, "missing.txt"),
    ],
)
def test_bad_settings_are_refused_before_anything_trains(tmp_path, changes, message):
    config = methods.get_config("dialogue", "smoke")
    config.update_from_flattened_dict(changes)
    with pytest.raises(UserError, match=message):
        methods.train(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()
