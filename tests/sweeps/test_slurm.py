"""Those that submit jobs run only under scripts/one_node_slurm.sh."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rlnlg import methods, sweeps
from rlnlg.errors import UserError
from scripts.random_kills import contents

TARGETS = sweeps.grid({"tune.target": [0.0, 1.0]})


@pytest.fixture
def slurm(tmp_path):
    if not os.environ.get("RLNLG_TEST_SLURM"):
        pytest.skip("needs scripts/one_node_slurm.sh")
    program = "import tests.toy\nheld = tests.toy.registered()\nheld.__enter__()"
    (tmp_path / "sitecustomize.py").write_text(program)
    setup = [f"export PYTHONPATH='{tmp_path}:{Path(__file__).parents[2]}'"]
    return sweeps.Slurm(partition="trial", cpus=1, memory_gb=0.9, minutes=30, setup=setup)


def slurm_says(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def training_job(folder, key, sweep):
    """Waits until a point is in the middle of its own stage, and gives its job."""
    log = folder / "runs" / key / "metrics.jsonl"
    while not (log.exists() and '"tune"' in log.read_text()):
        assert not sweep.done(), sweep.result()
        time.sleep(0.05)
    return json.loads((folder / "slurm/jobs.json").read_text())[key]


def test_shared_stages_go_first_and_a_preempted_job_resumes(config, slurm, tmp_path):
    config.tune.pause, folder = 0.3, tmp_path / "my sweep"
    with ThreadPoolExecutor() as pool:
        sweep = pool.submit(sweeps.run, config, TARGETS, folder, slurm=slurm)
        job = training_job(folder, "tune.target=1.0_seed=0", sweep)
        asked = slurm_says("scontrol", "show", "job", job)
        slurm_says("scancel", "--signal=USR2", job)
        summary = sweep.result()
    assert not summary.failures
    assert "TimeLimit=00:30:00" in asked and "MinMemoryNode=922M" in asked
    logs = {path.name: path.read_text() for path in folder.glob("slurm/*_log.out")}
    assert "tune: resuming at step" in logs[f"{job}_0_log.out"]
    assert "".join(logs.values()).count("fit: done") == 1
    methods.train(config, tmp_path / "alone")
    assert contents(summary.runs["tune.target=1.0"][0].folder) == contents(tmp_path / "alone")


def test_a_second_command_finds_the_jobs_and_notices_one_that_dies(
    config, slurm, tmp_path, monkeypatch
):
    config.tune.pause, folder = 0.3, tmp_path / "sweep"
    with monkeypatch.context() as stopped:
        stopped.setattr("rlnlg.sweeps.slurm._watch", lambda *arguments: None)
        sweeps.run(config, TARGETS, folder, slurm=slurm)
    with ThreadPoolExecutor() as pool:
        sweep = pool.submit(sweeps.run, config, TARGETS, folder, slurm=slurm)
        job = training_job(folder, "tune.target=0.0_seed=0", sweep)
        slurm_says("scancel", "--signal=KILL", f"{job}.0")  # Its step, as if out of memory.
        [reason] = sweep.result().failures.values()
    assert f"Job {job} ended without results" in reason
    assert len(list(folder.glob("slurm/*_submission.sh"))) == 4
    assert not sweeps.run(config, TARGETS, folder, slurm=slurm).failures
    assert len(list(folder.glob("slurm/*_submission.sh"))) == 5


def test_a_failed_shared_stage_takes_its_points_out_of_the_queue(config, slurm, tmp_path):
    config.fit.learning_rate = float("inf")
    failures = sweeps.run(config, TARGETS, tmp_path / "sweep", slurm=slurm).failures
    assert ["fit diverged" in reason for reason in failures.values()] == [True, True]


@pytest.mark.parametrize("wish", [{"partition": "none"}, {"gpus": 1}])
def test_a_refusal_is_passed_on(config, slurm, tmp_path, wish):
    with pytest.raises(UserError, match=r"Slurm refused a job.*[iI]nvalid"):
        sweeps.run(config, TARGETS, tmp_path / "sweep", slurm=sweeps.Slurm(**wish))


def test_what_is_missing_is_named(config, tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="srun is not on the PATH"):
        sweeps.run(config, TARGETS, tmp_path, slurm=sweeps.Slurm())
    monkeypatch.setitem(sys.modules, "submitit", None)
    with pytest.raises(UserError, match=r"pip install 'rlnlg\[slurm\]'"):
        sweeps.run(config, TARGETS, tmp_path, slurm=sweeps.Slurm())
