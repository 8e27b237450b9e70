"""Many runs from one config: declare the points, train them, and collect their results."""

from rlnlg.sweeps.launch import run
from rlnlg.sweeps.points import Sweep, grid, named, seeds, zipped
from rlnlg.sweeps.slurm import Slurm
from rlnlg.sweeps.summary import Estimate, Summary, summarise

__all__ = [
    "Estimate",
    "Slurm",
    "Summary",
    "Sweep",
    "grid",
    "named",
    "run",
    "seeds",
    "summarise",
    "zipped",
]
