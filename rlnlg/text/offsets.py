"""Texts cut into words that remember where they came from, so an answer is always a slice."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import regex
from jaxtyping import Bool, Int

from rlnlg.text.words import UNSPACED_CHARACTER

# The `regex` module and the tokenizers library read this pattern alike.
TOKEN = rf"\d+(?:[.,]\d+)+|(?:(?!{UNSPACED_CHARACTER})\w)+|\S\p{{M}}*"

_TOKEN = regex.compile(TOKEN)
_WIDE = rf"{UNSPACED_CHARACTER}|[\u3000-\u303f\u30fc\uff00-\uffef]"
_UNWANTED_SPACE = regex.compile(
    rf" (?=[-–/.,;:?!%'’”)\]]|{_WIDE})|(?<=[-–/$£€“(\[]|{_WIDE}) "
    r"|(?<=['’]) (?=(?:s|t|re|ve|ll|d)\b)"
)


@dataclass(frozen=True)
class Texts:
    """Many texts in flat arrays. Text `i` owns the tokens from `bounds[i]` to `bounds[i + 1]`."""

    strings: list[str]
    spellings: list[str]  # each distinct token once
    tokens: Int[np.ndarray, " tokens"]  # indices into `spellings`
    offsets: Int[np.ndarray, "tokens 2"]  # the characters that a token covers in its own text
    bounds: Int[np.ndarray, " texts+1"]

    def __len__(self) -> int:
        return len(self.strings)

    @property
    def lengths(self) -> Int[np.ndarray, " texts"]:
        return np.diff(self.bounds)

    @property
    def follows_no_space(self) -> Bool[np.ndarray, " tokens"]:
        ends_before = np.append([-1], self.offsets[:, 1])
        ends_before[self.bounds] = -1
        return self.offsets[:, 0] == ends_before[:-1]

    def covering(self, text: int, start: int, end: int) -> tuple[int, int]:
        """The first and last token that overlap the characters `start:end` of a text."""
        offsets = self.offsets[self.bounds[text] : self.bounds[text + 1]]
        first = offsets[:, 1].searchsorted(start, side="right")
        return int(first), int(offsets[:, 0].searchsorted(end)) - 1

    def characters(self, text: int, first: int, last: int) -> slice:
        """Where the tokens from `first` to `last` lie in their text."""
        origin = self.bounds[text]
        return slice(int(self.offsets[origin + first, 0]), int(self.offsets[origin + last, 1]))

    def words(self, text: int) -> list[str]:
        tokens = self.tokens[self.bounds[text] : self.bounds[text + 1]]
        return [self.spellings[token] for token in tokens]

    def quote(self, text: int, first: int, last: int) -> str:
        return self.strings[text][self.characters(text, first, last)]


def cut_into_words(strings: Iterable[str]) -> Texts:
    """Words, numbers and single marks; in scripts without spaces, single characters."""
    strings = list(strings)
    index: defaultdict[str, int] = defaultdict(lambda: len(index))
    tokens, offsets, bounds = array("i"), array("i"), [0]
    for string in strings:
        for word in _TOKEN.finditer(string):
            tokens.append(index[word[0]])
            offsets.extend(word.span())
        bounds.append(len(tokens))
    return Texts(
        strings, list(index), np.array(tokens), np.array(offsets).reshape(-1, 2), np.array(bounds)
    )


def join_tokens(tokens: Iterable[str]) -> str:
    """Text from tokens that have lost their places, spaced as they usually are.

    >>> join_tokens(["Who", "ran", "Henry", "'", "s", "co", "-", "op", "(", "1901", ")", "?"])
    "Who ran Henry's co-op (1901)?"
    """
    text = regex.sub(r'" ([^"]*?) "', r'"\1"', " ".join(tokens))
    return _UNWANTED_SPACE.sub("", text)
