import contextlib
import gzip
import json

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding import data, evaluate, maps
from rlnlg.methods.wayfinding.search import find_route

CLEAN = """\
id,name,floor,x,y,links
a,"café, east",0,0,0,b
b,,0,0,7.5,c; d
c,,0,5,7.5,
d,Lift A,0,-2,7.5,e
e,Lift A,1,-2,7.5,
"""


def read(tmp_path, content, name="my map.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return maps.read_map(path, **options)


def contents(building):
    ways = [way for ways in building.ways.values() for way in ways]
    links = {(way.start.id, way.end.id, way.name, way.kind, way.permitted) for way in ways}
    return building.node_link()["nodes"], links


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode("cp1252"),
        "Plan of the annex\n"
        + CLEAN.replace("id,name,floor,x,y,links", "ID,Name,Level,X (m),Y (m),Connects to"),
        "id;name;floor;x;y;links\na;café, east;G;0;0;B\nb;;G;0;7,5;c, d\n"
        "c;;G;5 m;7,5\nd;Lift A;G;-2;7,5;e\ne;Lift A;1st;-2;7,5\n",
    ],
)
def test_a_csv_as_people_save_it(tmp_path, variant):
    assert contents(read(tmp_path, variant)) == contents(read(tmp_path, CLEAN))


def test_all_formats_give_the_same_building(tmp_path, demo):
    graph = networkx.DiGraph()
    graph.add_nodes_from((node["id"], node) for node in demo.node_link()["nodes"])
    for way in (way for ways in demo.ways.values() for way in ways if way.permitted):
        graph.add_edge(way.start.id, way.end.id, name=way.name, kind=way.kind)
    files = {
        "map.graphml": "\n".join(networkx.generate_graphml(graph)),
        "old.json": json.dumps(networkx.node_link_data(graph, edges="links")),
        "map.json.gz": gzip.compress(json.dumps(demo.node_link()).encode()),
    }
    for name, content in files.items():
        assert contents(read(tmp_path, content, name)) == contents(demo)


@pytest.mark.parametrize("stated_in_file", [True, False])
def test_pixels_with_y_down_mirror_no_turn(tmp_path, writer, demo, stated_in_file):
    plan, units = demo.node_link(), {"scale": 0.0625, "y_axis": "down"}
    for node in plan["nodes"]:
        node.update(x=100 + 16 * node["x"], y=800 - 16 * node["y"])
    plan["graph"] = units if stated_in_file else {}
    pixels = read(tmp_path, json.dumps(plan), "plan.json", **({} if stated_in_file else units))
    for trip in evaluate.sample_trips(data.Site("demo", demo, []), 60, seed=0):
        drawn = writer.directions(pixels, trip.start.id, trip.goal.id, heading=trip.heading)
        assert drawn.text == trip.directions(writer, "unfamiliar").text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c; d", "c; z", "line 3: 'z' is not a place"),
        ("c; d", "Lift A", "line 3: 'Lift A' could be several places"),
        ("c,,0,5", "a,,0,5", "line 4: two places have the id 'a'"),
        ("c,,0,5", "c,,0,five", "line 4: x must be a number"),
        ("c,,0,5", "c,,0,nan", "line 4: x must be a number"),
        ("c,,0,5", 'c,,0,"1,234"', "decimals or thousands"),
        ("c,,0,5", "c,,,5", "line 4: there is no floor"),
        ("c,,0,5", "c,,attic,5", "the floor must be"),
        ("c,,0,5", "c,,0,0", "same x, y and floor"),
        ("x,y", "x (px),y (px)", "--scale"),
        ("id,name,floor,x,y,links", "a,b,c,d,e,f", "no places found"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_a_scale_needs_the_direction_of_y(tmp_path):
    with pytest.raises(UserError, match="which way y points"):
        read(tmp_path, CLEAN, scale=0.05)


def test_a_map_past_the_limit_is_refused():
    with pytest.raises(UserError, match="200,000 places"):
        maps.from_node_link({"nodes": [{}] * (maps.MAX_PLACES + 1), "edges": []})


def test_a_lift_is_known_by_its_name_and_anything_unmarked_is_stairs(tmp_path):
    assert read(tmp_path, CLEAN).links[-1].kind == "lift"
    assert read(tmp_path, CLEAN.replace("Lift A", "lobby")).links[-1].kind == "stairs"


def test_a_few_steps_on_one_floor_are_not_step_free(build):
    building = build("a b c", a=(0, 0), b=(0, 5, {"name": "steps"}), c=(0, 9))
    with pytest.raises(UserError, match="no step-free route"):
        find_route(building, building.find("a"), building.find("c"), step_free=True)


@pytest.mark.parametrize("query", ["kitchen", "KITCHEN", " the Kitchen", "106", "Room 106"])
def test_places_are_found_by_id_name_or_number(demo, query):
    assert demo.find(query).id == "kitchen"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("Toilets", "could be toilets0 .* floor 0 or toilets1 .* floor 1"),
        ("kitchn", "It has kitchen"),
    ],
)
def test_an_ambiguous_or_unknown_place_lists_candidates(demo, query, message):
    with pytest.raises(UserError, match=message):
        demo.find(query)


VALUES = (
    st.none()
    | st.booleans()
    | st.integers(0, 3)
    | st.floats()
    | st.text(max_size=3)
    | st.lists(st.integers(0, 2), max_size=2)
)
KEYS = st.sampled_from(
    ["id", "x", "y", "pos", "name", "kind", "floor", "links", "source", "target", "one_way"]
)


@given(
    st.lists(st.dictionaries(KEYS, VALUES), max_size=3),
    st.lists(st.dictionaries(KEYS, VALUES) | VALUES, max_size=2),
)
def test_any_json_gives_a_building_or_a_message(nodes, edges):
    nodes = [{"id": n, "x": n, "y": 0} | node for n, node in enumerate(nodes)]
    with contextlib.suppress(UserError):
        assert len(maps.from_node_link({"nodes": nodes, "edges": edges}).places) == len(nodes)
