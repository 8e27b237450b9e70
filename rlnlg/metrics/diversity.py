"""How varied a set of texts is."""

from collections import Counter
from collections.abc import Sequence

from rlnlg.text.words import split_words


def distinct(texts: Sequence[str], n: int) -> float:
    """Different n-grams over all tokens (Li et al., 2016). It falls as the texts grow in number.

    Tokens are words and marks in lower case, and characters in scripts without spaces.

    >>> distinct(["I know.", "i know it"], 2)
    0.5
    """
    rows = [tokens(text) for text in texts]
    ngrams = {tuple(row[i : i + n]) for row in rows for i in range(len(row) - n + 1)}
    return len(ngrams) / max(sum(map(len, rows)), 1)


def commonest_share(texts: Sequence[str]) -> float:
    """The share of the texts that have the commonest wording."""
    return max(Counter(map(wording, texts)).values()) / len(texts)


def tokens(text: str) -> list[str]:
    return [token.strip() for token in split_words(text.casefold())]


def wording(text: str) -> tuple[str, ...]:
    """A text's words, whatever its case and punctuation."""
    return tuple(token for token in tokens(text) if any(map(str.isalnum, token)))
