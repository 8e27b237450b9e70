"""Prints the results of a run or a sweep, and writes report.html and CSV files into its folder.

It may be used while training goes on.
"""

import logging

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg import sweeps
from rlnlg.cli import common
from rlnlg.report.table import published_figures, summary_table
from rlnlg.training import tensorboard

USAGE = "rlnlg report DIR [--tensorboard]"

_LOG = logging.getLogger(__name__)


def define_flags(flags: FlagValues) -> None:
    help_text = "also write each run's metrics as TensorBoard events"
    absl_flags.DEFINE_bool("tensorboard", False, help_text, flag_values=flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=1)
    summary = sweeps.summarise(arguments[0])
    if summary.runs:
        print(summary_table(summary, published_figures(summary)))
    for name, reason in summary.failures.items():
        _LOG.warning("%s has no results. %s", name, reason)
    if flags.tensorboard:
        for each in (run for runs in summary.begun.values() for run in runs):
            with tensorboard.event_writer(each) as write:
                write(each.log("metrics"))

    from rlnlg.report.page import write_report  # The table need not wait for matplotlib.

    _LOG.info("Wrote %s, and CSV files beside it.", write_report(arguments[0]))
