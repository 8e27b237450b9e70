"""Writes an output for each input line with a seq2seq run. Decoding is greedy, unless told.

With --n-best, a line holds that many outputs, divided by tabs.
"""

import sys

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg import methods
from rlnlg.cli import common
from rlnlg.errors import UserError
from rlnlg.training.run import Run

USAGE = "rlnlg generate DIR [FILE] [--beam N] [--temperature T]"

_INTEGERS = {
    "beam": "the width of a beam search",
    "n_best": "outputs for each line: the best of the beam, or samples",
    "top_k": "sample from only this many likeliest tokens",
    "no_repeat_ngram": "never write a run of this many tokens twice",
    "max_length": "of an output, in tokens; the run's data.max_length, unless given",
}
_FLOATS = {
    "length_penalty": "rank the beam by log p / length ** this",
    "temperature": "sample, at this temperature",
    "top_p": "sample from only the likeliest tokens that add up to this probability",
}


def define_flags(flags: FlagValues) -> None:
    for name, help_text in _INTEGERS.items():
        absl_flags.DEFINE_integer(name, None, help_text, flag_values=flags)
    for name, help_text in _FLOATS.items():
        absl_flags.DEFINE_float(name, None, help_text, flag_values=flags)
    absl_flags.DEFINE_integer("seed", None, "of the samples", lower_bound=0, flag_values=flags)
    common.define_system(flags)
    common.define_device(flags)
    common.define_encoding(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=2)
    file = arguments[1] if len(arguments) > 1 else None
    Run(arguments[0]).require_method("seq2seq")
    if flags.seed is not None and not flags.temperature:
        raise UserError("--seed needs a --temperature above 0. Other decoding has no chance in it.")
    given = (name for name in _INTEGERS | _FLOATS if flags[name].present)
    options = {name: getattr(flags, name) for name in given}
    common.start_jax(flags)
    import jax

    from rlnlg.training.generation import Decoding

    Decoding(**options)  # Refuses bad options before anyone waits or types.
    writer = methods.load(arguments[0], flags.system)
    for number, lines in enumerate(common.input_chunks(file, flags.encoding)):
        key = None
        if flags.temperature:
            key = jax.random.fold_in(jax.random.key(flags.seed or 0), number)
        for outputs in writer.n_best(lines, key, **options):
            print("\t".join(outputs))
        sys.stdout.flush()
