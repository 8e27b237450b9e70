import json

import pytest

from rlnlg import methods
from rlnlg.methods.qa import data
from rlnlg.methods.qa.demo import demo_passages
from rlnlg.methods.qa.evaluate import mean_scores
from rlnlg.text.labels import read_labels, to_squad

BIRTH = "Quinros Belmar was born in Tamulven in 1791."
QUESTION = "When was Quinros Belmar born?"
LIVES = [passage.text for passage in demo_passages()[:30]]


@pytest.fixture
def documents(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "lives.txt").write_text("\n\n".join(LIVES + LIVES))
    (tmp_path / "docs" / "more.md").write_text(f"# More\n\n{BIRTH}\n")
    return tmp_path / "docs"


def test_questions_are_distinct_and_their_answers_are_slices(rlnlg, qa_run, documents, tmp_path):
    pairs = [*map(json.loads, rlnlg("questions", qa_run.folder, documents).out.splitlines())]
    assert len({pair["question"] for pair in pairs}) == len(pairs) > 15
    for pair in pairs:
        assert pair["context"] in [*LIVES, BIRTH]
        assert pair["context"].startswith(pair["answer"], pair["answer_start"])
        assert pair["question"].endswith("?")
        assert 0 < pair["confidence"] <= 1

    squad = rlnlg("questions", qa_run.folder, documents, "--squad", "--min-confidence=0.6").out
    (tmp_path / "made.json").write_text(squad)
    labels = read_labels(tmp_path / "made.json")
    assert {x.id for x in labels} == {pair["id"] for pair in pairs if pair["confidence"] >= 0.6}
    assert methods.load(qa_run.folder).predict(labels) == [x.answers[0] for x in labels]


def test_answer_gives_its_source_or_says_that_it_found_nothing(rlnlg, qa_run, documents):
    asked = "--question", QUESTION, "--question", "Who was the goalkeeper of Brazil?"
    answer, source, nothing = rlnlg("answer", qa_run.folder, documents, *asked).out.splitlines()
    assert (answer, nothing) == ("1791", "No answer found.")
    assert source.endswith("more.md, line 3")
    found, none = map(
        json.loads, rlnlg("answer", qa_run.folder, documents, *asked, "--json").out.splitlines()
    )
    assert (found["context"], found["answer_start"], none["answer"]) == (BIRTH, 39, None)


def test_an_answer_is_found_at_the_end_of_a_very_long_paragraph(qa_run):
    found = methods.load(qa_run.folder).answer(QUESTION, "It rained all day. " * 900 + BIRTH)
    assert found.answer == "1791"


def test_a_squad_file_gives_the_runs_scores_in_batches_or_singly(rlnlg, qa_run, tmp_path):
    labels = data.load(qa_run.config).test.labels
    (tmp_path / "test.json").write_text(json.dumps(to_squad(labels)))
    answers = json.loads(rlnlg("answer", qa_run.folder, tmp_path / "test.json").out)
    f1 = mean_scores([answers[label.id] for label in labels], labels)["f1"]
    assert f1 == qa_run.results()["gdan"]["f1"]
    assert methods.evaluate(qa_run.folder, tmp_path / "test.json")["gdan"]["f1"] == pytest.approx(
        f1
    )
    system = methods.load(qa_run.folder)
    assert [system.predict([x])[0] for x in labels[::9]] == [answers[x.id] for x in labels[::9]]
    assert system.predict([labels[0]._replace(context=" ")]) == [""]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lives.txt"], "Give --question"),
        (["lives.txt", "--question", " "], "is empty"),
        (["empty.txt", "--question", "Who?"], "hold no text"),
        (["lives.txt", "--question", "Who?", "--system", "gen"], "must be one of gdan"),
    ],
)
def test_mistakes_in_answer(rlnlg, qa_run, documents, arguments, message):
    (documents / "empty.txt").write_text("\n")
    file, *flags = arguments
    assert message in rlnlg("answer", qa_run.folder, documents / file, *flags, status=1).err


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--reward=a.py:b", "qa does not take --reward"),
        ("--config.systems=gdan,gan", "not 'gan'"),
        ("--config.label_rate=10", "label_rate must be"),
        ("--config.reader.stride=999", "would be skipped"),
    ],
)
def test_mistakes_in_train(rlnlg, tmp_path, flag, message):
    assert message in rlnlg("train", "qa", "--workdir", tmp_path, flag, status=1).err
