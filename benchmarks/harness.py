"""What every benchmark case shares. This file needs only the standard library.

A case is a module `benchmarks/cases/NAME.py` with `measure(data: Path) -> list[Comparison]`. Its
peer, if that needs PyTorch, is a module `benchmarks/peers/NAME.py` with `measure(**arguments)`,
which `run_peer` calls in the peers' own environment.
"""

import importlib
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
RELEASED_RUNS = ROOT / "tests" / "released" / "format_1"

# The peers get the allocator's settings that `devices.prepare` gives our side.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
}


class Timing(NamedTuple):
    seconds: float  # The median call, once warm.
    first_seconds: float  # The first call, with any compiling.


class Comparison(NamedTuple):
    case: str
    peer_name: str
    target: float
    ours: Timing
    peer: Timing
    flops: float = 0.0  # The matrix-product operations that one call needs, for training cases.

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds


def timed(work: Callable[[], object], repeats: int = 5) -> Timing:
    """`work` must wait for its own result."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return Timing(statistics.median(seconds[1:]), seconds[0])


def run_peer(name: str, **arguments: Any) -> Any:
    """Returns `benchmarks.peers.NAME.measure(**arguments)`. Pass plain values and NumPy arrays."""
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "exchange"
        exchange.write_bytes(pickle.dumps(arguments))
        command = "import sys; from benchmarks.harness import serve; serve(*sys.argv[1:])"
        subprocess.run(
            [PEERS_PYTHON, "-c", command, name, exchange],
            cwd=ROOT,
            env=os.environ | _KEEP_FREED_MEMORY,
            check=True,
            stdout=sys.stderr,
        )
        return pickle.loads(exchange.read_bytes())


def serve(name: str, exchange: str) -> None:
    """The other end of `run_peer`."""
    arguments = pickle.loads(Path(exchange).read_bytes())
    result = importlib.import_module(f"benchmarks.peers.{name}").measure(**arguments)
    Path(exchange).write_bytes(pickle.dumps(result))
