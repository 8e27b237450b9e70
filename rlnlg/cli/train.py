"""Trains a method in a run folder and prints its test results. The same command resumes.

METHOD is editor, dialogue, wayfinding, qa or seq2seq.
"""

from absl.flags import FlagValues

from rlnlg import methods
from rlnlg.cli import common, configure
from rlnlg.errors import UserError
from rlnlg.report.table import results_table

USAGE = "rlnlg train METHOD --workdir DIR [--data PATH] [--preset NAME] [--config.a.b=VALUE]"

define_flags = configure.define_flags


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=1)
    config = configure.method_config(arguments[0], flags)
    if not flags.workdir:
        raise UserError("train needs --workdir, a folder for the run.")
    common.start_jax(flags, announce=True)
    print(results_table(methods.train(config, flags.workdir)))
