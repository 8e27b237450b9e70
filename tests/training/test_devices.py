import json
import signal

import jax
import pytest

from rlnlg import methods
from rlnlg.errors import UserError
from rlnlg.training import hosts
from rlnlg.training.run import Run
from scripts.compare_devices import finish, hosts_stay_on_loopback, largest_differences, start


def test_every_device_count_gives_the_same_losses_and_resumes_another(tmp_path):
    [printed] = finish(start(["-m", "tests.training.device_counts", tmp_path], 1, 4))
    found = json.loads(printed.splitlines()[-1])
    assert found["rows on a device"] == [2, 4, 8]
    alone = found["losses"].pop("1")
    assert len(set(alone)) == 5
    assert found["losses"] == dict.fromkeys(["2", "4", "4, then 2"], pytest.approx(alone, rel=1e-4))


def test_an_absent_accelerator_is_an_error(tmp_path):
    if jax.default_backend() != "cpu":
        pytest.skip("This machine has an accelerator")
    command = ["-m", "tests.toy", "train", "line", "--device=gpu", f"--workdir={tmp_path}"]
    [printed] = finish(start(command, 1, 1), status=1)
    assert "JAX finds no gpu" in printed and "jax[cuda13]" in printed
    assert not list(tmp_path.iterdir())


def test_two_hosts_stop_together_resume_and_log_once(config, tmp_path, monkeypatch):
    if not hosts_stay_on_loopback():
        pytest.skip("This machine's name is not a loopback address")
    config.fit.steps = 100
    methods.train(config, tmp_path / "alone")
    command = ["-m", "tests.toy", "train", "line", "--config.fit.steps=100"]
    command.append(f"--workdir={tmp_path / 'two'}")

    monkeypatch.setenv("TOY_STOPS_AT", "1 fit 4")  # Only the second host gets the signal.
    finish(start(command, 2, 1), status=128 + signal.SIGTERM)
    assert all("fit: resuming at step 6" in printed for printed in finish(start(command, 2, 1)))
    differences = largest_differences(Run(tmp_path / "alone"), Run(tmp_path / "two"))
    assert max(differences.values()) < 1e-4


def test_a_host_must_know_its_place(monkeypatch):
    monkeypatch.setenv("RLNLG_COORDINATOR", "127.0.0.1:1")
    monkeypatch.setenv("RLNLG_HOSTS", "2")
    monkeypatch.setenv("RLNLG_HOST", "2")
    with pytest.raises(UserError, match="from 0 to one less"):
        hosts.join()
