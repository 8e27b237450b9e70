"""One record of a map file, read as people write them."""

import functools
import math
import re
from typing import Any

from rlnlg.errors import UserError
from rlnlg.text.tables import column_name
from rlnlg.text.words import printable

_OTHER_NAMES = {
    "id": ("node", "place_id"),
    "name": ("label", "place"),
    "number": ("room_number", "room_no"),
    "kind": ("type",),
    "floor": ("level", "storey"),
    "x": ("x_(m)", "x_m", "x_(px)", "x_px"),
    "y": ("y_(m)", "y_m", "y_(px)", "y_px"),
    "links": ("links_to", "linked_to", "connects_to", "connected_to", "neighbours", "neighbors"),
    "one_way_to": (),
    "source": ("from",),
    "target": ("to",),
    "one_way": ("oneway",),
    "scale": (),
    "y_axis": (),
}
COLUMNS = {other: name for name, others in _OTHER_NAMES.items() for other in (name, *others)}

_KINDS = {
    "stairs": ("stair", "staircase", "stairway", "stairwell", "steps"),
    "lift": ("elevator",),
    "escalator": (),
    "ramp": (),
    "corridor": ("hallway", "passage", "junction", "corner", "waypoint", "point"),
}
_STANDARD_KINDS = {word: kind for kind, words in _KINDS.items() for word in (kind, *words)}
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(
    ("false", "no", "n", "0", ""), False
)


def standard_kind(word: str) -> str:
    return _STANDARD_KINDS.get(word.casefold(), word.casefold())


def kind_in_name(name: str) -> str:
    """ "North stairs" and "Lift B" say what they are. "Lift lobby" is no lift."""
    head = re.search(r"(\w+)(?: \w{1,2})?$", name)
    kind = standard_kind(head[1]) if head else ""
    return kind if kind in _KINDS and kind != "corridor" else ""


@functools.lru_cache(maxsize=256)
def _standard_name(key: str) -> str:
    return COLUMNS.get(column_name(key), column_name(key))


class Fields:
    """A record's filled fields under their standard names. Errors say where the record is."""

    def __init__(self, record: Any, where: str) -> None:
        self.where = where
        if not isinstance(record, dict):
            raise self.error(f"expected an object with named fields, not {str(record)[:40]}")
        self._values: dict[str, Any] = {}
        if isinstance(position := record.get("pos"), list) and len(position) == 2:
            self._values.update(zip("xy", position, strict=True))
        for key, value in record.items():
            blank = value is None or (isinstance(value, str) and not value.strip())
            name = _standard_name(str(key))
            # "name" wins over "label", in whichever order they come.
            if not blank and (name not in self._values or name == str(key).casefold()):
                self._values[name] = value

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def overrule(self, **values: Any) -> None:
        self._values.update((name, value) for name, value in values.items() if value is not None)

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.where}: {problem}.")

    def text(self, name: str) -> str:
        value = self._values.get(name, "")
        if isinstance(value, list):
            return "; ".join(map(str, value))
        if isinstance(value, float):  # pandas writes a gap as NaN, and 214 beside it as 214.0
            value = "" if math.isnan(value) else int(value) if value.is_integer() else value
        return printable(str(value))

    def identifier(self, name: str) -> str | int:
        value = self._required(name)
        if isinstance(value, list):  # a tuple, in networkx
            return ",".join(map(str, value))
        return value if isinstance(value, int) else self.text(name)

    def number(self, name: str) -> float:
        written = str(self._required(name)).strip()
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", written):
            raise self.error(f"{name} is {written}, and its comma could mark decimals or thousands")
        try:
            number = float(re.sub(r"\s*(m|px)$", "", written).replace(",", ".").replace("−", "-"))
        except ValueError:
            number = math.nan
        if not abs(number) < 1e9:
            raise self.error(f"{name} must be a number, not {written[:40]!r}")
        return number

    def flag(self, name: str) -> bool:
        written = self.text(name).casefold()
        if written not in _FLAGS:
            raise self.error(f"{name} must be yes or no, not {self.text(name)!r}")
        return _FLAGS[written]

    def floor(self) -> int:
        """2, "2nd", "Level 2", "L2" and "2F" are all 2. "G" is 0, and "B1" is -1."""
        self._required("floor")
        written = re.sub(r"floor|level|\s", "", self.text("floor").casefold()).replace("−", "-")
        if written in ("g", "gf", "ground"):
            return 0
        if basement := re.fullmatch(r"b(?:asement)?(\d{0,2})", written):
            return -int(basement[1] or 1)
        if storey := re.fullmatch(r"[lf]?(-?\d{1,3})(?:\.0+|st|nd|rd|th|f)?", written):
            return int(storey[1])
        raise self.error(f"the floor must be a whole number, G or B1, not {self.text('floor')!r}")

    def _required(self, name: str) -> Any:
        if name not in self:
            raise self.error(f"there is no {name}")
        return self._values[name]
