"""Trains on 1, 2 and 4 simulated CPU devices and on two hosts, and compares what was logged.

    python -m scripts.compare_devices METHOD [-- FLAGS OF TRAIN]

The hosts are two processes on this machine's loopback address, with two devices each.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from absl import app

from rlnlg.report.table import results_table
from rlnlg.training.run import Run, metric_values

_LAYOUTS = {"2 devices": (1, 2), "4 devices": (1, 4), "2 hosts of 2": (2, 2)}


def hosts_stay_on_loopback() -> bool:
    """JAX's CPU collectives listen on the address of the machine's name."""
    try:
        return socket.gethostbyname(socket.gethostname()).startswith("127.")
    except OSError:
        return False


def start(command: list[str], hosts: int, devices: int) -> list[subprocess.Popen]:
    """`python COMMAND` on each simulated host. Both of a process's streams go to its `stdout`."""
    simulated = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    if hosts > 1:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            simulated["RLNLG_COORDINATOR"] = f"127.0.0.1:{probe.getsockname()[1]}"
    return [
        subprocess.Popen(
            [sys.executable, *command],
            env=simulated | {"RLNLG_HOSTS": str(hosts), "RLNLG_HOST": str(host)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for host in range(hosts)
    ]


def finish(processes: list[subprocess.Popen], status: int = 0) -> list[str]:
    """What each printed."""
    try:
        printed = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    if any(process.returncode != status for process in processes):
        raise AssertionError("\n".join(printed))
    return printed


def largest_differences(one: Run, other: Run) -> dict[str, float]:
    """For each stage, between any two logged values. Relative where they are above one."""
    largest: dict[str, float] = {}
    for ours, theirs in zip(one.log("metrics"), other.log("metrics"), strict=True):
        for name, value in metric_values(ours).items():
            difference = abs(value - theirs[name]) / max(1, abs(value))
            largest[ours["stage"]] = max(largest.get(ours["stage"], 0.0), difference)
    return largest


def compare(arguments: list[str], folder: Path) -> dict[str, dict[str, str]]:
    def train(name: str, hosts: int, devices: int) -> Run:
        finish(start(["-m", "rlnlg", *arguments, f"--workdir={folder / name}"], hosts, devices))
        return Run(folder / name)

    alone, table = train("alone", 1, 1), {}
    for name, layout in _LAYOUTS.items():
        if layout[0] > 1 and not hosts_stay_on_loopback():
            print(f"Left out: {name}, since this machine's name is not a loopback address.")
            continue
        for stage, difference in largest_differences(alone, train(name, *layout)).items():
            table.setdefault(stage, {})[name] = f"{difference:.0e}"
    return table


def main(argv: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = compare(["train", *argv[1:], "--preset=smoke"], Path(folder))
    print(results_table(table, corner=argv[1]))


if __name__ == "__main__":
    app.run(main)
