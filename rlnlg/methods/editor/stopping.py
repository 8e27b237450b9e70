"""Choosing, on validation data, by how much an edit must beat stopping."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int
from ml_collections import ConfigDict

from rlnlg.methods.editor.data import Window
from rlnlg.methods.editor.episodes import Episodes, Policy
from rlnlg.methods.editor.reviser import Reviser
from rlnlg.methods.editor.rewards import bleu
from rlnlg.methods.editor.windows import Words
from rlnlg.nn.protocol import Tree

_MARGINS = np.concatenate([np.arange(-8, 40) / 400, np.geomspace(0.1, 3, 16)])


class Stopping(NamedTuple):
    margin: float
    bleu: float  # On the validation windows.


def choose_margin(
    reviser: Reviser,
    params: Tree,
    windows: Sequence[Window],
    drafts: Sequence[Words] | None,
    settings: ConfigDict,
) -> Stopping:
    """The margin with the best BLEU, among those that leave enough right sources alone.

    A higher margin only cuts an episode short, so one run at the lowest shows them all.
    """
    margins = _MARGINS if settings.tune_margin else np.zeros(1)
    policy = Policy(params, float(margins[0]))
    sources, targets = map(list, zip(*windows, strict=True))
    starts = sources if drafts is None else drafts
    texts = np.stack(
        [
            np.asarray(episode.texts)[_steps_taken(episode, margins)]
            for episode in reviser.episodes(policy, sources, starts)
        ]
    )
    wanted = reviser.lexicon.encode(sources, starts, targets)[2].padded(width=reviser.width)
    scores = np.mean(jax.jit(bleu)(texts, np.broadcast_to(wanted[:, None], texts.shape)), axis=0)

    allowed = np.ones(len(margins), bool)
    if drafts is None and settings.tune_margin:
        clean = reviser.episodes(policy, targets, targets, limits=[1] * len(targets))
        spared = np.mean([_steps_taken(episode, margins) == 0 for episode in clean], axis=0)
        allowed = spared >= min(settings.keep_clean, spared.max())
    # Of equally good margins, take the one nearest zero.
    best = max(np.flatnonzero(allowed), key=lambda index: (scores[index], -abs(margins[index])))
    return Stopping(float(margins[best]), float(scores[best]))


def _steps_taken(episode: Episodes, margins: np.ndarray) -> Int[np.ndarray, " margins"]:
    weakest_yet = np.minimum.accumulate(episode.leads[: episode.steps])
    return (weakest_yet > margins[:, None]).sum(axis=1)
