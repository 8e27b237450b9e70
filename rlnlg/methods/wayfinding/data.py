"""The maps to test on. The agents themselves learn in a simulation, and need none."""

from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding import synthetic
from rlnlg.methods.wayfinding.building import Building, Place
from rlnlg.methods.wayfinding.fields import Fields
from rlnlg.methods.wayfinding.maps import READERS, from_node_link, read_map
from rlnlg.text.files import data_files, file_type, read_json_lines, report_skipped

DEMO_MAP = Path(__file__).parent / "demo" / "building.csv"


class Description(NamedTuple):
    """A route, and what a person wrote about it."""

    start: Place
    goal: Place
    heading: float | None
    text: str


class Site(NamedTuple):
    name: str
    building: Building
    descriptions: list[Description]


def load(config: ConfigDict) -> list[Site]:
    if not config.inputs.data:
        generated = generated_sites(config.evaluation.generated_buildings)
        return [Site("demo", read_map(DEMO_MAP), []), *generated]
    return read_sites(Path(config.inputs.data), config.data.encoding or None)


def generated_sites(count: int) -> list[Site]:
    return [Site(f"generated {n}", from_node_link(synthetic.generate(n)), []) for n in range(count)]


def read_sites(path: Path, encoding: str | None = None) -> list[Site]:
    """Every map in a file or folder, each with the NAME.routes.jsonl that lies beside it."""
    files = [file for file in data_files(path) if ".routes.jsonl" not in file.name.lower()]
    maps = [file for file in files if file_type(file) in READERS]
    if not maps:
        raise UserError(f"{path} holds no map: no .json, .graphml or .csv file.")
    report_skipped(len(files) - len(maps), "files that are not maps", path)
    return [_site(file, encoding) for file in maps]


def _site(file: Path, encoding: str | None) -> Site:
    name, building = Path(file.name.removesuffix(".gz")).stem, read_map(file, encoding=encoding)
    beside = (file.with_name(f"{name}.routes.jsonl{ending}") for ending in ("", ".gz"))
    routes = next((path for path in beside if path.exists()), None)
    return Site(name, building, _descriptions(routes, building, encoding) if routes else [])


def _descriptions(path: Path, building: Building, encoding: str | None) -> list[Description]:
    places = {str(place.id): place for place in building.places}
    descriptions = []
    for line, record in read_json_lines(path, encoding):
        fields = Fields(record, f"{path}, line {line}")
        ids, sentences = record.get("path"), record.get("human")
        if not (isinstance(ids, list) and ids and sentences):
            raise fields.error('a route needs "path", a list of ids, and "human", its sentences')
        if unknown := [id_ for id_ in ids if str(id_) not in places]:
            raise fields.error(f"{unknown[0]!r} is not a place on the map")
        heading = fields.number("heading") if "heading" in fields else None
        text = ". ".join(map(str, sentences)) if isinstance(sentences, list) else str(sentences)
        descriptions.append(Description(places[str(ids[0])], places[str(ids[-1])], heading, text))
    kept = [d for d in descriptions if d.start is not d.goal]
    report_skipped(len(descriptions) - len(kept), "routes that end where they start", path)
    return kept
