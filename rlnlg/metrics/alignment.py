"""How much a text reuses its own words (Dethlefs and Cuayáhuitl, 2010, equation 1)."""

import re
from collections import Counter

# Penn Treebank tags of nouns, verbs, prepositions, adjectives and adverbs.
_CONTENT_TAGS = ("NN", "VB", "IN", "TO", "JJ", "RB")


def content_words(text: str) -> list[str]:
    """The words that the score considers, in lower case. The tagger knows only English."""
    from textblob.en import tag  # Takes a second to import.

    # In lower case, the tagger does not take a sentence's first word for a name.
    tagged = tag(text.lower())
    return [w for w, pos in tagged if pos.startswith(_CONTENT_TAGS) and re.search(r"[^\W\d]", w)]


def alignment_score(text: str) -> float:
    """The percentage of content words that are in a lexical chain: that occur more than once.

    >>> alignment_score("Turn left. Turn right.")
    50.0
    """
    counts = Counter(content_words(text))
    chained = sum(count for count in counts.values() if count > 1)
    return 100 * chained / counts.total() if counts else 0.0
