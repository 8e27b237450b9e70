"""Flags and small jobs that several commands share."""

import itertools
import logging
import sys
from collections.abc import Iterator
from pathlib import Path

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg.errors import UserError
from rlnlg.text.files import stream_lines

_LOG = logging.getLogger(__name__)
_LINES_AT_ONCE = 2048


def define_device(flags: FlagValues) -> None:
    help_text = "the best that JAX finds, unless given"
    absl_flags.DEFINE_enum("device", None, ["cpu", "gpu", "tpu"], help_text, flag_values=flags)


def define_encoding(flags: FlagValues) -> None:
    help_text = "of the input, if it is not UTF-8, UTF-16 or Windows-1252"
    absl_flags.DEFINE_string("encoding", None, help_text, flag_values=flags)


def define_system(flags: FlagValues) -> None:
    help_text = "a row of the run's results; the full method, unless given"
    absl_flags.DEFINE_string("system", None, help_text, flag_values=flags)


def expect(arguments: list[str], usage: str, *, least: int, most: int | None) -> None:
    """Checks the number of positional arguments."""
    if len(arguments) < least or (most is not None and len(arguments) > most):
        raise UserError(f"usage: {usage}")


def start_jax(flags: FlagValues, *, announce: bool = False) -> None:
    """Imports JAX and prepares the device. Call it once the arguments are known to be sound."""
    from rlnlg.training import devices

    description = devices.prepare(flags.device)
    if announce:
        _LOG.info("Devices: %s", description)


def input_chunks(file: str | None, encoding: str | None) -> Iterator[list[str]]:
    """The lines of a file or of standard input, in lists. Someone typing gets a line at a time."""
    path = None if file in (None, "-") else Path(str(file))
    typed = path is None and sys.stdin.isatty()
    lines = stream_lines(path, encoding)
    return map(list, itertools.batched(lines, 1 if typed else _LINES_AT_ONCE, strict=False))
