"""What counts as a word, in scripts with and without spaces."""

from functools import lru_cache

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"(?:(?![{_UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}])+"

# The `regex` module and the tokenizers library read these two patterns alike.
UNSPACED_CHARACTER = rf"[{_UNSPACED}]"
WORD = rf" ?(?:(?:(?<= )')?{_LETTERS}(?:[-'’.,:/&]{_LETTERS})*|<unk>|-+|\.+|\S)"

_WORD = regex.compile(WORD)
_CONTROLS = regex.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_UNIT = regex.compile(rf"{UNSPACED_CHARACTER}|[^\s{_UNSPACED}]+")


def tidy(text: str) -> str:
    """One line, with single spaces."""
    return " ".join(text.split())


def printable(text: str) -> str:
    """`tidy`, less the colour and control codes that a model would learn to send to a terminal."""
    return tidy(text if text.isprintable() else _CONTROLS.sub("", text))


def split_words(text: str) -> list[str]:
    """Words and marks, each with the space before it, so that joining them gives the text back.

    >>> split_words("It's 3.5 km, no?")
    [" It's", ' 3.5', ' km', ',', ' no', '?']
    """
    return [word for run in text.split() for word in _split_run(run)]


@lru_cache(maxsize=1 << 18)
def _split_run(run: str) -> list[str]:
    """The cache saves time, and memory too, since a corpus then shares its words' strings."""
    return _WORD.findall(" " + run)


def join_words(words: list[str]) -> str:
    return "".join(words).strip()


def units(text: str) -> list[str]:
    """What metrics count: runs between spaces, and single characters in unspaced scripts."""
    return text.split() if text.isascii() else _UNIT.findall(text)


def is_unspaced(text: str) -> bool:
    """Whether the text holds a script that is written without spaces."""
    return not text.isascii() and regex.search(UNSPACED_CHARACTER, text) is not None
