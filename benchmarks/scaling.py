"""Processor time and peak memory of whole commands, on an input and on one ten times as large.

python -m benchmarks.scaling --data FOLDER [CASE...]
"""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from absl import app, flags

from benchmarks.harness import RELEASED_RUNS
from rlnlg.methods.wayfinding import synthetic
from rlnlg.report.table import results_table
from rlnlg.text.files import data_files, read_lines

_DATA = flags.DEFINE_string("data", None, "the folder of public corpora", required=True)
# A child's peak memory starts at its parent's, so a small process stands between them.
_MEASURE = """
import json, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"seconds": usage.ru_utime + usage.ru_stime, "GB": usage.ru_maxrss / 1e6}))
"""


def sentences(count: int) -> list[str]:
    """Each is half of one news sentence and half of another, so that hardly any recurs."""
    files, draw = data_files(Path(_DATA.value, "lm1b")), random.Random(count).choice
    news = [line.split() for file in files for line in read_lines(file)]
    return [" ".join(draw(news)[:10] + draw(news)[-10:]) for _ in range(count)]


def written(path: Path, lines: list[str], end: str = "\n") -> Path:
    path.write_text(end.join(lines) + end, "utf-8")
    return path


def train(folder: Path, pairs: int) -> list:
    """The default model. It makes few steps, as their number does not depend on the corpus."""
    texts = sentences(2 * pairs)
    rows = ["source\ttarget", *map("\t".join, zip(texts[:pairs], texts[pairs:], strict=True))]
    brief = {"data.held_out": 16, "data.max_length": 64, "beam.width": 1}
    for stage in ("mle", "rl"):
        brief |= {f"{stage}.max_steps": 4, f"{stage}.buckets": 1, f"{stage}.validations": 1}
    settings = [f"--config.{key}={value}" for key, value in brief.items()]
    data, run = written(folder / "pairs.tsv", rows), tempfile.mkdtemp(dir=folder)
    return ["train", "seq2seq", f"--data={data}", f"--workdir={run}", *settings]


def on_lines(command: str, method: str, *more: str) -> Callable[[Path, int], list]:
    def arguments(folder: Path, lines: int) -> list:
        text = written(folder / "text.txt", sentences(lines), "\n\n" if method == "qa" else "\n")
        return [command, RELEASED_RUNS / method, text, *more]

    return arguments


def route(folder: Path, junctions: int) -> list:
    building = synthetic.generate(0, size=round(junctions**0.5), floors=1)
    first, *_, last = (node["id"] for node in building["nodes"])
    path = written(folder / "map.json", [json.dumps(building)])
    return ["route", path, f"--from={first}", f"--to={last}"]


# The command's arguments for a size, and the smaller size.
CASES = {
    "train": (train, 100_000),
    "generate": (on_lines("generate", "seq2seq"), 5000),
    "edit": (on_lines("edit", "editor"), 500),
    "questions": (on_lines("questions", "qa"), 300),
    "answer": (on_lines("answer", "qa", "--question=Who won the election?"), 5000),
    "route": (route, 1000),
}


def cost(arguments: list) -> dict[str, float]:
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "rlnlg", *map(str, arguments)]
    return json.loads(subprocess.check_output(command))


def main(argv: list[str]) -> None:
    rows = {}
    for name in argv[1:] or CASES:
        arguments, small = CASES[name]
        for size in (small, small, 10 * small):  # The first call fills the compilation cache.
            with tempfile.TemporaryDirectory() as folder:
                rows[f"{name}, {size:,}"] = cost(arguments(Path(folder), size))
    print(results_table(rows, corner="command and size"))


if __name__ == "__main__":
    app.run(main)
