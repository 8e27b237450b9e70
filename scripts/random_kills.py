"""Kills training at random moments, and checks that resuming gives the files of an unbroken run.

    python -m scripts.random_kills [--kills 20] METHOD [-- FLAGS OF TRAIN]

Every step is saved. Half of the kills come in the middle of writing a file, and the others at a
random time. A run is killed again and again, and when it gets to its end another begins.
"""

import itertools
import multiprocessing
import os
import random
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

from absl import app, flags

_LONGEST_DELAY = 0.3  # In seconds, after a randomly chosen save.


def contents(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def kill_and_compare(arguments: list[str], kills: int, folder: Path, program: str) -> Counter:
    """Runs `python -m PROGRAM ARGUMENTS`. Counts the kills of each kind, and the runs compared."""
    unbroken = [sys.executable, "-m", program, *arguments, "--workdir", folder / "unbroken"]
    if (first := subprocess.run(unbroken, capture_output=True, text=True)).returncode:
        raise AssertionError(f"The unbroken run failed:\n{first.stderr}")
    expected = contents(folder / "unbroken")
    most_saves = max(8, expected["metrics.jsonl"].count(b"\n") // 3)
    # Each attempt is a new process, which need not import JAX again.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["flax.linen", "optax", "rlnlg.training.pipeline"])
    chance, kinds, counts = random.Random(0), ("while saving", "at other times"), Counter()
    workdir = folder / "broken"
    while (killed := sum(counts[kind] for kind in kinds)) < kills or workdir.exists():
        kind = kinds[killed % 2]
        saves = chance.randrange(most_saves) if killed < kills else -1
        command = [program, *arguments, "--workdir", str(workdir)]
        fate = (saves, kind == "while saving", chance.random())
        attempt = processes.Process(target=_attempt, args=(command, folder / "log", *fate))
        attempt.start()
        attempt.join()
        if attempt.exitcode == -signal.SIGKILL:
            counts[kind] += 1
            continue
        if attempt.exitcode:
            raise AssertionError(f"Resuming failed:\n{(folder / 'log').read_text()}")
        if differing := {name for name, _ in contents(workdir).items() ^ expected.items()}:
            raise AssertionError(f"After {killed} kills these differ: {sorted(differing)}")
        counts["runs compared"] += 1
        workdir.rename(folder / f"broken {counts['runs compared']}")
    return counts


def _attempt(command: list[str], log: Path, saves: int, tear: bool, share: float) -> None:
    """The program, which gets SIGKILL during or after the save that follows `saves` others."""
    os.environ["RLNLG_CHECKPOINT_SECONDS"] = "0"
    sys.argv = command
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    fsync, count = os.fsync, itertools.count()

    def fsync_or_die(descriptor: int) -> None:
        if next(count) == saves:
            if tear:
                os.ftruncate(descriptor, int(share * os.fstat(descriptor).st_size))
                signal.raise_signal(signal.SIGKILL)
            timer = threading.Timer(share * _LONGEST_DELAY, signal.raise_signal, [signal.SIGKILL])
            timer.daemon = True
            timer.start()
        fsync(descriptor)

    os.fsync = fsync_or_die
    runpy.run_module(command[0], run_name="__main__")


def main(argv: list[str]) -> None:
    arguments = ["train", *argv[1:], "--preset=smoke"]
    with tempfile.TemporaryDirectory() as folder:
        counts = kill_and_compare(arguments, flags.FLAGS.kills, Path(folder), "rlnlg")
    print(f"{argv[1]}: every file is the same. {dict(counts)}")


if __name__ == "__main__":
    flags.DEFINE_integer("kills", 20, "how many")
    app.run(main)
