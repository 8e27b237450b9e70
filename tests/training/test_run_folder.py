import errno
import json
import os
import shutil
import signal

import pytest

from rlnlg import methods
from rlnlg.training import folders
from rlnlg.training.run import Run, fingerprint
from scripts.random_kills import contents, kill_and_compare


@pytest.fixture
def train(config, rlnlg, tmp_path):
    def run(*flags, folder="run", status=0):
        return rlnlg("train", "line", "--workdir", tmp_path / folder, *flags, status=status).err

    return run


@pytest.fixture
def unbroken(train, tmp_path):
    train(folder="unbroken")
    return contents(tmp_path / "unbroken")


def at_save(monkeypatch, number, action):
    """Every step is saved, and `action` happens in the middle of one save."""
    monkeypatch.setenv("RLNLG_CHECKPOINT_SECONDS", "0")
    saves = iter(range(1000))
    monkeypatch.setattr(os, "fsync", lambda file: action() if next(saves) == number else None)


def test_random_kills_change_nothing(tmp_path):
    counts = kill_and_compare(["train", "line"], 6, tmp_path, "tests.toy")
    assert counts["while saving"] == counts["at other times"] == 3


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_gives_its_status(train, unbroken, tmp_path, monkeypatch, number, status):
    at_save(monkeypatch, 8, lambda: signal.raise_signal(number))
    assert "The same command resumes" in train(status=status)
    assert "fit: resuming at step 6 of 12" in train()
    assert contents(tmp_path / "run") == unbroken


@pytest.mark.parametrize("save", [0, 3, 8, 16, 30])
def test_a_full_disk_is_named_and_loses_nothing(train, unbroken, tmp_path, monkeypatch, save):
    def fill():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    at_save(monkeypatch, save, fill)
    assert "No space left on device. What was saved before is intact" in train(status=1)
    assert not list(tmp_path.rglob("*.partial"))
    train()
    assert contents(tmp_path / "run") == unbroken


def test_a_damaged_output_is_named_and_trained_again(train, unbroken, trained, tmp_path):
    Run(tmp_path / "unbroken").outcome_path("tune").write_bytes(b"\0" * 100)
    trained.clear()
    assert "is damaged" in train(folder="unbroken")
    assert trained == ["tune"]
    assert contents(tmp_path / "unbroken") == unbroken


def test_a_finished_run_trains_nothing_even_when_it_and_its_data_have_moved(
    train, trained, tmp_path
):
    (tmp_path / "slope").write_text("3")
    train("--data", tmp_path / "slope")
    trained.clear()
    shutil.move(tmp_path / "run", tmp_path / "moved [1]")
    train("--data", shutil.move(tmp_path / "slope", tmp_path / "renamed"), folder="moved [1]")
    assert not trained


def test_another_config_or_other_data_is_refused(train, tmp_path):
    (data := tmp_path / "slope").write_text("3")
    train("--data", data)
    before = contents(tmp_path / "run")
    assert "seed was 0 and is now 1" in train("--data", data, "--seed", 1, status=1)
    data.write_text("4")
    assert "--data holds something else" in train("--data", data, status=1)
    assert contents(tmp_path / "run") == before


def test_a_second_process_is_refused(train, tmp_path):
    with folders.locked(tmp_path / "run"):
        assert "Another process is training" in train(status=1)
    train()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "", "holds other files, such as notes.txt"),
        ("config.json", '{"model_type": "t5"}', "is not a run folder"),
        ("config.json", '{"format": "pt"}', "is not a run folder"),
        ("config.json", "[]", "is not a run folder"),
        ("config.json", '{"format": 2}', "has format 2, and this rlnlg reads up to 1"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(train, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    assert message in train(folder=".", status=1)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_report_does_not_change_a_run_that_others_start_from(config, rlnlg, tmp_path):
    methods.train(config, tmp_path)
    before = fingerprint(str(tmp_path))
    rlnlg("report", tmp_path)
    assert fingerprint(str(tmp_path)) == before
    Run(tmp_path).outcome_path("tune").write_bytes(b"other weights")
    assert fingerprint(str(tmp_path)) != before


def test_a_stage_sees_only_what_it_declares(config):
    _, fit, _ = methods.stages(config)
    visible = json.loads(fit.visible(config).to_json())
    assert visible.keys() == {"method", "seed", "data", "inputs", "fit"}
    assert visible["inputs"].keys() == {"data"}
