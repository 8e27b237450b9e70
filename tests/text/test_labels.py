import json

import pytest

from rlnlg.errors import UserError
from rlnlg.text.labels import Label, read_labels, read_questions, to_squad

CONTEXT = "  Ada met Bo in Rome, and then Bo left."
ROW = {"id": "q", "context": CONTEXT, "question": "Where?"}
LABEL = Label("q", "", CONTEXT, "Where?", ("Rome",), 16)
FILES = {
    "squad.json": json.dumps(to_squad([LABEL]), indent=1),
    "rows.json": json.dumps([ROW | {"answer": "Rome"}]),
    "rows.jsonl": json.dumps(ROW | {"answer": " Rome", "answer_start": 15}),
    "hub.jsonl": json.dumps(ROW | {"answers": {"text": ["Rome"], "answer_start": [16]}}),
    "rows.csv": f'id,question,answer,context\nq,Where?,Rome,"{CONTEXT}"\n',
    "sheet.csv": f'Labels\nID;Context;Question;Answer;Answer Start\nq;"{CONTEXT}";Where?;Rome;16\n',
}


def labels_of(tmp_path, *rows):
    path = tmp_path / "labels.json"
    path.write_text("\n".join(json.dumps(ROW | row) for row in rows))
    return read_labels(path)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_label_with_its_context_unstripped(tmp_path, name, caplog):
    (tmp_path / name).write_text(FILES[name])
    assert read_labels(tmp_path / name) == [LABEL]
    assert "offset" not in caplog.text


def test_a_wrong_offset_is_reported_and_repaired_only_on_a_unique_match(tmp_path, caplog):
    labels = labels_of(
        tmp_path,
        {"id": "once", "answer": "Rome", "answer_start": 0},
        {"id": "twice", "answer": "Bo", "answer_start": 0},
        {"id": "never", "answer": "Paris"},
        {"id": "right", "answer": "Bo", "answer_start": 31},
    )
    assert [label.start for label in labels] == [16, None, None, 31]
    repaired, unusable = caplog.messages
    assert repaired.endswith("1 questions: once")
    assert unusable.endswith("2 questions: twice, never")


def test_without_an_offset_the_occurrence_amid_the_question_is_taken(tmp_path):
    context = "Bob saw Bo. " + "Time passed. " * 20 + "The bridge was built by Bo."
    row = {"context": context, "question": "Who built the bridge?", "answer": "Bo"}
    assert labels_of(tmp_path, row)[0].start == len(context) - 3


def test_unanswered_questions_are_counted_and_can_still_be_asked(tmp_path, caplog):
    assert len(labels_of(tmp_path, {"answers": []}, {"answer": "Rome"})) == 1
    assert "Skipped 1 rows" in caplog.text
    assert len(read_questions(tmp_path / "labels.json")) == 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "x,y\n1,2\n", "header row"),
        ("a.csv", "question,answer\nWho?,Bo\n", "line 2: no 'context'"),
        ("a.csv", "question,answer,context,answer_start\nWho?,Bo,Bo,1.234\n", "whole number"),
        ("a.jsonl", '{"question": "Who?", "context": ["x"]}', "expected text"),
        ("a.json", "[1]", "expected a JSON object"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        read_labels(tmp_path / name)
