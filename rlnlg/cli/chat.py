"""Talks with a dialogue model: a reply for each line. A blank line starts a new dialogue.

With --self-play, the model answers itself instead, and each opening line gives {"turns": [...]}.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from absl import flags as absl_flags
from absl.flags import FlagValues

from rlnlg import methods
from rlnlg.cli import common
from rlnlg.text.files import stream_lines
from rlnlg.training.run import Run

USAGE = "rlnlg chat DIR [--self-play FILE] [--system NAME]"


def define_flags(flags: FlagValues) -> None:
    help_text = "a file of opening lines, or - for standard input"
    absl_flags.DEFINE_string("self_play", None, help_text, flag_values=flags)
    common.define_system(flags)
    common.define_device(flags)
    common.define_encoding(flags)


def run(arguments: list[str], flags: FlagValues) -> None:
    common.expect(arguments, USAGE, least=1, most=1)
    Run(arguments[0]).require_method("dialogue")
    common.start_jax(flags)
    speaker = methods.load(arguments[0], flags.system)
    if flags.self_play is not None:
        for lines in common.input_chunks(flags.self_play, flags.encoding):
            for turns, _ in speaker.self_play([line.strip() for line in lines if line.strip()]):
                print(json.dumps({"turns": turns}, ensure_ascii=False), flush=True)
    elif sys.stdin.isatty():
        speaker.reply("Hello")  # Compiles now, so that the first real reply comes at once.
        print("A blank line starts a new dialogue, and Ctrl-D leaves.", file=sys.stderr)
        _converse(speaker.reply, _prompted(stream_lines(None, flags.encoding)))
    else:
        _converse(speaker.reply, stream_lines(None, flags.encoding))


def _converse(reply: Callable[[Sequence[str]], str], lines: Iterable[str]) -> None:
    last_reply = ""
    for line in lines:
        last_reply = reply([last_reply, line]) if line.strip() else ""
        print(last_reply, flush=True)


def _prompted(lines: Iterator[str]) -> Iterator[str]:
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if (line := next(lines, None)) is None:
            return
        yield line
