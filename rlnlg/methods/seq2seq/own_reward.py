"""A user's reward: loading `FILE.py:NAME`, and turning its faults into messages."""

import copy
import sys
import traceback
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.seq2seq.data import TokenExamples
from rlnlg.methods.seq2seq.rewards import TextReward, TokenReward, Tokens, reward_error
from rlnlg.text.pairs import Pair

_MODULE = "rlnlg_own_reward"


def load_reward(config: ConfigDict) -> TokenReward | TextReward | None:
    """Runs the file that `--reward` names. Only training may call this, never reading a run."""
    if not config.inputs.reward:
        return None
    file, _, name = config.inputs.reward.rpartition(":")
    if not name.isidentifier() or not Path(file).is_file():
        raise UserError(f"--reward {config.inputs.reward}: expected FILE.py:NAME, and a real file.")
    function = _run_file(file).get(name)
    if not callable(function):
        raise UserError(f"--reward: {file} defines no function called {name}.")
    if isinstance(function, TokenReward):
        return TokenReward(_OnTokens(function, file))
    return _OnText(function, file, config.data.source, config.data.target)


def _run_file(file: str) -> dict[str, Any]:
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)  # Dataclasses look themselves up.
    module.__file__ = file
    if (folder := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(folder)  # Like a script, it may import its neighbours.
    try:
        # Not an import, whose cached bytecode can miss an edit made within the same second.
        exec(compile(Path(file).read_bytes(), file, "exec"), vars(module))
    except Exception as error:  # Whatever the user's file raises is the user's to fix.
        raise UserError(f"--reward: loading {file} {_raised(error, file)}.") from error
    return vars(module)


@dataclass(frozen=True)
class _OnTokens:
    reward: TokenReward
    file: str

    def __call__(self, outputs: Tokens, examples: TokenExamples) -> Array:
        try:
            scores = jnp.asarray(self.reward(outputs, examples), jnp.float32)
        except Exception as error:
            raise UserError(f"The own reward {_raised(error, self.file)}.") from error
        if scores.shape != outputs.shape[:1]:
            raise UserError(f"The own reward gave shape {scores.shape} for {len(outputs)} outputs.")
        return scores


@dataclass(frozen=True)
class _OnText:
    function: Callable[[list[str], list[dict[str, Any]]], Any]
    file: str
    source_name: str
    target_name: str

    def __call__(self, outputs: list[str], pairs: list[Pair]) -> list[float]:
        scores, problem = self.attempt(outputs, pairs)
        if not problem:
            return scores
        # Halving finds the example to blame. If it takes both halves to fail, the first is named.
        while len(outputs) > 1:
            middle = len(outputs) // 2
            for half in (slice(middle), slice(middle, None)):
                if narrower := self.attempt(outputs[half], pairs[half])[1]:
                    outputs, pairs, problem = outputs[half], pairs[half], narrower
                    break
            else:
                break
        raise reward_error("own", problem, outputs[0], pairs[0])

    def attempt(self, outputs: list[str], pairs: list[Pair]) -> tuple[list[float], str]:
        """The scores, or what is wrong."""
        try:
            returned = self.function(list(outputs), [self.example(pair) for pair in pairs])
            scores = list(returned) if np.iterable(returned) else None
            if scores is None:
                return [], f"returned {returned!r:.40}, not a list of numbers,"
            if len(scores) != len(outputs):
                return [], f"returned the wrong count ({len(scores)} for {len(outputs)} outputs)"
            return [float(score) for score in scores], ""
        except Exception as error:
            return [], _raised(error, self.file)

    def example(self, pair: Pair) -> dict[str, Any]:
        """Every field of the record, copied so that the reward cannot change the data."""
        texts: dict[str, Any] = dict.fromkeys(("source", self.source_name), pair.source)
        if pair.targets:
            texts |= dict.fromkeys(("target", self.target_name), pair.targets[0])
        return texts | {"targets": list(pair.targets)} | copy.deepcopy(dict(pair.fields or {}))


def _raised(error: Exception, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f" at line {lines[-1]}" if lines else ""
    message = str(error).partition("\n")[0]
    return f"raised {type(error).__name__}{place} ({message})"
