"""Prints a run's results on its own test part or, with --data, on other data."""

import json

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg import methods
from rlnlg.cli import common, configure
from rlnlg.errors import UserError
from rlnlg.report.table import results_table
from rlnlg.training.run import Run
from rlnlg.training.settings import require_choice

USAGE = "rlnlg evaluate DIR [--data PATH] [--json]"


def define_flags(flags: FlagValues) -> None:
    help_text = "other data: its test files, or all of it if none is named so"
    absl_flags.DEFINE_string("data", None, help_text, flag_values=flags)
    absl_flags.DEFINE_bool("json", False, "print the form of results.json", flag_values=flags)
    configure.define_overrides(flags, "says how to read --data, as in --config.data.source=de")
    common.define_system(flags)
    common.define_device(flags)
    common.define_encoding(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=1)
    overrides = configure.parse_overrides(Run(arguments[0]).config, flags.override)
    if overrides and not (flags.data and all(key.startswith("data.") for key in overrides)):
        raise UserError("evaluate can change only --config.data.KEY, and only with --data.")
    settings = {key.removeprefix("data."): value for key, value in overrides.items()}
    if flags.encoding:
        settings["encoding"] = flags.encoding
    if flags.data:
        common.start_jax(flags)
    results = methods.evaluate(arguments[0], flags.data, **settings)
    if flags.system:
        require_choice("--system", flags.system, results)
        results = {flags.system: results[flags.system]}
    print(json.dumps(results, indent=2) if flags.json else results_table(results))
