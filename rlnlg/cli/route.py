"""Finds the route between two places on a map, and prints the directions.

MAP is node-link JSON, GraphML or CSV; `demo` is the building that comes with rlnlg. A and B are
ids, names or room numbers, in any letter case. With no --run, the first call learns a policy and
caches it.
"""

import json
from pathlib import Path

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg.cli import common
from rlnlg.errors import UserError

USAGE = (
    "rlnlg route MAP --from A --to B [--user familiar] [--heading DEG] [--picture FILE] [--json]"
)


def define_flags(flags: FlagValues) -> None:
    texts = {
        "from": "where the reader starts",
        "to": "where the reader wants to go",
        "picture": "draw the plan with the numbered steps, in this .svg or .png file",
        "run": "a wayfinding run folder, to use its policy",
    }
    for name, text in texts.items():
        absl_flags.DEFINE_string(name, None, text, flag_values=flags)
    choices = {
        "user": ("unfamiliar", ["unfamiliar", "familiar"], "whether the reader knows the building"),
        "detail": (None, ["low", "high"], "high for an unfamiliar user, unless given"),
        "y_axis": (None, ["up", "down"], "which way the map's y points; down in a picture"),
    }
    for name, (default, values, text) in choices.items():
        absl_flags.DEFINE_enum(name, default, values, text, case_sensitive=False, flag_values=flags)
    text = "which way the reader faces, in degrees clockwise from north (the top of the plan)"
    absl_flags.DEFINE_float("heading", None, text, flag_values=flags)
    text = "metres for one unit of the map's coordinates, such as a pixel"
    absl_flags.DEFINE_float("scale", None, text, flag_values=flags)
    absl_flags.DEFINE_bool("step_free", False, "avoid stairs and escalators", flag_values=flags)
    text = "print the path, the text and the agents' decisions"
    absl_flags.DEFINE_bool("json", False, text, flag_values=flags)
    common.define_system(flags)
    common.define_encoding(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=1)
    if flags["from"].value is None or flags.to is None:
        raise UserError("route needs --from and --to.")
    if flags.picture and Path(flags.picture).suffix.lower() not in (".svg", ".png"):
        raise UserError(f"--picture must name an .svg or a .png file, not {flags.picture}.")
    if flags.system not in (None, "hierarchical") and not flags.run:
        raise UserError("--system needs --run, the folder of `rlnlg train wayfinding`.")

    from rlnlg.methods.wayfinding import data, maps, use
    from rlnlg.training.run import Run

    path = data.DEMO_MAP if arguments[0] == "demo" else arguments[0]
    building = maps.read_map(path, scale=flags.scale, y_axis=flags.y_axis, encoding=flags.encoding)
    start, goal = building.find(flags["from"].value), building.find(flags.to)
    writer = use.load(Run(flags.run), flags.system) if flags.run else use.default_writer()
    directions = writer.directions(
        building,
        start,
        goal,
        user=flags.user,
        detail=flags.detail,
        heading=flags.heading,
        step_free=flags.step_free,
    )
    if flags.picture:
        from rlnlg.methods.wayfinding import picture

        picture.save(building, directions, Path(flags.picture))
    print(json.dumps(directions.to_json(), ensure_ascii=False) if flags.json else directions.text)
