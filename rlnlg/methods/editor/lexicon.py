"""Words as ids that keep every word apart, known or not.

The low bits of an id are an index: into the lexicon or, past its end, into the example's own list
of unknown words. So BLEU and copying are exact for any word. The high bits hold the word's shape
and a hash of its ending, which is all that a network knows of an unknown word.
"""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Int
from ml_collections import ConfigDict

from rlnlg.methods.editor.windows import Words
from rlnlg.text.batching import Sequences
from rlnlg.text.tokenizer import SPECIAL_TOKENS, UNK

PAD_ID, BOS_ID, EOS_ID, UNK_ID = range(len(SPECIAL_TOKENS))
INDICES, SHAPES, ENDINGS = 1 << 20, 8, 256

_PAIRS_TO_ALIGN = 20_000
_SHORTEST_STEM = 3  # With its space.
_LONGEST_ENDING = 4


class Tables(NamedTuple):
    """The lexicon's arrays, which a network takes as frozen inputs."""

    ids: Int[np.ndarray, " words"]
    frequent: Int[np.ndarray, " frequent"]
    forms: Int[np.ndarray, "words forms"]  # Each word in its other case and endings, or padding.


class Lexicon:
    def __init__(
        self, words: Sequence[str], frequent: Sequence[str] = (), endings: Sequence[list[str]] = ()
    ) -> None:
        self.words, self.frequent, self.endings = list(words), list(frequent), list(endings)
        self._ids = {word: _word_id(word, index) for index, word in enumerate(self.words)}

    @classmethod
    def learn(
        cls, texts: Iterable[Words], edits: Sequence[tuple[Words, Words]], settings: ConfigDict
    ) -> Lexicon:
        """The common words of `texts`, and the words and endings that `edits` most often need."""
        counts = Counter(itertools.chain.from_iterable(texts))
        # Words seen once stay unknown, so that the network learns what to do with those.
        words = [w for w, n in counts.most_common(settings.size) if n > 1 and w.strip() != UNK]
        needed, endings = _needed_changes(edits[:: max(1, len(edits) // _PAIRS_TO_ALIGN)])
        known = set(words)
        return cls(
            [*SPECIAL_TOKENS, *words],
            [word for word, _ in needed.most_common() if word in known][: settings.frequent],
            [list(rule) for rule, _ in endings.most_common(settings.endings)],
        )

    def to_output(self) -> dict[str, Any]:
        return {"words": self.words, "frequent": self.frequent, "endings": self.endings}

    def tables(self) -> Tables:
        def forms(word: str) -> list[int]:
            changed = [
                word[: len(word) - len(old)] + new if word.endswith(old) else ""
                for old, new in self.endings
            ]
            return [self._ids.get(form, PAD_ID) for form in (_other_case(word), *changed)]

        return Tables(
            np.array([self._ids[word] for word in self.words], np.int32),
            np.array([self._ids[word] for word in self.frequent], np.int32),
            np.array([forms(word) for word in self.words], np.int32),
        )

    def encode(self, *columns: Sequence[Words]) -> list[Sequences]:
        """Ids for each column, with the end token. The texts of a row share their unknown words."""
        unknown: list[dict[str, int]] = [{} for _ in columns[0]]
        return [Sequences.of(map(self._encode, column, unknown, strict=True)) for column in columns]

    def decode(self, ids: Iterable[int], *texts: Words) -> Words:
        """The words up to the end token. `texts` are the row's columns, as they were encoded."""
        unknown = dict.fromkeys(w for text in texts for w in text if w not in self._ids)
        extra = list(unknown)
        indices = (id % INDICES for id in itertools.takewhile(lambda id: id != EOS_ID, ids))
        words = (
            self.words[i] if i < len(self.words) else extra[i - len(self.words)] for i in indices
        )
        return [" " + UNK if word == UNK else word for word in words]

    def _encode(self, words: Words, unknown: dict[str, int]) -> list[int]:
        def unknown_id(word: str) -> int:
            if word not in unknown:
                unknown[word] = _word_id(word, len(self.words) + len(unknown))
            return unknown[word]

        return [*[self._ids.get(word) or unknown_id(word) for word in words], EOS_ID]


def known_index(ids: Int[Array, "..."], size: int) -> Int[Array, "..."]:
    """Each word's place in a lexicon of `size` words, or `UNK_ID`."""
    index = ids % INDICES
    return index + (index >= size) * (UNK_ID - index)


def shape_and_ending(ids: Int[Array, "..."]) -> tuple[Int[Array, "..."], Int[Array, "..."]]:
    return ids // INDICES % SHAPES, ids // (INDICES * SHAPES)


def _word_id(word: str, index: int) -> int:
    if index < len(SPECIAL_TOKENS):
        return index
    first = word.lstrip()[0]
    kind = 1 if first.isupper() else 2 if first.isdigit() else 0 if first.isalpha() else 3
    shape = 2 * kind + word.startswith(" ")
    ending = zlib.crc32(word[-2:].encode(errors="replace")) % ENDINGS
    return index + INDICES * (shape + SHAPES * ending)


def _other_case(word: str) -> str:
    first = word.startswith(" ")
    return word[:first] + word[first].swapcase() + word[first + 1 :]


def _needed_changes(
    edits: Iterable[tuple[Words, Words]],
) -> tuple[Counter[str], Counter[tuple[str, str]]]:
    """Counts the words that targets bring in, and the changes of ending that explain others."""
    words: Counter[str] = Counter()
    endings: Counter[tuple[str, str]] = Counter()
    for text, target in edits:
        for tag, start, end, first, last in SequenceMatcher(
            None, text, target, False
        ).get_opcodes():
            if tag == "replace" and end - start == last - first == 1:
                stem = sum(
                    itertools.takewhile(
                        bool, map(str.__eq__, text[start], target[first], strict=False)
                    )
                )
                rule = (text[start][stem:], target[first][stem:])
                if stem >= _SHORTEST_STEM and max(map(len, rule)) <= _LONGEST_ENDING:
                    endings[rule] += 1
                    continue
            if tag != "equal":
                words.update(target[first:last])
    return words, endings
