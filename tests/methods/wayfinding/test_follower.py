import ast
from dataclasses import replace
from pathlib import Path

import pytest

from experiments.wayfinding_texts import flipped_arrivals
from rlnlg.methods.wayfinding import data, evaluate, follower
from rlnlg.methods.wayfinding.baselines import system_task
from rlnlg.methods.wayfinding.follower import Floorplan, LostError, follow
from rlnlg.methods.wayfinding.writer import Writer

TEXT = (
    "With the main entrance behind you, go straight for about 8 metres to the fountain. Turn left, "
    "then follow the corridor, passing the café on your right. Room 003 will be the second door "
    "on the right."
)


@pytest.fixture(scope="module")
def sites(demo):
    return [data.Site("demo", demo, []), *data.generated_sites(6)]


def test_it_imports_nothing_of_the_writers():
    for file in Path(follower.__file__).parent.glob("*.py"):
        nodes = ast.walk(ast.parse(file.read_text()))
        imports = [
            ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        assert all(follower.__name__ in line for line in imports if "rlnlg" in line)


def test_it_follows_a_text_that_the_writer_did_not_write(demo):
    assert follow(TEXT, Floorplan(demo.node_link()), "entrance") == "003"


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("Turn left", "Turn right"),
        ("8 metres", "18 metres"),
        ("café on your right", "café on your left"),
        ("second door", "first door"),
        ("the fountain", "the sofa"),
        ("With the main entrance behind you, go", "Go"),
        ("Turn left", "Dance"),
    ],
)
def test_it_gives_up_on_anything_false(demo, true, false):
    with pytest.raises(LostError):
        follow(TEXT.replace(true, false), Floorplan(demo.node_link()), "entrance")


def test_it_arrives_between_all_pairs_of_the_demo_and_familiar_texts_are_shorter(writer, sites):
    figures = evaluate.walk(writer, evaluate.sample_trips(sites[0], 0, seed=0))
    assert figures["arrival"] == 100
    assert figures["shorter_for_familiar"] >= 30


def test_it_arrives_in_generated_buildings(writer, sites):
    trips = [trip for site in sites[1:] for trip in evaluate.sample_trips(site, 100, seed=0)]
    assert evaluate.walk(writer, trips)["arrival"] == 100


def test_whatever_the_agents_choose_is_true(sites):
    def freeze(agent):
        actions = (replace(a, prior=lambda s, a=a: a.prior(s) > 0) for a in agent.actions)
        return replace(agent, actions=tuple(actions), frozen=True)

    erratic = Writer(system_task("hierarchical").map_agents(freeze), {})
    trips = [trip for site in sites for trip in evaluate.sample_trips(site, 40, seed=1)]
    assert evaluate.walk(erratic, trips)["arrival"] == 100


def test_one_flipped_turn_loses_it(writer, sites):
    arrivals = list(flipped_arrivals(writer, sites[0]))
    assert len(arrivals) > 500
    assert not any(arrivals)


def test_the_public_maps(writer, real_data):
    sites = data.read_sites(real_data / "maps")
    figures = evaluate.walk(
        writer, (t for site in sites for t in evaluate.sample_trips(site, 0, 0))
    )
    assert figures["arrival"] == 100
    for user in ("familiar", "unfamiliar"):
        ours = evaluate.mean_alignment(writer, evaluate.described_trips(sites), user)
        assert abs(ours - evaluate.human_alignment(sites)) < 10
