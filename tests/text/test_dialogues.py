import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnlg.errors import UserError
from rlnlg.text.dialogues import LogFormat, read_dialogues

DIALOGUES = [("Hi. Are you there?", "Yes, at the café."), ("Lunch?", "When?", "Now.")]
MESSAGES = [
    ("Ana", "Hi."),
    ("Ana", "Are you there?"),
    ("Bo", "Yes, at the café."),
    ("Bo", "Lunch?"),
    ("Ana", "When?"),
    ("Bo", "Now."),
]
CLOCK = ["09:00", "09:00", "09:10", "12:00", "12:01", "12:02"]


@pytest.fixture
def read(tmp_path):
    def read(name, content, **log):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dialogues([path], LogFormat(**log))

    return read


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def timed_log(times, order=1):
    rows = [(time, *message) for time, message in zip(times, MESSAGES, strict=True)]
    return table([("time", "speaker", "text"), *rows[::order]])


def test_marked_lines(read):
    lines = "\r\n\r\n".join(" __eou__ ".join(turns) + " __eou__" for turns in DIALOGUES)
    assert read("a.txt", lines) == DIALOGUES
    assert read("a.txt.gz", gzip.compress(lines.encode("utf-16"))) == DIALOGUES


def test_json_turns(read):
    records = [{"turns": turns} for turns in DIALOGUES]
    assert read("a.jsonl", "\n".join(map(json.dumps, records))) == DIALOGUES
    assert read("a.json", json.dumps(records)) == DIALOGUES


def test_chat_messages_lose_the_system_prompt_and_join_by_role(read):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi."},
        {
            "role": "user",
            "content": [{"type": "text", "text": "Are you there?"}, {"type": "image"}],
        },
        {"role": "assistant", "content": None},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": "Yes, at the café."},
    ]
    assert read("a.jsonl", json.dumps({"messages": messages})) == DIALOGUES[:1]


def test_interleaved_dialogue_ids_under_a_title(read):
    rows = [(id, *message) for id, message in zip("777888", MESSAGES, strict=True)]
    mixed = [rows[index] for index in (0, 3, 1, 4, 2, 5)]
    text = table([["Export"], [], ["Conversation ID", "Sender", "Message"], *mixed], ";")
    assert read("a.csv", text) == DIALOGUES


def test_a_speaker_typed_two_ways_is_one_and_control_codes_go(read):
    log = "chat,user,text\n1,José,\x1b[32ma\x1b[0m\n1,JOSE\u0301.,b\n1,Bo,c\n"
    assert read("a.csv", log) == [("a b", "c")]


def test_without_speakers_each_message_is_a_turn(read):
    assert read("a.csv", "dialogue_id,text\n1,a\n1,b\n1,c\n") == [("a", "b", "c")]


@pytest.mark.parametrize(
    "times",
    [
        [f"2024-01-02 {clock}" for clock in CLOCK],
        [f"2024-01-02T{clock}:00+01:00" for clock in CLOCK],
        [f"01/02/2024 {clock}" for clock in CLOCK],  # Either day gives the same dialogues.
        [f"31.01.2024 {clock}" for clock in CLOCK],
        ["8:00 PM", "8:00 PM", "8:10 PM", "11:59 PM", "12:01 AM", "12:02 AM"],
        [1_700_000_000 + 60 * minute for minute in (0, 0, 10, 180, 181, 182)],
        [1_700_000_000_000 + 60_000 * minute for minute in (0, 0, 10, 180, 181, 182)],
        [45_000 + minute / 1440 for minute in (0, 0, 10, 180, 181, 182)],
    ],
)
def test_a_long_gap_ends_a_dialogue(read, times):
    assert read("a.csv", timed_log(times)) == DIALOGUES


def test_a_log_may_have_the_newest_first(read):
    assert read("a.csv", timed_log([f"2024-01-02 {c}" for c in CLOCK], order=-1)) == DIALOGUES


def test_the_gap_is_a_setting(read):
    assert len(read("a.csv", timed_log(CLOCK), gap_minutes=200)) == 1


def test_dates_that_matter_and_could_be_either_are_refused(read):
    times = [f"01/02/2024 {clock}" for clock in [*CLOCK[:3], "23:59"]]
    log = timed_log([*times, "02/02/2024 00:01", "02/02/2024 00:02"])
    with pytest.raises(UserError, match=r"line 2: .*date_order"):
        read("a.csv", log)
    assert read("a.csv", log, date_order="dmy") == DIALOGUES


def test_columns_can_be_named(read):
    assert read("a.csv", "Fall,Satz\n1,a\n1,b\n", text="satz", dialogue="Fall") == [("a", "b")]


def test_what_is_skipped_is_counted(read, monkeypatch):
    skipped = []
    monkeypatch.setattr(
        "rlnlg.text.dialogues.report_skipped", lambda count, *_: skipped.append(count)
    )
    assert read("a.csv", "dialogue_id,text\n1,a\n1,\n1, \n1,b\n2,alone\n") == [("a", "b")]
    assert skipped == [2, 1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Hello\nHi\n", "no line has __eou__"),
        ("a.jsonl", '{"turns": ["a", "b"]}\n{"text": "a"}', "line 2: expected a list"),
        ("a.jsonl", '{"turns": [["a"], {"said": "b"}]}', "line 1: a turn must be text"),
        ("a.csv", "dialogue_id,words\n1,a\n", "no column is called 'text'"),
        ("a.csv", "speaker,text\nAna,a\n", "both speaker and time"),
        ("a.csv", "dialogue_id,text\n1,a\n,b\n", "line 3: dialogue_id is empty"),
        ("a.csv", "time,speaker,text\n9:00,Ana,a\nsoon,Bo,b\n", "line 3: 'soon' is not a time"),
    ],
)
def test_faults_name_their_cause(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(name, content)


_TURNS = st.lists(st.text('aé你,;"', min_size=1), min_size=1, max_size=3).map(" ".join)


@given(st.lists(st.lists(_TURNS, min_size=2, max_size=4).map(tuple), min_size=1, max_size=4))
def test_every_format_gives_the_same_dialogues(tmp_path_factory, dialogues):
    rows = [(id, turn) for id, turns in enumerate(dialogues) for turn in turns]
    contents = {
        "a.txt": "\n".join(" __eou__ ".join(turns) for turns in dialogues),
        "a.jsonl": "\n".join(json.dumps({"turns": turns}) for turns in dialogues),
        "a.csv": table([("dialogue_id", "text"), *rows]),
    }
    for name, content in contents.items():
        path = tmp_path_factory.mktemp("formats") / name
        path.write_text(content, "utf-8")
        assert read_dialogues([path], encoding="utf-8") == dialogues
