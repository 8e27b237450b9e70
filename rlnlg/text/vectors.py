"""Word vectors: read from a GloVe file, or learnt by counting neighbours in plain text."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from rlnlg.errors import UserError
from rlnlg.text.files import stream_lines

_CONTEXT_WORDS = 6000  # only frequent words serve as neighbours; rarer ones add noise and time
_CONTEXT_SMOOTHING = 0.75  # of Levy et al. (2015), against PMI's liking for rare neighbours
_TOPIC_REACH = 6
_CELL = re.compile(r"[^ \t]+")  # other kinds of space are words in fastText's files


def read_vectors(
    path: Path, encoding: str | None = None
) -> Mapping[str, Float[np.ndarray, " size"]]:
    """GloVe text: a word and its numbers on each line. A word2vec or fastText header may lead."""
    vectors: dict[str, np.ndarray] = {}
    size = 0
    for number, line in enumerate(stream_lines(path, encoding), 1):
        cells = _CELL.findall(line)
        if not cells or (not vectors and len(cells) == 2 and "".join(cells).isdigit()):
            continue
        size = size or len(cells) - 1
        # A few words of the largest GloVe file hold spaces, so count from the right.
        word, vector = cells[:-size], _numbers(cells[-size:])
        if not size or not word or vector is None or (word[1:] and _numbers(word[1:]) is not None):
            raise UserError(
                f"{path}, line {number}: expected a word and {size or 'its'} finite numbers, "
                "separated by spaces."
            )
        vectors.setdefault(" ".join(word), vector)
    if not vectors:
        raise UserError(f"{path} holds no word vectors.")
    return vectors


def learn_vectors(
    words: Int[np.ndarray, " tokens"], texts: Int[np.ndarray, " tokens"], vocabulary: int, size: int
) -> Float[np.ndarray, "vocabulary size"]:
    """Truncated SVDs of positive PMI. `words` are ids by falling frequency, -1 for none.

    Half of a vector comes from which word stands one or two places to the left or right, which
    tells its grammatical and semantic class. The other half comes from the words nearby in any
    order, which tell its topic. `texts` numbers the text of each token.
    """
    reach = range(1, _TOPIC_REACH + 1)
    before = [_neighbours(words, texts, vocabulary, -distance) for distance in reach]
    after = [_neighbours(words, texts, vocabulary, distance) for distance in reach]
    by_place = sparse.hstack([_positive_pmi(counts) for counts in before[:2] + after[:2]])
    by_topic = _positive_pmi(sum(before + after))
    return np.hstack([_factorise(by_place, size // 2), _factorise(by_topic, size - size // 2)])


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)


def _numbers(cells: list[str]) -> np.ndarray | None:
    try:
        numbers = np.array(cells, np.float32)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _neighbours(
    words: np.ndarray, texts: np.ndarray, vocabulary: int, distance: int
) -> sparse.csr_array:
    neighbours = np.roll(words, -distance)
    keep = (texts == np.roll(texts, -distance)) & (words >= 0)
    keep &= (neighbours >= 0) & (neighbours < _CONTEXT_WORDS)
    ones, shape = np.ones(keep.sum(), np.float32), (vocabulary, min(vocabulary, _CONTEXT_WORDS))
    return sparse.csr_array((ones, (words[keep], neighbours[keep])), shape)


def _positive_pmi(counts: sparse.csr_array) -> sparse.csr_array:
    smoothed = counts.sum(axis=0) ** _CONTEXT_SMOOTHING
    cells = counts.tocoo()
    expected = counts.sum(axis=1)[cells.row] * smoothed[cells.col] / smoothed.sum()
    cells.data = np.maximum(np.log(cells.data / expected), 0)
    cells.eliminate_zeros()
    return cells.tocsr()


def _factorise(matrix: sparse.csr_array, size: int) -> np.ndarray:
    """Centred unit rows of the leading left singular vectors, by randomised subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], size + 16), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis)).Q
    left, singular, _ = np.linalg.svd(matrix @ basis, full_matrices=False)
    seen = np.diff(matrix.tocsr().indptr)[:, None] > 0
    rows = unit_rows(left[:, :size] * np.sqrt(singular[:size]) * seen)
    rows = unit_rows((rows - rows.sum(axis=0) / max(seen.sum(), 1)) * seen)
    return np.pad(rows, ((0, 0), (0, size - rows.shape[1]))).astype(np.float32)
