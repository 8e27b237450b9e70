"""The `rlnlg` program: finds the command, parses its flags and turns errors into messages.

A command is a module with `USAGE`, `define_flags(flags)` and `run(arguments, flags)`. It imports
JAX only inside `run`, so that help and usage errors come at once.
"""

import importlib
import io
import logging
import os
import signal
import sys
from types import ModuleType

from absl import flags as absl_flags

from rlnlg.errors import UserError

COMMANDS = {
    "train": "train a method, and test it",
    "evaluate": "print a run's results, on its own data or on other data",
    "edit": "revise sentences with an editor",
    "generate": "write an output for each input line",
    "chat": "talk with a dialogue model",
    "questions": "write question and answer pairs from documents",
    "answer": "answer questions from documents",
    "route": "give directions on a map",
    "sweep": "train every point of a config file's sweep",
    "report": "write the results of a run or a sweep as a page",
    "export": "write a tuned T5 as a folder that transformers loads",
}

_HELP_FLAGS = {"-h", "--help", "--helpfull", "--helpshort"}


def main() -> None:
    # jaxlib 0.10 logs a page of false alarms about CPU features for each cached program it loads.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))


def run(argv: list[str]) -> int:
    """Runs one command line, and returns its exit status."""
    _log_to_standard_error()
    try:
        _dispatch(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all that it wants. Python would complain again as it closes the stream.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (UserError, absl_flags.Error, OSError) as error:
        print(f"rlnlg: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        resumes = argv[0] in ("train", "sweep")
        print("rlnlg: stopped." + " The same command resumes." * resumes, file=sys.stderr)
        return 128 + getattr(interrupt, "signal_number", signal.SIGINT)
    return 0


def _dispatch(argv: list[str]) -> None:
    if argv and argv[0] in _HELP_FLAGS | {"help"}:
        print(_overview())
        return
    if not argv or argv[0] not in COMMANDS:
        problem = f"There is no command {argv[0]!r}" if argv else "Name a command"
        raise UserError(f"{problem}. The commands are {', '.join(COMMANDS)}.")
    command = importlib.import_module(f"rlnlg.cli.{argv[0]}")
    flags = absl_flags.FlagValues()
    command.define_flags(flags)
    if _HELP_FLAGS & set(argv):
        print(_help(command, flags))
    else:
        command.run(_parse(argv, flags), flags)


def _parse(argv: list[str], flags: absl_flags.FlagValues) -> list[str]:
    """Sets the flags and returns the other arguments.

    The keys of `--config.a.b=VALUE` are not known until the method is, so those flags wait in
    `flags.override`, as `a.b=VALUE`.
    """
    spelled, words = [], iter(argv)
    for word in words:
        name, equals, value = word.partition("=")
        if name.startswith("--config.") and "override" in flags:
            value = value if equals else next(words, "")
            word = f"--override={name.removeprefix('--config.')}={value}"
        elif name.startswith("--") and name != "--":
            word = f"--{name[2:].replace('-', '_')}{equals}{value}"
        spelled.append(word)
    return flags(spelled)[1:]


def _overview() -> str:
    lines = [f"  {name:<10} {summary}" for name, summary in COMMANDS.items()]
    title = "rlnlg: reinforcement learning for text generation\n\nusage: rlnlg COMMAND ...\n"
    return "\n".join([title, *lines, "\n`rlnlg COMMAND --help` gives a command's flags."])


def _help(command: ModuleType, flags: absl_flags.FlagValues) -> str:
    lines = [f"usage: {command.USAGE}", "", str(command.__doc__).strip(), ""]
    for name in sorted(flags):
        default = f" (default: {flags[name].default})" if flags[name].default else ""
        shown = "config.KEY=VALUE" if name == "override" else name.replace("_", "-")
        lines.append(
            f"  --{shown:<17} {flags[name].help.partition(';  ')[0].splitlines()[0]}{default}"
        )
    return "\n".join(lines)


class _StandardError(logging.Handler):
    """Looks the stream up each time, because a progress bar stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " * (record.levelno >= logging.WARNING)
        print(label + record.getMessage(), file=sys.stderr, flush=True)


def _log_to_standard_error() -> None:
    logger = logging.getLogger("rlnlg")
    logger.handlers = [_StandardError()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
