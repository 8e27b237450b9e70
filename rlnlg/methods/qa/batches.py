"""Training batches. Each is a function of the seed and the step."""

import jax
import numpy as np
from jaxtyping import Array

from rlnlg.methods.qa.crops import Corpus, Crop, Spans
from rlnlg.methods.qa.data import Part
from rlnlg.methods.qa.lexicon import Words
from rlnlg.methods.qa.model import Models


class Answers:
    """Answers in their paragraphs, served in a new order each epoch."""

    def __init__(self, paragraphs: Corpus, spans: Spans, *, longest: int, seed: int) -> None:
        self.paragraphs, self.seed = paragraphs, seed
        self.spans = spans._replace(last=np.minimum(spans.last, spans.first + longest - 1))
        self._orders: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.spans.text)

    def rows(self, step: int, size: int) -> np.ndarray:
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), len(self))
        self._orders = {epoch: self._order(epoch) for epoch in set(epochs.tolist())}
        pairs = zip(epochs.tolist(), places, strict=True)
        return np.array([self._orders[epoch][place] for epoch, place in pairs])

    def crop(self, rows: np.ndarray, width: int, step: int | None = None) -> Crop:
        """Centred on the answers or, given a step, placed around them at random."""
        random = None if step is None else np.random.default_rng([self.seed, 0, step])
        return self.paragraphs.crop(self.spans.take(rows), width, random)

    def _order(self, epoch: int) -> np.ndarray:
        if epoch in self._orders:
            return self._orders[epoch]
        return np.random.default_rng([self.seed, 1, epoch]).permutation(len(self))


class Labelled(Answers):
    """Answers that people chose, with their questions."""

    def __init__(self, models: Models, part: Part, seed: int = 0) -> None:
        self._asked, spans = part.located()
        self._questions = models.corpus(part.questions)
        paragraphs = models.corpus(part.paragraphs)
        super().__init__(paragraphs, spans, longest=models.longest_answer, seed=seed)

    def questions(self, rows: np.ndarray, width: int) -> Words:
        return self._questions.window(self._asked[rows], width)


def in_order(count: int, size: int, most: int) -> list[np.ndarray]:
    """Full batches of at most `most` rows in all, spread evenly over `count` rows."""
    size = min(size, count)
    total = min(count, max(most, size)) // size * size
    return list(np.linspace(0, count - 1, total).round().astype(int).reshape(-1, size))


def mean_of(values: list[Array]) -> float:
    return float(np.mean(jax.device_get(values)))
