import json
import re
import shutil

import pytest

from rlnlg import methods
from rlnlg.methods.editor.demo import demo_pairs
from rlnlg.training.run import Run
from tests.compilations import compiled_at_most

SMALL_DEMO = {
    "data.held_out": 100,
    "drafts.beam": 1,
    "lexicon.frequent": 32,
    "drafter.max_steps": 2,
    "model.embedding_size": 8,
    "model.hidden_size": 8,
    "network.embedding_size": 24,
    "network.hidden_size": 24,
    "warm_start.max_steps": 350,
    "warm_start.batch_size": 32,
    "warm_start.validations": 1,
    "warm_start.optimizer.learning_rate": 2e-2,
    "dqn.max_steps": 10,
    "dqn.validations": 1,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editor") / "run"
    config = methods.get_config("editor", "demo")
    config.update_from_flattened_dict(SMALL_DEMO)
    with compiled_at_most(likelihood_step=1, imitation_step=1, dqn_step=1):
        methods.train(config, folder)
    return shutil.move(folder, folder.with_name("moved run"))


@pytest.fixture
def edit(rlnlg, run, tmp_path):
    def lines(text, *flags):
        (tmp_path / "input.txt").write_text(text, encoding="utf-8")
        return rlnlg("edit", run, tmp_path / "input.txt", *flags).out.splitlines()

    return lines


def test_the_editor_learns_to_repair(rlnlg, run):
    results = json.loads(rlnlg("evaluate", run, "--json").out)
    bleu = {system: metrics["sentence_bleu"] for system, metrics in results.items()}
    assert bleu["random_edits"] < bleu["source"] < bleu["editor"] - 0.1
    assert bleu["editor"] < bleu["oracle"]
    assert results == Run(run).results()


def test_a_line_in_gives_a_line_out(edit):
    lines = edit(
        "She is walking to to the station now.\n\n  \nWe talked about the future yesterday."
    )
    assert lines == [
        "She is walking to the station now.",
        "",
        "",
        "We talked about the future yesterday.",
    ]


def test_rare_words_and_long_lines_are_kept(edit):
    names = [f"Zq{letter}" for letter in "abcdefghijkl"]
    (line,) = edit(" ".join(f"{name} is playing in the garden now." for name in names))
    assert re.findall(r"Zq\w", line) == names


def test_the_trace_shows_each_edit_and_its_value(edit):
    start, step, output = edit("She is walking to to the station now.", "--trace")
    assert start.endswith("to to the station now.")
    assert "Q=+0." in step
    assert 'delete "to"' in step
    assert output == "output: She is walking to the station now."


def test_the_draft_is_another_text(edit):
    assert edit("He waits for the bus.", "--draft") != edit("He waits for the bus.")


def test_other_data_is_scored_without_the_editor_seeing_its_targets(rlnlg, run, tmp_path):
    sources = [pair.source for pair in demo_pairs()[:20]]
    outputs = methods.load(run)(sources)
    (tmp_path / "own.tsv").write_text(
        "\n".join(map("{}\t{}".format, sources, outputs, strict=True))
    )
    results = json.loads(rlnlg("evaluate", run, "--data", tmp_path / "own.tsv", "--json").out)
    assert results["editor"]["sentence_bleu"] == pytest.approx(1)
    assert results["source"]["sentence_bleu"] < 0.9


def test_the_papers_editor_trains_on_lone_sentences(tmp_path):
    (tmp_path / "sentences.txt").write_text("\n".join(p.targets[0] for p in demo_pairs()[:80]))
    config = methods.get_config("editor", "paper")
    config.inputs.data = str(tmp_path / "sentences.txt")
    config.data.max_length = 12
    config.model.update(embedding_size=16, hidden_size=16)
    config.drafter.update(epochs=100.0, validations=1)
    config.dqn.update(max_steps=3, actors=4, batch_size=4, validations=1)
    bleu = {
        name: row["sentence_bleu"] for name, row in methods.train(config, tmp_path / "run").items()
    }
    assert list(bleu) == ["source", "draft", "random_edits", "editor", "oracle"]
    assert 0.05 < bleu["draft"] < bleu["oracle"] <= bleu["source"] == pytest.approx(1)
