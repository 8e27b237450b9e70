"""Revises each line of FILE, or of standard input, with a trained editor."""

from typing import TYPE_CHECKING

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg import methods
from rlnlg.cli import common
from rlnlg.errors import UserError
from rlnlg.training.run import Run

if TYPE_CHECKING:
    from rlnlg.methods.editor.use import Revision

USAGE = "rlnlg edit DIR [FILE] [--draft] [--trace]"


def define_flags(flags: FlagValues) -> None:
    absl_flags.DEFINE_bool("draft", False, "print the draft alone", flag_values=flags)
    absl_flags.DEFINE_bool("trace", False, "show each edit and its Q-value", flag_values=flags)
    common.define_system(flags)
    common.define_device(flags)
    common.define_encoding(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=2)
    file = arguments[1] if len(arguments) > 1 else None
    if flags.draft and (flags.trace or flags.system):
        raise UserError("--draft makes no edits, so it goes with neither --trace nor --system.")
    Run(arguments[0]).require_method("editor")
    common.start_jax(flags)
    editor = methods.load(arguments[0], "draft" if flags.draft else flags.system)
    for lines in common.input_chunks(file, flags.encoding):
        outputs = map(_trace, editor.revise(lines)) if flags.trace else editor(lines)
        print(*outputs, sep="\n", flush=True)


def _trace(revision: Revision) -> str:
    if not revision.start and not revision.output:
        return ""
    steps = (f"  Q={step.value:+.3f}  {step.edit}: {step.text}" for step in revision.steps)
    return "\n".join([f"start:  {revision.start}", *steps, f"output: {revision.output}"])
