"""The frozen tables that every model reads: a vector and a rarity for each word."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlnlg.methods.qa.lexicon import SPECIAL_WORDS, UNKNOWN, Lexicon, Words, word_of
from rlnlg.text.offsets import Texts
from rlnlg.text.vectors import learn_vectors, unit_rows


class Knowledge(NamedTuple):
    vectors: Any  # [words, size], zero where nothing is known
    rarity: Any  # [words], inverse document frequency from 0 to 1

    def vectors_of(self, words: Words) -> Any:
        return self.vectors[words.id].astype(np.float32)


def gather_knowledge(
    lexicon: Lexicon, corpora: Sequence[Texts], *, size: int, given: Mapping[str, np.ndarray]
) -> Knowledge:
    """Learns `size` dimensions from the corpora, and joins the `given` vectors to them."""
    words = np.concatenate([lexicon.describe(x.spellings).id[x.tokens] for x in corpora])
    lengths = np.concatenate([texts.lengths for texts in corpora])
    texts = np.repeat(np.arange(len(lengths)), lengths)
    parts = [_align(lexicon, given)]
    if size:
        parts.append(learn_vectors(words, texts, len(lexicon), size))
    vectors = np.hstack(parts).astype(np.float16)  # halves the file that every command opens
    vectors[: len(SPECIAL_WORDS)] = 0
    return Knowledge(vectors, _rarity(words, texts, len(lexicon)))


def _align(lexicon: Lexicon, given: Mapping[str, np.ndarray]) -> np.ndarray:
    """Centred unit rows. Of `Paris` and `paris` the first wins, since files go by frequency."""
    size = len(next(iter(given.values()), [0]))
    vectors = np.zeros((len(lexicon), size), np.float32)
    for spelling in reversed(list(given)):
        vectors[lexicon.ids.get(word_of(spelling), UNKNOWN)] = given[spelling]
    known = vectors.any(axis=1)
    vectors[known] -= vectors.sum(axis=0) / max(int(known.sum()), 1)
    return unit_rows(vectors)


def _rarity(words: np.ndarray, texts: np.ndarray, vocabulary: int) -> np.ndarray:
    holding = np.bincount(np.unique(texts * vocabulary + words) % vocabulary, minlength=vocabulary)
    holding[UNKNOWN] = 0
    return (1 - np.log1p(holding) / np.log(texts[-1] + 2)).astype(np.float32)
