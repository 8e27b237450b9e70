"""How long a command takes on one short input, from its second call on, beside `import jax`.

The runs are the tiny ones of the tests, so this is the fixed cost of a call. It may be three times
that of the import, which is a ratio of one third.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import RELEASED_RUNS, Comparison, Timing, timed


def measure(data: Path) -> list[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "text.txt")
        text.write_text("Quinros Belmar was born in Tamulven in 1791.\n", "utf-8")
        commands = {
            "edit": [RELEASED_RUNS / "editor", text],
            "generate": [RELEASED_RUNS / "seq2seq", text],
            "answer": [RELEASED_RUNS / "qa", text, "--question=When was Quinros Belmar born?"],
            "route": ["demo", "--from=main entrance", "--to=robotics lab"],
        }
        ours = {name: _python("-m", "rlnlg", name, *rest) for name, rest in commands.items()}
    peer = _python("-c", "import jax")
    return [Comparison(f"start_{name}", "import jax", 0.33, ours[name], peer) for name in ours]


def _python(*arguments: object) -> Timing:
    command = [sys.executable, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True), 3)
