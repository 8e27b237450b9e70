import csv
import gzip
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rlnlg.errors import UserError
from rlnlg.text.files import MAX_LINE_LENGTH, read_json, read_lines
from rlnlg.text.pairs import read_pairs
from rlnlg.text.words import tidy

PAIRS = [
    ("The café, he said, is open.", "The café is open."),
    ('She say "no"; twice.', 'She says "no" twice.'),
    ("A <pad> is text.", "So is </s>."),
]


def table(separator=",", header=("source", "target"), rows=PAIRS, line_end="\n"):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerows([header, *rows] if header else rows)
    return text.getvalue()


def read(folder, files, **names):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    pairs = read_pairs([folder / name for name in files], **names)
    return [(pair.source, *pair.targets) for pair in pairs]


def column(index):
    return "".join(pair[index] + "\n" for pair in PAIRS)


SAME_PAIRS = {
    "csv": {"a.csv": table()},
    "no header": {"a.csv": table(header=None)},
    "semicolons": {"a.csv": table(";")},
    "semicolons, no header": {"a.csv": table(";", header=None)},
    "spreadsheet tsv": {"a.tsv": table("\t")},
    "plain tsv": {"a.tsv": "".join("\t".join(pair) + "\n" for pair in PAIRS)},
    "tabs in a txt": {"a.txt": table("\t", header=None)},
    "header case": {"A B.CSV": table(header=(" Source", "TARGET "))},
    "swapped columns": {"a.csv": table(header=("target", "source"), rows=[p[::-1] for p in PAIRS])},
    "title and blanks": {"a.csv": "My pairs,\n\n" + table().replace("\n", "\n,\n")},
    "line break in a cell": {"a.csv": table().replace("he said", "he\nsaid")},
    "crlf": {"a.csv": table(line_end="\r\n")},
    "bom": {"a.csv": table().encode("utf-8-sig")},
    "utf-16": {"a.csv": table().encode("utf-16")},
    "windows-1252": {"a.csv": table().encode("cp1252")},
    "gzip": {"a.csv.gz": gzip.compress(table().encode())},
    "json lines": {
        "a.jsonl": "\n\n".join(json.dumps({"Source": s, "target": t}) for s, t in PAIRS)
    },
    "parallel": {"a.source": column(0), "a.target.gz": gzip.compress(column(1).encode() + b"\n")},
    "line separator": {"a.src": column(0).replace("he said", "he\u2028said"), "a.tgt": column(1)},
}


@pytest.mark.parametrize("files", SAME_PAIRS.values(), ids=SAME_PAIRS)
def test_every_way_of_saving_gives_the_same_pairs(tmp_path, files):
    assert read(tmp_path, files) == PAIRS


def test_a_plain_tsv_keeps_the_quotes_that_open_its_sentences(tmp_path):
    rows = [('" Go , he said', '" Go , he says'), ("Now .", 'Now . "')]
    assert read(tmp_path, {"a.tsv": "\n".join(map("\t".join, rows))}) == rows


def test_lone_sentences_have_no_targets(tmp_path):
    assert read(tmp_path, {"a.txt": "One, two.\n\n  Three\n"}) == [("One, two.",), ("Three",)]


def test_several_references(tmp_path):
    assert read(tmp_path, {"a.src": "x", "a.ref0": "y", "a.ref1": "z"}) == [("x", "y", "z")]
    assert read(tmp_path, {"a.jsonl": '{"q": "x", "a": ["y", "z"]}'}, source="q", target="a") == [
        ("x", "y", "z")
    ]


def test_an_empty_side_is_skipped_and_counted_without_shifting(tmp_path, caplog):
    assert read(tmp_path, {"a.src": "a\n\nc", "a.tgt": "x\ny\nz"}) == [("a", "x"), ("c", "z")]
    assert "Skipped 1 examples" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.src": "a\nb", "a.tgt": "x"}, "2 lines but .* has 1"),
        ({"a.de": "a", "a.en": "x"}, "suffixes de, en.*data.source"),
        ({"a.csv": "source,target\na,b\nc, d,e\n"}, "line 3: 3 cells"),
        ({"a.csv": 'source,target\na,b\n"c,d\ne,f\n'}, "line 3: a quoted cell"),
        ({"a.csv": "id,de,en\n1,a,b\n"}, "none is called 'source'"),
        ({"a.jsonl": '{"source": "a"}\n{"source": \n'}, "line 2: not valid JSON"),
        ({"a.jsonl": '{"de": "a"}'}, "line 1: no 'source' among de"),
        ({"a.txt.gz": b"not gzip"}, "a.txt.gz: Not a gzipped file"),
        ({"a.txt": ("今天天气很好，我们去公园散步吧。\n" * 5).encode("gb18030")}, "--encoding"),
        (
            {"a.txt": ("We walk to the park.\n" * 9 + "今天天气很好").encode("gb18030")},
            "--encoding",
        ),
    ],
)
def test_bad_files_name_their_cause(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, files)


def test_a_named_encoding_is_used(tmp_path):
    files = {"a.txt": "こんにちは".encode("shift_jis")}
    assert read(tmp_path, files, encoding="shift_jis") == [("こんにちは",)]


def test_limits(tmp_path):
    (tmp_path / "long").write_text("a\n" + "x" * (MAX_LINE_LENGTH + 1))
    with pytest.raises(UserError, match="line 2: over"):
        read_lines(tmp_path / "long")
    (tmp_path / "deep").write_text("[" * 200_000)
    with pytest.raises(UserError, match="nested too deeply"):
        read_json(tmp_path / "deep")


CELLS = st.text('ab ,;"\n\té你', min_size=1, max_size=12).filter(str.strip)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;"))
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path, rows, separator):
    expected = [tuple(map(tidy, row)) for row in rows]
    assert read(tmp_path, {"a.csv": table(separator, rows=rows)}) == expected


def test_real_parallel_files(real_data):
    pairs = read_pairs(sorted((real_data / "multi30k").glob("val*")), source="de", target="en")
    assert len(pairs) == 1014
    jfleg = read_pairs(sorted((real_data / "jfleg").glob("test*")))
    assert len(jfleg) == 747
    assert {len(pair.targets) for pair in jfleg} == {4}
