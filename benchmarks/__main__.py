"""Times rlnlg beside its peers: `python -m benchmarks --data FOLDER [MODULE...]`."""

import importlib
import json
from pathlib import Path

import jax
import jax.numpy as jnp
from absl import app, flags

from benchmarks.harness import Comparison, timed
from rlnlg.report.table import results_table
from rlnlg.training import devices

_DATA = flags.DEFINE_string("data", None, "the folder of public corpora", required=True)
_HERE = Path(__file__).parent


def peak_flops() -> float:
    """This machine's speed on one large matrix product."""
    size = 3072
    matrix = jnp.ones((size, size))
    return 2 * size**3 / timed(lambda: (matrix @ matrix).block_until_ready()).seconds


def table_row(comparison: Comparison, peak: float) -> dict[str, str]:
    ours, peer = comparison.ours, comparison.peer
    return {
        "beside": comparison.peer_name,
        "ours, s": f"{ours.seconds:.4g}",
        "peer, s": f"{peer.seconds:.4g}",
        "ratio": f"{comparison.ratio:.2f}",
        "target": f"{comparison.target:g}",
        "compiling, s": f"{max(ours.first_seconds - ours.seconds, 0):.1f}",
        "ratio of first calls": f"{peer.first_seconds / ours.first_seconds:.2f}",
        "share of peak": f"{comparison.flops / ours.seconds / peak:.0%}"
        if comparison.flops
        else "",
    }


def main(argv: list[str]) -> None:
    hardware = devices.prepare()
    jax.config.update("jax_enable_compilation_cache", False)  # So that compiling is measured.
    peak = peak_flops()
    print(f"{hardware}; a matrix product peaks at {peak / 1e9:.0f} GFLOP/s")
    modules = argv[1:] or sorted(path.stem for path in (_HERE / "cases").glob("[a-z]*.py"))
    saved = _HERE / "out" / "ratios.json"
    saved.parent.mkdir(exist_ok=True)
    ratios, rows = {}, {}
    for name in modules:
        for result in importlib.import_module(f"benchmarks.cases.{name}").measure(
            Path(_DATA.value)
        ):
            ratios[result.case], rows[result.case] = result.ratio, table_row(result, peak)
        saved.write_text(json.dumps(ratios, indent=2) + "\n")
    print(results_table(rows, corner="case"))


if __name__ == "__main__":
    app.run(main)
