"""What the models know of a token: its word, and traits that also hold for words never seen."""

import enum
import json
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlnlg.text.offsets import TOKEN, Texts

PAD, UNKNOWN, HUMAN_TAG, GENERATED_TAG = range(4)
SPECIAL_WORDS = ("<pad>", "<unk>", "<d_true>", "<d_gen>")
SUFFIXES = 2048
LETTERS = 256
LETTERS_PER_WORD = 10
_STEM_LETTERS = 5
_DIGIT = re.compile(r"\d")


class Shape(enum.IntEnum):
    NONE = 0
    LOWER = enum.auto()
    CAPITALISED = enum.auto()
    INITIAL = enum.auto()
    UPPER = enum.auto()
    CASELESS = enum.auto()
    YEAR = enum.auto()
    NUMBER = enum.auto()
    WITH_DIGITS = enum.auto()
    STOP = enum.auto()
    MARK = enum.auto()


class Words(NamedTuple):
    """Tokens as integer arrays of one shape. Padding is zero in every field."""

    id: Any  # in the lexicon
    form: Any  # a hash of the lower-cased token, so that two unknown words can match
    stem: Any  # a hash of its first letters
    suffix: Any
    shape: Any
    letters: Any  # or a pretrained model's pieces, along one more axis of LETTERS_PER_WORD

    @property
    def present(self) -> Any:
        """Tokens and the domain tag."""
        return self.id != PAD

    @property
    def real(self) -> Any:
        """Tokens alone."""
        return self.form != 0

    def take(self, index: Any) -> Words:
        return Words(*(field[index] for field in self))


class Lexicon:
    """The words that have a vector, by falling frequency, after the special ones."""

    def __init__(self, words: Sequence[str]):
        self.words = list(words)

    @classmethod
    def count(
        cls, corpora: Sequence[Texts], others: Iterable[str] = (), *, min_count: int, size: int
    ) -> Lexicon:
        """The corpora's frequent words and then, while there is room, the `others`."""
        counts: Counter[str] = Counter()
        for texts in corpora:
            for spelling, count in zip(texts.spellings, np.bincount(texts.tokens), strict=True):
                counts[word_of(spelling)] += int(count)
        frequent = (word for word, count in counts.most_common() if count >= min_count)
        words = dict.fromkeys([*SPECIAL_WORDS, *frequent, *map(word_of, others)])
        return cls(list(words)[: size + len(SPECIAL_WORDS)])

    @classmethod
    def from_tokenizer(cls, serialized: str) -> Lexicon:
        ids = json.loads(serialized)["model"]["vocab"]
        return cls(sorted(ids, key=ids.get))

    def to_tokenizer(self) -> str:
        """The run's `tokenizer.json`, with which the tokenizers library gives the same ids."""
        from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

        tokenizer = Tokenizer(models.WordLevel(self.ids, unk_token=SPECIAL_WORDS[UNKNOWN]))
        zeros = normalizers.Replace(Regex(_DIGIT.pattern), "0")
        tokenizer.normalizer = normalizers.Sequence(
            [normalizers.NFKC(), normalizers.Lowercase(), zeros]
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(TOKEN), "removed", invert=True)
        return tokenizer.to_str()

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    def describe(self, spellings: Sequence[str]) -> Words:
        """One entry for each spelling and then one of padding, which index -1 picks."""
        rows = np.zeros((len(spellings) + 1, 5 + LETTERS_PER_WORD), np.int32)
        for row, spelling in zip(rows, spellings, strict=False):
            traits = self._traits(spelling)
            row[: len(traits)] = traits
        return Words._make([*rows[:, :5].T, rows[:, 5:]])

    def _traits(self, spelling: str) -> list[int]:
        form, word = form_of(spelling), word_of(spelling)
        return [
            self.ids.get(word, UNKNOWN),
            _hash(form),
            _hash(stem_of(spelling)),
            1 + _hash(word[-3:]) % (SUFFIXES - 1),
            _shape(spelling),
            *(1 + ord(letter) % (LETTERS - 1) for letter in spelling[:LETTERS_PER_WORD]),
        ]


def form_of(spelling: str) -> str:
    return unicodedata.normalize("NFKC", spelling).lower().encode(errors="replace").decode()


def word_of(spelling: str) -> str:
    """Numbers with as many digits share one word."""
    return _DIGIT.sub("0", form_of(spelling))


def _hash(text: str) -> int:
    return 1 + zlib.crc32(text.encode()) % (2**31 - 2)


def stem_of(spelling: str) -> str:
    """Crude, but it needs no language: the first letters, less an English ending."""
    form = form_of(spelling)
    if not form.isalpha():
        return form
    return (re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", form))[:_STEM_LETTERS]


def _shape(spelling: str) -> Shape:
    if spelling in ".!?。！？।؟":
        return Shape.STOP
    if not spelling[0].isalnum():
        return Shape.MARK
    if re.fullmatch(r"(1\d|20)\d\d", spelling):
        return Shape.YEAR
    if _DIGIT.search(spelling):
        return Shape.NUMBER if re.fullmatch(r"[\d.,]+", spelling) else Shape.WITH_DIGITS
    if spelling.isupper():
        return Shape.INITIAL if len(spelling) == 1 else Shape.UPPER
    if spelling[0].isupper():
        return Shape.CAPITALISED
    return Shape.LOWER if spelling[0].islower() else Shape.CASELESS
