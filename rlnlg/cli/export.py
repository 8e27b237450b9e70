"""Writes a run's T5 as a folder that transformers loads, with any adapters merged in."""

import logging

from absl.flags import FlagValues

from rlnlg import methods
from rlnlg.cli import common
from rlnlg.errors import UserError
from rlnlg.training.pretrained import holds_t5
from rlnlg.training.run import Run

USAGE = "rlnlg export DIR OUT [--system NAME]"

_LOG = logging.getLogger(__name__)


def define_flags(flags: FlagValues) -> None:
    common.define_system(flags)
    common.define_device(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=2, most=2)
    folder, out = arguments
    if not holds_t5(Run(folder)):
        raise UserError(f"{folder} holds no T5. Only a run that began with --pretrained exports.")
    common.start_jax(flags)
    from rlnlg.training.pretrained.export import export

    tokenizer, model, params = methods.load(folder, flags.system).generator
    export(tokenizer, model, params, out)
    _LOG.info("Wrote %s", out)
