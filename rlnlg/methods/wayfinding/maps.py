"""Reading a map from node-link JSON, GraphML or CSV. `docs/wayfinding.md` lists the fields."""

import logging
import re
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding.building import LINK_KINDS, PLACE_KINDS, Building, Link, Place
from rlnlg.methods.wayfinding.fields import COLUMNS, Fields, kind_in_name, standard_kind
from rlnlg.text.files import file_type, read_json, read_text
from rlnlg.text.tables import read_table

MAX_PLACES = 200_000
MAX_LINKS_AT_A_PLACE = 100
MAX_BYTES = 100_000_000

_LOG = logging.getLogger(__name__)
_IMPLAUSIBLE_LINK = 60.0  # metres, as a map's median


class Contents(NamedTuple):
    """A file's records, whatever its format."""

    settings: Fields
    places: list[Fields]
    links: list[Fields]
    directed: bool = False


def read_map(
    path: Path | str,
    *,
    scale: float | None = None,
    y_axis: str | None = None,
    encoding: str | None = None,
) -> Building:
    """`scale` (metres a unit) and `y_axis` (up or down) overrule what the file says."""
    path = Path(path)
    if file_type(path) not in READERS:
        raise UserError(f"{path}: a map's name must end in .json, .graphml or .csv.")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: a map may take at most {MAX_BYTES // 10**6} MB.")
    contents = READERS[file_type(path)](path, encoding)
    contents.settings.overrule(scale=scale, y_axis=y_axis)
    return _build(contents)


def from_node_link(data: Any, source: Path | str = "the map") -> Building:
    """A building from what `networkx.node_link_data` gives."""
    return _build(_node_link_contents(data, source))


def _node_link_contents(data: Any, source: Path | str) -> Contents:
    if not isinstance(data, dict) or not isinstance(data.get("nodes"), list):
        raise UserError(f'{source}: node-link JSON is an object with lists "nodes" and "edges".')
    links = data.get("edges", data.get("links"))
    if not isinstance(links, list):
        raise UserError(f'{source}: there is no list of links called "edges" or "links".')
    graph = data.get("graph")
    settings = Fields(data | (graph if isinstance(graph, dict) else {}), str(source))
    return Contents(
        settings,
        [Fields(node, f"{source}, node {n}") for n, node in enumerate(data["nodes"], 1)],
        [Fields(link, f"{source}, edge {n}") for n, link in enumerate(links, 1)],
        settings.flag("directed"),
    )


def _read_json(path: Path, encoding: str | None) -> Contents:
    return _node_link_contents(read_json(path, encoding), path)


def _read_graphml(path: Path, encoding: str | None) -> Contents:
    import networkx  # Slow to import, and only this format needs it.

    text = read_text(path, encoding)
    try:
        graph = networkx.parse_graphml(text.lstrip(), force_multigraph=True)
    except (SyntaxError, ValueError, KeyError, networkx.NetworkXError) as error:
        raise UserError(f"{path}: not valid GraphML ({error}).") from error
    nodes, edges = (graph.graph.get(f"{part}_default", {}) for part in ("node", "edge"))
    drawn_in_yed = {"y_axis": "down"} if "yworks.com" in text else {}
    return Contents(
        Fields(drawn_in_yed | graph.graph, str(path)),
        [
            Fields(nodes | data | {"id": n}, f"{path}, node {n!r}")
            for n, data in graph.nodes.items()
        ],
        [
            Fields(edges | data | {"source": a, "target": b}, f"{path}, edge {a!r} to {b!r}")
            for a, b, data in graph.edges(data=True)
        ],
        graph.is_directed(),
    )


def _read_csv(path: Path, encoding: str | None) -> Contents:
    """A row is a link if it fills in `from` or `to`, and otherwise a place."""
    table = read_table(path, COLUMNS, encoding)
    rows = (
        [Fields(cells, f"{path}, line {line}") for line, cells in table.records()]
        if table.header
        else []
    )
    if not any("x" in row for row in rows):
        raise UserError(f"{path}: no places found. The header should be like id,name,x,y,links.")
    links = [row for row in rows if "source" in row or "target" in row]
    places = [row for row in rows if "source" not in row and "target" not in row]
    stated = {key: row.text(key) for row in rows for key in ("scale", "y_axis") if key in row}
    for row in rows:
        if key := next((k for k in stated if k in row and row.text(k) != stated[k]), None):
            raise row.error(f"{key} is {row.text(key)}, but {stated[key]} further down")
    if "scale" not in stated and any(re.search("px|pixel", name) for name in table.header or ()):
        stated["scale"] = "unknown"
    return Contents(Fields(stated, str(path)), places, links)


READERS = {
    "json": _read_json,
    "graphml": _read_graphml,
    "xml": _read_graphml,
    "csv": _read_csv,
    "tsv": _read_csv,
}


def _build(contents: Contents) -> Building:
    settings = contents.settings
    if not 0 < len(contents.places) <= MAX_PLACES:
        raise settings.error(
            f"a map needs 1 to {MAX_PLACES:,} places, not {len(contents.places):,}"
        )
    east, north = _units(settings)
    has_floors = any("floor" in record for record in contents.places)
    index = _Index(
        [(record, _place(record, east, north, has_floors)) for record in contents.places]
    )
    links = [
        link for record, place in index.records for link in _listed_links(record, place, index)
    ]
    links += [_link(record, index, contents.directed) for record in contents.links]
    building = Building(*_settle_kinds([place for _, place in index.records], links))
    _check(building, settings)
    return building


def _units(settings: Fields) -> tuple[float, float]:
    """Metres east for a unit of x, and metres north for a unit of y."""
    if settings.text("scale") == "unknown":
        raise settings.error("the coordinates are pixels, so give the metres a pixel with --scale")
    scale = settings.number("scale") if "scale" in settings else 1.0
    if scale <= 0:
        raise settings.error(f"the scale must be above zero, not {scale:g}")
    y_axis = settings.text("y_axis").casefold() or ("up" if scale == 1 else "")
    if y_axis not in ("up", "down"):
        # A wrong guess would swap every left and right.
        raise settings.error(
            "say which way y points, with --y-axis or a y_axis field: down (as in a picture) or up"
        )
    return scale, -scale if y_axis == "down" else scale


def _place(record: Fields, east: float, north: float, has_floors: bool) -> Place:
    name, number, kind = (
        record.text("name"),
        record.text("number"),
        standard_kind(record.text("kind")),
    )
    if kind not in (*PLACE_KINDS, "corridor", ""):
        name = name or kind  # "printer" or "office" says what the place is, as a name does
    return Place(
        id=record.identifier("id") if "id" in record or not (name or number) else name or number,
        x=record.number("x") * east,
        y=record.number("y") * north,
        floor=record.floor() if has_floors else 0,
        name=name,
        number=number,
        kind=kind if kind in PLACE_KINDS else kind_in_name(name),
    )


class _Index:
    """Finds the place that a link names: by its id or, if that is unique, its name or number."""

    def __init__(self, records: list[tuple[Fields, Place]]) -> None:
        self.records = records
        self._by_id: dict[str, Place] = {}
        self._by_label: dict[str, list[Place]] = {}
        for record, place in records:
            if self._by_id.setdefault(str(place.id), place) is not place:
                raise record.error(f"two places have the id {place.id!r}. Give each its own")
            for label in {str(place.id).casefold(), place.name.casefold(), place.number.casefold()}:
                self._by_label.setdefault(label, []).append(place)

    def __contains__(self, label: str) -> bool:
        return label.casefold() in self._by_label

    def find(self, label: str, record: Fields) -> Place:
        places = (
            [self._by_id[label]]
            if label in self._by_id
            else self._by_label.get(label.casefold(), [])
        )
        if len(places) != 1:
            problem = (
                "could be several places. Use an id" if places else "is not a place on the map"
            )
            raise record.error(f"{label!r} {problem}")
        return places[0]

    def split(self, cell: str) -> list[str]:
        """The places in a cell. Their names may hold commas and spaces themselves."""
        if not cell or cell in self:
            return [cell] if cell else []
        separator = next((s for s in ";|," if s in cell), None)
        if separator is None:
            return cell.split() if all(word in self for word in cell.split()) else [cell]
        return [label for part in cell.split(separator) for label in self.split(part.strip())]


def _listed_links(record: Fields, place: Place, index: _Index) -> list[Link]:
    return [
        _checked(Link(place, index.find(label, record), one_way=field == "one_way_to"), record)
        for field in ("links", "one_way_to")
        for label in index.split(record.text(field))
    ]


def _link(record: Fields, index: _Index, directed: bool) -> Link:
    source, target = (
        index.find(str(record.identifier(end)), record) for end in ("source", "target")
    )
    kind = standard_kind(record.text("kind"))
    if kind not in (*LINK_KINDS, "door", ""):
        raise record.error(f"a link's kind is one of {', '.join(LINK_KINDS)}, not {kind!r}")
    one_way = record.flag("one_way") if "one_way" in record else directed
    link = Link(
        source, target, record.text("name"), kind if kind in LINK_KINDS else "corridor", one_way
    )
    return _checked(link, record)


def _checked(link: Link, record: Fields) -> Link:
    a, b = link.source, link.target
    if a is not b and a.floor == b.floor and abs(a.x - b.x) + abs(a.y - b.y) < 0.01:
        raise record.error(f"{a} and {b} are linked, but have the same x, y and floor")
    return link


def _settle_kinds(places: list[Place], links: list[Link]) -> tuple[list[Place], list[Link]]:
    """Lets stairs and lifts be marked on the places or on the links, whichever the author chose."""
    links = [link for link in links if link.source is not link.target]
    landings = {end for link in links if link.source.floor != link.target.floor for end in link[:2]}
    links = [link._replace(kind=_link_kind(link, landings)) for link in links]
    settled = {place: place for place in places}
    for link in links:
        for end in (link.source, link.target) if link.source.floor != link.target.floor else ():
            if not (end.kind or end.name or end.number):
                settled[end] = replace(end, kind=link.kind)
    return list(settled.values()), [
        link._replace(source=settled[link.source], target=settled[link.target]) for link in links
    ]


def _link_kind(link: Link, landings: set[Place]) -> str:
    """When in doubt it is stairs, so that a step-free route is never wrongly offered."""
    if link.kind != "corridor":
        return link.kind
    ends = (link.source, link.target)
    if link.source.floor == link.target.floor:
        steps = any(end.kind == "stairs" and end not in landings for end in ends)
        return "stairs" if steps or kind_in_name(link.name) == "stairs" else link.kind
    hints = {kind_in_name(link.name)} - {""} or {end.kind for end in ends} & set(LINK_KINDS)
    return hints.pop() if len(hints) == 1 else "stairs"


def _check(building: Building, settings: Fields) -> None:
    for place, ways in building.ways.items():
        if len(ways) > MAX_LINKS_AT_A_PLACE:
            raise settings.error(
                f"{place} has {len(ways)} links. The limit is {MAX_LINKS_AT_A_PLACE}"
            )
    lengths = [way.length for ways in building.ways.values() for way in ways if not way.rise]
    if lengths and "scale" not in settings and statistics.median(lengths) > _IMPLAUSIBLE_LINK:
        _LOG.warning(
            "%s: a typical link is %.0f m long. If the coordinates are pixels, give --scale and "
            "--y-axis, or left and right may be swapped.",
            settings.where,
            statistics.median(lengths),
        )
