from itertools import pairwise

import pytest

from rlnlg.methods.wayfinding import data, maps, use


@pytest.fixture(scope="session")
def cache_file(tmp_path_factory):
    return tmp_path_factory.mktemp("cache") / use._cache_path().name


@pytest.fixture(scope="session")
def writer(cache_file):
    """The default policy, learnt afresh and kept out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(use, "_cache_path", lambda: cache_file)
        yield use.default_writer()


@pytest.fixture(scope="session")
def demo():
    return maps.read_map(data.DEMO_MAP)


@pytest.fixture
def build():
    """A building from `id=(x, y)` or `id=(x, y, fields)`, and chains of ids like "a b c, b d"."""

    def make(chains, **places):
        nodes = [
            {"id": id_, "x": x, "y": y, **dict(*more)} for id_, (x, y, *more) in places.items()
        ]
        ids = [chain.split() for chain in chains.split(",")]
        edges = [{"source": a, "target": b} for c in ids for a, b in pairwise(c)]
        return maps.from_node_link({"nodes": nodes, "edges": edges})

    return make
