import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnlg.errors import UserError
from rlnlg.text.documents import (
    PASSAGE_CHARACTERS,
    as_passages,
    read_passages,
    without_code_or_tables,
)
from rlnlg.text.offsets import cut_into_words, join_tokens

FIRST, SECOND = "Tea grows on hills.", "It is picked by hand."
RECORD = json.dumps({"title": "Tea", "text": f"{FIRST}\n\n{SECOND}"})
FILES = {
    "notes.md": f"# Tea\n{FIRST}\n\n\n{SECOND}\n",
    "notes.jsonl": RECORD,
    "wiki_00": f'<doc id="1" url="u" title="Tea">\nTea\n\n{FIRST}\n{SECOND}\n</doc>\n',
    "wiki_01": RECORD,
    "notes.csv": f"Title,Text\nTea,{FIRST}\nTea,{SECOND}\n",
    "page.html": f"<html><body><h1>Tea</h1><p>{FIRST}</p><p>{SECOND}</p></body></html>",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_passages(tmp_path, name):
    if name.endswith("html"):
        pytest.importorskip("markitdown")
    (tmp_path / name).write_text(FILES[name])
    passages = list(read_passages(tmp_path / name))
    assert [(x.title, x.text) for x in passages] == [("Tea", FIRST), ("Tea", SECOND)]
    assert all(x.source.startswith(str(tmp_path / name)) for x in passages)


def test_a_folder_gives_sources_with_lines_and_counts_other_files(tmp_path, caplog):
    (tmp_path / "a.txt").write_text("\nA line that\nis wrapped.\n\nAnother.")
    (tmp_path / "b.png").write_bytes(b"\x89PNG")
    assert [(x.source, x.text) for x in read_passages(tmp_path)] == [
        (f"{tmp_path / 'a.txt'}, line 2", "A line that\nis wrapped."),
        (f"{tmp_path / 'a.txt'}, line 5", "Another."),
    ]
    assert "Skipped 1 files" in caplog.text


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "markitdown", None)
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    with pytest.raises(UserError, match=r"rlnlg\[documents\]"):
        list(read_passages(tmp_path / "a.pdf"))


@pytest.mark.parametrize("separator", [". ", " ", "。"])
def test_a_long_paragraph_loses_nothing(separator):
    words = [f"w{number}" for number in range(5000)]
    text = separator.join(words)
    pieces = [passage.text for passage in as_passages(text)]
    assert all(piece in text and len(piece) <= PASSAGE_CHARACTERS for piece in pieces)
    assert set(words) <= set(cut_into_words(pieces).spellings)


@given(st.lists(st.text(), max_size=3))
def test_tokens_are_slices_that_cover_all_but_the_spaces(strings):
    texts = cut_into_words(strings)
    for index, string in enumerate(strings):
        words = texts.words(index)
        assert words == [texts.quote(index, place, place) for place in range(len(words))]
        assert "".join("".join(words).split()) == "".join(string.split())


def test_characters_map_to_the_tokens_that_they_overlap():
    texts = cut_into_words(["x", " Acme™ sold 1,200.5 kg to 北京"])
    assert texts.words(1) == ["Acme", "™", "sold", "1,200.5", "kg", "to", "北", "京"]
    assert texts.quote(1, *texts.covering(1, 2, 15)) == "Acme™ sold 1,200.5"
    assert texts.covering(1, 1, 5) == (0, 0)
    assert texts.covering(1, 27, 28) == (7, 7)


@pytest.mark.parametrize("text", ['Who wrote "Emma", Austen\'s best-seller?', "谁在1998年赢了？"])
def test_tokens_join_up_as_people_write(text):
    assert join_tokens(cut_into_words([text]).words(0)) == text


def test_code_and_tables_can_be_left_out(caplog):
    page = "One.\n\n```sh\nmake\n\nmake test\n\n```\n\n| a |\n| 1 |\n\n```x``` | two.\n\n~~~\nopen"
    kept = without_code_or_tables(as_passages([page, "Three."]))
    assert [passage.text for passage in kept] == ["One.", "```x``` | two.", "Three."]
    assert "Skipped 4 passages" in caplog.text


def test_a_comment_in_code_is_no_heading_and_an_underline_is_no_fence():
    page = "# Set-up\n````sh\n# First\n```\n````\nOne.\n\nNotes\n~~~~~\n\nTwo."
    assert [passage[1:] for passage in as_passages(page)] == [
        ("Set-up", "# First\n```", True),
        ("Set-up", "One.", False),
        ("Set-up", "Notes\n~~~~~", False),
        ("Set-up", "Two.", False),
    ]
