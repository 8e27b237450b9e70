"""Run folders that the first release wrote. They are never made anew."""

import shutil
from pathlib import Path

import pytest

from rlnlg import methods
from rlnlg.training.run import Run

FORMAT_1 = Path(__file__).parent / "released" / "format_1"
TEXT = "Quinros Belmar was born in Tamulven in 1791."
COMMANDS = {
    "editor": ["edit", "{run}", "{text}", "--trace"],
    "dialogue": ["chat", "{run}", "--self-play", "{text}"],
    "wayfinding": ["route", "demo", "--from=cafe", "--to=lab", "--run={run}", "--json"],
    "qa": ["answer", "{run}", "{text}", "--question=Who was born?", "--min-confidence=0"],
    "seq2seq": ["generate", "{run}", "{text}"],
}


@pytest.mark.parametrize("method", COMMANDS)
def test_a_run_opens_whole_and_writes_what_it_did(rlnlg, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = Run(shutil.copytree(FORMAT_1 / method, "run"))
    assert all(run.holds(stage.name) for stage in methods.stages(run.config))
    assert run.log("metrics") and run.log("samples")
    assert list(run.results())[-1] in rlnlg("report", "run").out

    Path("text.txt").write_text(TEXT)
    printed = rlnlg(*(part.format(run="run", text="text.txt") for part in COMMANDS[method])).out
    assert printed == (FORMAT_1 / f"{method}.txt").read_text("utf-8")
