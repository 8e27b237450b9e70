"""The plan of each floor on a route, with the route and its numbered steps."""

import io
import itertools
import math
import textwrap
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.building import Building, Place, Way, angle
from rlnlg.methods.wayfinding.writer import Directions
from rlnlg.training import storage

_ROUTE, _WALL, _FLOOR, _INK = "#d1495b", "#c3c9d1", "#eef1f5", "#39424e"
_PANEL_WIDTH = 6.0  # inches
_MARGIN = 20.0  # metres of the plan that are shown around the route
_MOST_LABELS = 80
_STYLE = {
    "text.parse_math": False,  # A name with dollar signs is no formula.
    "svg.fonttype": "none",
    "svg.hashsalt": "rlnlg",
    "font.size": 8,
}


def save(building: Building, directions: Directions, path: Path) -> None:
    """SVG or PNG, as the file's name says."""
    with storage.replacing(path) as file:
        file.write(_render(building, directions, path.suffix.lower()[1:], with_steps=True))


def as_svg(building: Building, directions: Directions) -> str:
    """The plans alone, for a page that lists the steps itself."""
    return _render(building, directions, "svg", with_steps=False).decode()


def _render(building: Building, directions: Directions, kind: str, *, with_steps: bool) -> bytes:
    lines = _step_lines(directions) if with_steps else []
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = _draw(building, directions, lines)
        metadata = {"Date": None, "Creator": None} if kind == "svg" else None
        figure.savefig(buffer, format=kind, dpi=150, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()


def _step_lines(directions: Directions) -> list[str]:
    numbered = (f"{n}. {clause.sentence}" for n, clause in enumerate(directions.clauses, 1))
    return [
        line for step in numbered for line in textwrap.wrap(step, 100, subsequent_indent=" " * 4)
    ]


def _draw(building: Building, directions: Directions, lines: list[str]) -> Figure:
    floors = [clause.place.floor for clause in directions.clauses]
    floors = list(dict.fromkeys([*floors, directions.places[-1].floor]))
    shown = _places_near(building, directions.places, floors)
    xs, ys = [place.x for place in shown], [place.y for place in shown]
    pad = 0.1 * max(max(xs) - min(xs), max(ys) - min(ys), 10)
    left, right, bottom, top = min(xs) - pad, max(xs) + pad, min(ys) - pad, max(ys) + pad
    height = _PANEL_WIDTH * min(1.3, (top - bottom) / (right - left))
    figure = Figure((_PANEL_WIDTH * len(floors), height))
    figure.subplots_adjust(0, 0, 1, 1, wspace=0.02)
    for floor, axes in zip(floors, figure.subplots(1, len(floors), squeeze=False)[0], strict=True):
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        axes.set_axis_off()
        if len(building.floors) > 1:
            name = english.floor_name(floor, building.floors[0]).removeprefix("the ")
            axes.set_title(name.capitalize(), color=_INK, fontsize=11, loc="left")
        _draw_plan(axes, building, [place for place in shown if place.floor == floor], directions)
        _draw_route(axes, directions, floor)
    if lines:
        figure.text(0.01, 0, "\n".join(lines), va="top", fontsize=11, linespacing=1.5, color=_INK)
    return figure


def _places_near(building: Building, route: list[Place], floors: list[int]) -> list[Place]:
    """The whole floors or, where they are large, the part around the route."""
    places = [place for place in building.places if place.floor in floors]
    if len(places) <= _MOST_LABELS * len(floors):
        return places
    xs, ys = [place.x for place in route], [place.y for place in route]
    left, right, bottom, top = min(xs), max(xs), min(ys), max(ys)
    return [
        place
        for place in places
        if left - _MARGIN <= place.x <= right + _MARGIN
        and bottom - _MARGIN <= place.y <= top + _MARGIN
    ]


def _draw_plan(axes: Axes, building: Building, places: list[Place], directions: Directions) -> None:
    ways = list(
        {frozenset((w.start, w.end)): w for p in places for w in building.level_ways(p)}.values()
    )
    segments = [[(way.start.x, way.start.y), (way.end.x, way.end.y)] for way in ways]
    for colour, width in ((_WALL, 10), (_FLOOR, 8)):
        axes.add_collection(
            LineCollection(segments, colors=colour, linewidths=width, capstyle="round")
        )
    for place in places:
        for way in building.ways[place]:
            if not way.permitted and not way.rise:
                _arrow(axes, Way(way.end, way.start, way.name, way.kind, True), "#8a94a1")
    rooms = [place for place in places if building.opens_off_corridor(place)]
    axes.plot([p.x for p in rooms], [p.y for p in rooms], "s", ms=17, mfc="#dde6f0", mec=_WALL)
    labelled = [place for place in places if place.noun or place.number]
    if len(labelled) > _MOST_LABELS:
        mentioned = {plan.step.landmark.referent for plan in directions.plans if plan.step.landmark}
        labelled = [place for place in labelled if place in mentioned]
    for place in labelled:
        _label(axes, building, place)
    things = [place for place in labelled if place not in set(rooms)]
    axes.plot([p.x for p in things], [p.y for p in things], "D", ms=4, color=_INK, zorder=2.5)


def _label(axes: Axes, building: Building, place: Place) -> None:
    """On the side that is furthest from the place's links."""
    bearings = [way.bearing for way in building.level_ways(place)]

    def room(direction: int) -> float:
        return min([90.0, *(abs(angle(direction, bearing)) for bearing in bearings)])

    direction = math.radians(
        max((0, 180, 90, -90, 45, -45, 135, -135), key=lambda d: round(room(d) / 45))
    )
    east, north = round(math.sin(direction)), round(math.cos(direction))
    axes.annotate(
        textwrap.fill(f"{place.noun} {place.number}".strip(), 11, break_long_words=False),
        (place.x, place.y),
        (12 * math.sin(direction), 12 * math.cos(direction)),
        textcoords="offset points",
        ha=("center", "left", "right")[east],
        va=("center", "bottom", "top")[north],
        color=_INK,
    )


def _draw_route(axes: Axes, directions: Directions, floor: int) -> None:
    for (level, rise), group in itertools.groupby(
        directions.route, lambda w: (w.start.floor, w.rise)
    ):
        if level == floor and not rise:
            ways = list(group)
            places = [ways[0].start, *(way.end for way in ways)]
            axes.plot([p.x for p in places], [p.y for p in places], color=_ROUTE, linewidth=2.5)
            _arrow(axes, max(ways, key=lambda way: way.length), _ROUTE)
    goal = directions.places[-1]
    if goal.floor == floor:
        axes.plot(goal.x, goal.y, "o", ms=22, mfc="none", mec=_ROUTE, mew=1.5, zorder=3)
    numbers: dict[Place, list[str]] = {}
    for n, clause in enumerate(directions.clauses, 1):
        numbers.setdefault(clause.place, []).append(str(n))
    badge = {
        "boxstyle": "round,pad=0.3,rounding_size=0.8",
        "facecolor": _ROUTE,
        "edgecolor": "white",
    }
    for place, steps in numbers.items():
        if place.floor == floor:
            label = ", ".join(steps)
            axes.text(
                place.x,
                place.y,
                label,
                bbox=badge,
                color="white",
                weight="bold",
                ha="center",
                va="center",
                zorder=4,
            )


def _arrow(axes: Axes, way: Way, colour: str) -> None:
    x, y = (way.start.x + way.end.x) / 2, (way.start.y + way.end.y) / 2
    axes.plot(x, y, marker=(3, 0, -way.bearing), ms=9, color=colour, mew=0)
