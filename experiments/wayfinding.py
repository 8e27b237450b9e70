"""Dethlefs and Cuayáhuitl (2010): the learning curve with every baseline, and the texts on maps.

python -m experiments.wayfinding --data MAPS --workdir DIR
"""

from pathlib import Path

from absl import app, flags

from experiments import wayfinding_curves, wayfinding_texts
from rlnlg import methods
from rlnlg.methods.wayfinding import data
from rlnlg.report.table import results_table
from rlnlg.training import devices

_DATA = flags.DEFINE_string("data", None, "a folder of maps and their routes", required=True)
_WORKDIR = flags.DEFINE_string("workdir", None, "a folder for the run and plot", required=True)
_PARTS = flags.DEFINE_list("parts", ["curves", "table", "texts"], "which tables to print")
_GENERATED = flags.DEFINE_integer("generated", 10, "how many random buildings to walk")


def main(_: list[str]) -> None:
    print(devices.prepare("cpu"))
    workdir, sites = Path(_WORKDIR.value), data.read_sites(Path(_DATA.value))
    if "curves" in _PARTS.value:
        wayfinding_curves.run(sites, workdir / "learning_curve.png")
    if {"table", "texts"} & set(_PARTS.value):
        config = methods.get_config("wayfinding")
        config.inputs.data = _DATA.value
        print(results_table(methods.train(config, workdir / "run")), end="\n\n")
    if "texts" in _PARTS.value:
        wayfinding_texts.run(workdir / "run", sites, _GENERATED.value)


if __name__ == "__main__":
    app.run(main)
