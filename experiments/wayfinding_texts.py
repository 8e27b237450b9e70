"""Whether the directions work between all pairs of places, and how they compare with people's."""

import re
from collections.abc import Iterator
from pathlib import Path

from rlnlg import methods
from rlnlg.methods.wayfinding import data, evaluate, maps
from rlnlg.methods.wayfinding.baselines import SYSTEMS
from rlnlg.methods.wayfinding.data import Site
from rlnlg.methods.wayfinding.follower import Floorplan
from rlnlg.methods.wayfinding.situations import USERS
from rlnlg.methods.wayfinding.writer import Writer
from rlnlg.report.table import results_table

_FLIPPED_TRIPS = 200  # a map
_TURN = re.compile(
    r"\b((?:turn|head|go|bear|veer|hang a|take the)"
    r"(?: sharp| slightly| to your| to the)? )(left|right)",
    re.IGNORECASE,
)


def run(folder: Path, sites: list[Site], generated: int) -> None:
    groups = {site.name: [site] for site in sites}
    groups["demo"] = [Site("demo", maps.read_map(data.DEMO_MAP), [])]
    groups[f"{generated} generated"] = data.generated_sites(generated)
    writer = methods.load(folder)
    rows = {name: all_pairs_row(writer, group) for name, group in groups.items() if group}
    print(results_table(rows, corner="map"), end="\n\n", flush=True)
    print(results_table(alignment_table(folder, [s for s in sites if s.descriptions])))


def all_pairs_row(writer: Writer, sites: list[Site]) -> dict[str, float | str]:
    """Every pair is walked with a random heading and with none, by both kinds of user."""
    trips = [
        trip._replace(heading=heading)
        for site in sites
        for n, trip in enumerate(evaluate.sample_trips(site, 0, seed=0))
        for heading in (None, n * 137 % 360)
    ]
    flips = [arrives for site in sites for arrives in flipped_arrivals(writer, site)]
    return {
        "texts": f"{2 * len(trips):,}",
        **evaluate.walk(writer, trips),
        "flipped turns": f"{len(flips):,}",
        "still arrive": str(sum(flips)),
    }


def flipped_arrivals(writer: Writer, site: Site) -> Iterator[bool]:
    plan = Floorplan(site.building.node_link())
    for trip in evaluate.sample_trips(site, _FLIPPED_TRIPS, seed=1):
        for user in USERS:
            for text in flipped(trip.directions(writer, user).text):
                yield evaluate.arrives(text, plan, trip)


def flipped(text: str) -> Iterator[str]:
    """The text with one turn mirrored, for each of its turns."""
    for turn in _TURN.finditer(text):
        other = "left" if turn[2] == "right" else "right"
        yield text[: turn.end(1)] + other + text[turn.end() :]


def alignment_table(folder: Path, sites: list[Site]) -> dict[str, dict[str, float]]:
    groups = {site.name: [site] for site in sites} | {"all": sites}
    rows = {"people": {name: evaluate.human_alignment(group) for name, group in groups.items()}}
    for system in SYSTEMS if sites else ():
        writer = methods.load(folder, system)
        for user in USERS:
            rows[f"{system}, {user}"] = {
                name: evaluate.mean_alignment(writer, evaluate.described_trips(group), user)
                for name, group in groups.items()
            }
    return rows
