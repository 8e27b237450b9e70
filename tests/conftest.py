import os
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Before JAX loads, as the command line does.

import pytest
from hypothesis import settings

from rlnlg.cli import main
from rlnlg.training import devices

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_sessionstart():
    devices.prepare()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share trained runs and compiled steps, so they go to one worker."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public corpora that RLNLG_DATA names."""
    if not os.environ.get("RLNLG_DATA"):
        pytest.skip("RLNLG_DATA is not set")
    return Path(os.environ["RLNLG_DATA"])


@pytest.fixture
def rlnlg(capsys):
    """Runs a command line in this process. Gives what it printed, and checks its status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        returned = main.run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run
