"""A method that trains in milliseconds, for testing all that runs methods. It fits a line."""

from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from rlnlg import methods


@contextmanager
def registered():
    with (
        mock.patch.dict(methods.METHODS, line="fits a line"),
        mock.patch.object(methods, "__path__", [*methods.__path__, str(Path(__file__).parent)]),
    ):
        yield


@pytest.fixture
def config():
    """The toy method's config. While it lives, the method is in the table."""
    with registered():
        yield methods.get_config("line")


@pytest.fixture
def trained(monkeypatch):
    """The names of the stages that are built, in order."""
    from rlnlg.training import pipeline

    names, original = [], pipeline._run_stage

    def run_stage(stage, *arguments):
        names.append(stage.name)
        return original(stage, *arguments)

    monkeypatch.setattr(pipeline, "_run_stage", run_stage)
    return names
