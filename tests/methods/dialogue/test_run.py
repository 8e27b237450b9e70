"""One tiny run through every stage, on a Chinese message log, and then the commands that use it."""

import io
import itertools
import json
import random

import pytest

from rlnlg import methods
from rlnlg.training.run import Run
from tests.compilations import compiled_at_most

THINGS, PEOPLE = "茶酒花书鱼", "张王李赵刘陈杨黄周吴"
DULL = "不知道。"


def log_rows():
    """Three in five questions, at random, get the dull reply. A likelihood model gives it."""
    topics = itertools.product(PEOPLE, PEOPLE, THINGS)
    chance = random.Random(0)
    for number, (first, second, thing) in enumerate(topics):
        good = [f"{thing}很好。", f"谁卖{thing}？", f"店里有{thing}。"]
        for turn in [
            f"{first}{second}要{thing}吗？",
            *([DULL] * 3 if chance.random() < 0.6 else good),
        ]:
            yield f"{number},{turn}\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("dialogue")
    (root / "log.csv").write_text("dialogue_id,text\n" + "".join(log_rows()), "utf-8")
    config = methods.get_config("dialogue", "smoke")
    config.inputs.data = str(root / "log.csv")
    config.tokenizer.kind = "words"
    config.model.update(hidden_size=32, embedding_size=32, bidirectional=False, dropout=0.0)
    config.lengths.update(turn=8, context=16)
    config.dull.count = 1
    config.decoding.length_penalty = 0.0
    for stage in (config.forward, config.backward):
        stage.update(max_steps=100, batch_size=32, optimizer={"learning_rate": 1e-2})
    for stage in (config.mmi_policy, config.rl):
        stage.update(max_steps=40, max_length=8, optimizer={"learning_rate": 3e-3})
    with compiled_at_most(likelihood_step=2, mutual_information_step=1, self_play_step=1):
        methods.train(config, root / "run")
    return root / "run"


def test_the_policy_learns_to_avoid_the_corpus_own_dull_reply(folder):
    run = Run(folder)
    results = run.results()
    assert run.output("dull") == [DULL]
    assert list(results) == ["seq2seq", "mmi_rerank", "mmi_policy", "rl"]
    assert results["seq2seq"]["turns"] == 1
    for system in ("mmi_rerank", "mmi_policy", "rl"):
        assert results[system]["turns"] >= 1.5
        assert results[system]["distinct_2"] > results["seq2seq"]["distinct_2"]


def test_the_terms_the_length_and_the_entropy_are_logged(folder):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    logged = {name for record in records if record["stage"] == "rl" for name in record}
    assert {"reward/ease", "reward/flow", "reward/coherence", "length", "entropy"} <= logged


def test_chat_keeps_the_context_until_a_blank_line(folder, rlnlg, monkeypatch):
    typed = "张王要茶吗？\n不知道。\n\n不知道。\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    heard = []
    speaker = methods.load(folder)
    reply = type(speaker).reply
    monkeypatch.setattr(
        type(speaker), "reply", lambda self, turns: heard.append(turns) or reply(self, turns)
    )
    lines = rlnlg("chat", folder).out.splitlines()
    assert lines[0] == "茶很好。" and lines[2] == "" and len(lines) == 4
    assert heard[1:] == [["茶很好。", DULL], ["", DULL]]


def test_self_play_prints_a_dialogue_for_each_opening(folder, rlnlg, tmp_path):
    (tmp_path / "openings.txt").write_text("张王要茶吗？\n\n李刘要花吗？\n", "utf-8")
    printed = rlnlg("chat", folder, "--self-play", tmp_path / "openings.txt", "--system", "seq2seq")
    assert [json.loads(line) for line in printed.out.splitlines()] == [
        {"turns": ["张王要茶吗？", DULL]},
        {"turns": ["李刘要花吗？", DULL]},
    ]


def test_an_unknown_system_is_refused(folder, rlnlg):
    assert "seq2seq, mmi_rerank" in rlnlg("chat", folder, "--system", "best", status=1).err
