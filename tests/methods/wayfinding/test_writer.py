import random

import pytest

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.planner import plan
from rlnlg.methods.wayfinding.realiser import realise
from rlnlg.methods.wayfinding.search import find_route
from rlnlg.methods.wayfinding.situations import ESSENTIAL
from rlnlg.methods.wayfinding.steps import Landmark, Step
from rlnlg.methods.wayfinding.writer import decide
from rlnlg.rl.hierarchy import greedy

ROOM = {"kind": "room"}


def test_the_papers_worked_example(writer, demo):
    script = [
        *("expand_unmarked_theme", "strategy", "expand_sequential", "following"),
        *("expand_limit", "expand_np_actor", "expand_s", "expand_path"),
        *("relatum", "expand_identifiable", "expand_common_name", "following_verb", "follow"),
    ]
    remaining = iter(script)

    def scripted(agent, state):
        name = next(remaining)
        return next(a for a in agent.actions if a.name == name and a.allowed(state))

    room = demo.find("copy room")
    corridor, landmark = Landmark.of_corridor(""), Landmark.of_place(room)
    step = Step(
        "corridor", room, path=corridor, landmark=landmark, anchor=ESSENTIAL, relatum=ESSENTIAL
    )
    plans = decide(writer.task, scripted, [step], user="unfamiliar", detail="high")
    assert [decision.action for decision in plans[0].decisions] == script
    assert realise(plans)[0] == "Follow the corridor to the copy room."


@pytest.mark.parametrize(
    ("strategy", "text"),
    [
        (
            "sequential",
            "Turn around, and go straight for about 10 metres until you reach the glass door at "
            "the corner. Turn right, then follow the corridor for about 20 metres to the lift. "
            "It will be on the left.",
        ),
        (
            "temporal",
            "First, turn around. Second, go straight for about 10 metres until you reach the "
            "glass door at the corner. Third, turn right. Fourth, follow the corridor for about "
            "20 metres to the lift. It will be on the left.",
        ),
        (
            "schematic",
            "Turn around.\nGo straight to the glass door at the corner (10 m).\nTurn right.\n"
            "Follow the corridor to the lift (20 m).\nIt will be on the left.",
        ),
    ],
)
def test_the_papers_route_in_each_strategy(writer, build, strategy, text):
    building = build(
        "a b c d",
        a=(0, 0),
        b=(0, 10, {"name": "glass door"}),
        c=(20, 10),
        d=(20, 12, {"kind": "lift"}),
    )
    start, learnt = building.find("a"), greedy(writer.values, random.Random(0))

    def policy(agent, state):
        forced = (action for action in agent.actions if action.name == f"expand_{strategy}")
        return next(forced, None) or learnt(agent, state)

    steps = plan(
        building, start, find_route(building, start, building.find("d"), step_free=False), 180
    )
    assert realise(decide(writer.task, policy, steps, user="unfamiliar", detail="high"))[0] == text


@pytest.mark.parametrize(
    ("goal", "others", "words"),
    [
        ((-10, 10), [(10, 10)], "Turn left."),
        ((6, 20), [(-6, 20)], "to the fork (10 m).\nBear right."),
        ((8, 2), [(0, 20)], "Turn sharp right."),
        ((-1, 20), [(1.5, 20)], "Take the left-hand fork."),
        ((10, 11), [(10, 13), (10, 9)], "Take the middle corridor."),
        ((10, 11), [(10, 13), (10, 9), (-10, 10)], "Take the second corridor from the right."),
    ],
)
def test_turns_are_told_apart_at_any_angle(writer, build, goal, others, words):
    branches = {f"o{n}": position for n, position in enumerate(others)}
    chains = ", ".join(["a b goal", *(f"b {branch}" for branch in branches)])
    building = build(chains, a=(0, 0), b=(0, 10), goal=goal, **branches)
    assert words in writer.directions(building, "a", "goal", user="familiar", heading=0).text


def test_a_repeated_name_is_counted(writer, build):
    chair = {"name": "chair"}
    building = build("a b c d", a=(0, 0), b=(0, 5, chair), c=(0, 10, chair), d=(0, 30))
    assert "the second chair" in writer.directions(building, "a", "c", heading=0).text
    assert "the next chair" in writer.directions(building, "b", "c", heading=0).text


@pytest.mark.parametrize(
    ("fields", "user", "ending"),
    [
        ({"name": "kitchen", "number": 14}, "familiar", "Room 14 will be on the left."),
        ({"name": "kitchen"}, "familiar", "The kitchen will be on the left."),
        (
            {"name": "kitchen", "number": 14},
            "unfamiliar",
            "the kitchen. It will be the second door on the left.",
        ),
        (
            {"name": "toilets"},
            "unfamiliar",
            "the toilets. They will be the second door on the left.",
        ),
        ({}, "familiar", "Your destination will be the second door on the left."),
    ],
)
def test_rooms_with_a_name_a_number_or_neither(writer, build, fields, user, ending):
    places = {
        "a": (0, 0),
        "b": (0, 5),
        "c": (0, 9),
        "other": (-3, 5, ROOM),
        "goal": (-3, 9, ROOM | fields),
    }
    building = build("a b c goal, b other", **places)
    assert writer.directions(building, "a", "goal", user=user, heading=0).text.endswith(ending)


@pytest.mark.parametrize(
    ("start", "goal", "opening"),
    [
        ("kitchen", "sofa", "Leave room 106"),
        ("reception", "fountain", "With the reception desk behind you, turn left"),
        ("g3", "fountain", "Face the fountain"),
    ],
)
def test_with_no_heading_the_reader_is_first_oriented(writer, demo, start, goal, opening):
    assert writer.directions(demo, start, goal, user="familiar").text.startswith(opening)


def test_step_free_takes_the_lift(writer, demo):
    assert "stairs" in writer.directions(demo, "003", "101").text
    step_free = writer.directions(demo, "003", "101", step_free=True)
    assert "take the lift up to floor 1" in step_free.text.lower()
    assert "stairs0" not in step_free.path


def test_a_one_way_link_is_walked_one_way_only(writer, demo):
    assert writer.directions(demo, "g12", "g2").path == ["g12", "g2"]
    assert len(writer.directions(demo, "g2", "g12").path) > 2


def test_of_equally_short_routes_the_one_with_fewest_turns_wins(writer, build):
    places = {f"{x}{y}": (10 * x, 10 * y) for x in range(3) for y in range(3)}
    grid = build("00 10 11 12, 00 01 11 21 22, 10 20 21, 01 02 12 22", **places)
    assert "11" not in writer.directions(grid, "00", "22").path


def test_a_place_that_cannot_be_reached_says_why(writer, build):
    ground = {"floor": 0}
    building = build("a b", a=(0, 0, ground), b=(0, 0, {"floor": 1}), c=(5, 5, ground))
    with pytest.raises(UserError, match="c cannot be reached from a: no links"):
        writer.directions(building, "a", "c")
    with pytest.raises(UserError, match="no step-free route"):
        writer.directions(building, "a", "b", step_free=True)


def test_detail_overrules_the_kind_of_user(writer, demo):
    def text(**options):
        return writer.directions(demo, "main entrance", "toilets0", **options).text

    assert "metres" in text()
    assert "metres" not in text(detail="low")
    assert "metres" in text(user="familiar", detail="high")


def test_braces_in_a_name_stay_text(writer, build):
    building = build(
        "a b c", a=(0, 0, ROOM | {"name": "{0} lab"}), b=(0, 3), c=(9, 3, {"name": "{x}"})
    )
    text = writer.directions(building, "a", "c").text
    assert "the {0} lab" in text
    assert "the {x}" in text


@pytest.mark.parametrize(
    "phrase",
    [
        "the kitchen",
        "Lab 2",
        "Gate B",
        "Ana's office",
        "Dr. Li",
        "The Hub",
        "the director's office",
        "the Men's toilets",
    ],
)
def test_articles(phrase):
    assert english.definite(phrase.removeprefix("the ")) == phrase


@pytest.mark.parametrize(
    "phrase", ["an easel", "a unit", "an MRI scanner", "a chair", "an hourglass"]
)
def test_indefinite_articles(phrase):
    assert english.indefinite("the " + phrase.split(" ", 1)[1], plural=False) == phrase
