"""Runs the `sh` and `python` blocks of the docs, in order, in a new folder.

    python scripts/run_docs.py README.md docs/*.md

It uses the rlnlg that its own Python has installed. Blocks of any other kind are only shown.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_RUNNERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def main(pages: list[str]) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        for page in pages:
            for kind, code in _BLOCK.findall(Path(page).read_text("utf-8")):
                print(f"--- {page}\n{code}", flush=True)
                command = [*_RUNNERS[kind], code]
                subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
