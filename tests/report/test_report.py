import base64
import csv
import struct
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from rlnlg import methods, sweeps
from rlnlg.report import curves, samples
from rlnlg.training.run import Run

MARKUP = '<script>alert("&")</script> $x^$ {{ 7 }}'


class Page(HTMLParser):
    """The elements of a page, and the text that lies directly in each kind."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], {}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_endtag(self, tag):
        self.elements.append((f"after {tag}", {}))

    def handle_data(self, data):
        if self.elements and data.strip():
            self.texts.setdefault(self.elements[-1][0], []).append(data.strip())


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def run(config, tmp_path):
    methods.train(config, tmp_path)
    return Run(tmp_path)


def test_a_sweep_shows_intervals_settings_curves_and_failures(config, rlnlg, tmp_path):
    variants = {
        "near": {"tune.target": 0.5},
        "far": {},
        "broken": {"tune.learning_rate": float("inf")},
    }
    summary = sweeps.run(config, sweeps.named(variants) * sweeps.seeds(2), tmp_path)
    error = summary.estimates["far"]["tuned"]["error"]
    printed = rlnlg("report", tmp_path)
    assert "tuned (paper)" in printed.out
    assert "broken, seed=1 has no results. tune diverged" in printed.err

    page = Page(tmp_path / "report.html")
    means = [float(text.split(" ± ")[0]) for text in page.texts["td"] if " ± " in text]
    assert len(means) == 3  # `fitted` is the same for both, and is shown once.
    assert means[2] == pytest.approx(error.mean, abs=0.005)
    assert "0.25" in page.texts["td"]
    assert page.texts["code"][1:3] == ["tune.learning_rate", "tune.target"]
    assert page.texts["figcaption"][:3] == ["reward/fit", "validation/score", "loss"]
    assert any("tune diverged" in text for text in page.texts["li"])

    result = rows(tmp_path / "results.csv")[3]
    assert (result["variant"], result["system"], result["seeds"]) == ("far", "tuned", "2")
    assert (float(result["mean"]), float(result["margin"])) == (error.mean, error.margin)
    assert float(rows(tmp_path / "seeds.csv")[-1]["error"]) == error.values[1]


def test_each_kind_of_sample_is_drawn_and_its_text_stays_text(run, rlnlg):
    svg = "<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    records = [
        {"kind": "edit", "source": MARKUP, "draft": "a red cat", "output": "a big cat"},
        {"kind": "dialogue", "turns": ["Hello.", MARKUP], "scores": {MARKUP: 0.5}},
        {"kind": "question", "context": f"{MARKUP}é Oslo.", "question": MARKUP}
        | {"answer": "Oslo", "answer_start": len(MARKUP) + 2},
        {"kind": "route", "title": MARKUP, "svg": svg, "steps": ["Turn left."]},
        {"kind": "output", "source": "=1+1", "output": " @SUM(A1);=2", "reference": 'a,"b"\n日本'},
    ]
    run.append("samples", [{"stage": "test", "system": MARKUP, **record} for record in records])
    rlnlg("report", run.folder)

    page = Page(run.folder / "report.html")
    assert (page.texts["del"], page.texts["ins"]) == (["red"], ["big"])
    assert page.texts["mark"][0] == "Oslo"
    assert page.texts["li"] == ["Hello.", MARKUP, "Turn left."]
    assert MARKUP in page.texts["summary"] and MARKUP in page.texts["strong"]
    assert not {"script", "link", "svg"} & {tag for tag, _ in page.elements}
    sources = [attributes["src"] for _, attributes in page.elements if "src" in attributes]
    assert all(source.startswith("data:image/svg+xml;base64,") for source in sources)
    assert base64.b64decode(sources[-1].partition(",")[2]).decode() == svg

    last = rows(run.folder / "samples.csv")[-1]
    assert (last["source"], last["output"]) == ("'=1+1", "' @SUM(A1);=2")
    assert last["reference"] == 'a,"b"\n日本'


def test_a_run_in_mid_training_shows_its_last_validation(run, rlnlg):
    (run.folder / "results.json").unlink()
    lines = (run.folder / "samples.jsonl").read_text().splitlines(keepends=True)
    (run.folder / "samples.jsonl").write_text("".join(lines[:2]) + '{"stage": "fi')
    assert "has not finished" in rlnlg("report", run.folder).err
    assert "fit, step 8" in Page(run.folder / "report.html").texts["summary"]


def test_a_folder_of_something_else_is_refused(rlnlg, tmp_path):
    assert "neither a run nor a sweep" in rlnlg("report", tmp_path, status=1).err
    assert not list(tmp_path.iterdir())


def test_a_curve_that_all_variants_share_is_drawn_once():
    styles = curves.line_styles(["a", "b"])
    same, other = {1: [0.0, 1.0], 2: [1.0]}, {1: [5.0]}
    assert styles["a"].colour not in curves.plot({"a": same, "b": same}, styles)
    assert styles["b"].colour in curves.plot({"a": same, "b": other}, styles)


def test_unspaced_text_is_compared_by_characters():
    assert list(samples.word_diff("我喜欢猫", "我喜欢狗")) == [
        ("kept", " 我喜欢"),
        ("deleted", "猫"),
        ("inserted", "狗"),
    ]


def test_a_long_context_is_cut_around_its_answer():
    record = {"context": "a" * 999 + "X" + "b" * 999, "answer": "X", "answer_start": 999}
    assert samples.around_answer(record) == ("…" + "a" * 300, "X", "b" * 300 + "…")


def scalars(run):
    """Reads TensorBoard's records: a length and its checksum, an event and its checksum."""
    from tensorboardX.proto.event_pb2 import Event

    [path] = (run.folder / "tensorboard").iterdir()
    data, found = path.read_bytes(), []
    while data:
        [length] = struct.unpack_from("<Q", data)
        event, data = Event.FromString(data[12 : 12 + length]), data[16 + length :]
        found += [(value.tag, event.step, value.simple_value) for value in event.summary.value]
    return found


def test_tensorboard_gets_the_same_events_live_and_afterwards(config, rlnlg, monkeypatch, tmp_path):
    pytest.importorskip("tensorboardX")
    monkeypatch.setenv("RLNLG_TENSORBOARD", "1")
    methods.train(config, tmp_path)
    run = Run(tmp_path)
    live = scalars(run)
    assert ("fit/loss", 1, pytest.approx(run.log("metrics")[0]["loss"])) in live
    rlnlg("report", tmp_path, "--tensorboard")
    assert scalars(run) == live


def test_a_missing_extra_names_its_install_command(run, rlnlg, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    assert "rlnlg[tensorboard]" in rlnlg("report", run.folder, "--tensorboard", status=1).err


def test_reporting_needs_no_jax():
    program = "import sys, rlnlg.cli.sweep, rlnlg.report.page; sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
