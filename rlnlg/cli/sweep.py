"""Trains every point of a config file's sweep, and prints the results over seeds.

FILE defines get_config(preset) and get_sweep() and, for --slurm, get_slurm(). Points train what
they have in common once, and the same command again does only what is missing.
"""

import dataclasses
import runpy
from pathlib import Path
from typing import Any

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg import sweeps
from rlnlg.cli import common, configure
from rlnlg.errors import UserError
from rlnlg.report.table import plan_table, summary_table
from rlnlg.sweeps.folder import SweepFolder
from rlnlg.sweeps.plan import Plan
from rlnlg.training.settings import flatten

USAGE = "rlnlg sweep FILE[:PRESET] --workdir DIR [--slurm] [--dry-run] [the flags of train]"


def define_flags(flags: FlagValues) -> None:
    configure.define_flags(flags)
    delattr(flags, "config")  # FILE is the config file.
    flags["workdir"].help = "the sweep folder"
    absl_flags.DEFINE_bool("slurm", False, "run it as Slurm jobs", flag_values=flags)
    help_text = "list the points and what they share, and train nothing"
    absl_flags.DEFINE_bool("dry_run", False, help_text, flag_values=flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=1)
    if not flags.workdir:
        raise UserError("sweep needs --workdir, a folder for its runs.")
    config = configure.file_config(arguments[0], flags.preset, configure.starts_pretrained(flags))
    in_file = flatten(config)
    configure.apply_flags(config, flags)
    file = arguments[0] if Path(arguments[0]).exists() else arguments[0].rpartition(":")[0]
    sweep = _declared(file, "get_sweep", sweeps.Sweep)
    flagged = {key for key, value in flatten(config).items() if value != in_file[key]}
    _refuse_ignored_flags(flagged | {item.partition("=")[0] for item in flags.override}, sweep)
    if flags.dry_run:
        print(plan_table(Plan(config, sweep, SweepFolder(Path(flags.workdir)))))
        return
    slurm = _slurm(file, flags.device) if flags.slurm else None
    if not slurm:
        common.start_jax(flags, announce=True)
    _print_outcome(sweeps.run(config, sweep, flags.workdir, slurm=slurm), len(sweep.points))


def _declared(file: str, function: str, kind: type) -> Any:
    try:
        value = runpy.run_path(file).get(function, lambda: None)()
    except Exception as error:  # Whatever the user's file raises is the user's to fix.
        raise UserError(f"{file}: {type(error).__name__}: {error}") from error
    if not isinstance(value, kind):
        raise UserError(f"{file} needs a {function}() that returns a rlnlg.sweeps.{kind.__name__}.")
    return value


def _slurm(file: str, device: str | None) -> sweeps.Slurm:
    slurm = _declared(file, "get_slurm", sweeps.Slurm)
    return dataclasses.replace(slurm, device=device or slurm.device)


def _refuse_ignored_flags(keys: set[str], sweep: sweeps.Sweep) -> None:
    for key in sorted(keys):
        if sweep.points and all(key in point.changes for point in sweep.points):
            raise UserError(f"Every point of the sweep sets {key}, so its flag would be ignored.")


def _print_outcome(summary: sweeps.Summary, points: int) -> None:
    if summary.runs:
        print(summary_table(summary))
    if summary.failures:
        lines = [f"  {name}: {reason}" for name, reason in summary.failures.items()]
        heading = f"{len(lines)} of {points} points failed. The same command tries them again."
        raise UserError("\n".join([heading, *lines]))
