"""Says what is going wrong with RL, while there is still time to stop it."""

import logging
import statistics
from collections import Counter, deque
from collections.abc import Sequence

from rlnlg.methods.seq2seq.scoring import Scored

_LOG = logging.getLogger(__name__)
_STEPS_REMEMBERED = 20
_TOO_MANY_ALIKE = 0.95
_COLLAPSED = 0.5  # The share of inputs that get one text.


class Watch:
    """Gives each warning once. It changes nothing, so it has no place in a checkpoint."""

    def __init__(self, steps: int) -> None:
        self._alike: deque[float] = deque(maxlen=max(1, min(steps, _STEPS_REMEMBERED)))
        self._said: set[str] = set()

    def step(self, alike: float) -> None:
        """`alike` is the share of inputs whose samples all earned the same."""
        self._alike.append(alike)
        share = statistics.fmean(self._alike)
        if len(self._alike) == self._alike.maxlen and share >= _TOO_MANY_ALIKE:
            self._warn(
                "For %.0f%% of inputs all samples score alike, so RL has little to learn from. "
                "Unless the task is solved, grade the reward or raise rl.temperature.",
                100 * share,
            )

    def validation(self, now: Scored, start: Scored) -> None:
        reward, first = (scored.scores["reward"].mean() for scored in (now, start))
        if reward < first:
            self._warn(
                "RL has fallen below its starting model: a validation reward of %.4g against %.4g. "
                "If it stays there, lower rl.optimizer.learning_rate or raise rl.kl.",
                reward,
                first,
            )
        if text := collapsed_to(now):
            self._warn(
                "Outputs have collapsed to one text: most validation inputs get %s. "
                "Raise rl.kl, or use a reward that depends on the input.",
                text,
            )

    def _warn(self, message: str, *values: object) -> None:
        if message not in self._said:
            self._said.add(message)
            _LOG.warning(message, *values)


def collapsed_to(scored: Scored) -> str | None:
    """The quoted text that most inputs get, unless the targets are as uniform, like labels."""
    text, share = _commonest(scored.outputs)
    targets = [pair.targets[0] for pair in scored.corpus.pairs if pair.targets]
    natural = _commonest(targets)[1] if targets else 1 / len(scored.outputs)
    return repr(text[:100]) if share > natural + _COLLAPSED * (1 - natural) else None


def _commonest(texts: Sequence[str]) -> tuple[str, float]:
    ((text, count),) = Counter(texts).most_common(1)
    return text, count / len(texts)
