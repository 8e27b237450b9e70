import pytest

from tests import tiny_t5


@pytest.fixture
def folder(tmp_path):
    """A tiny random T5."""
    tiny_t5.write_model(tmp_path / "t5")
    return tmp_path / "t5"
