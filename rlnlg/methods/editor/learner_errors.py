"""Made-up English errors of the kinds that learners make, for the demo and for experiments."""

import random
from collections.abc import Collection, Iterator, Sequence

from rlnlg.text.words import join_words, split_words

_ARTICLES = ("a", "an", "the")
_PREPOSITIONS = ("in", "on", "at", "to", "for", "of", "with", "from", "by", "about")
_IRREGULAR_FORMS = (("is", "are"), ("was", "were"), ("has", "have"), ("does", "do"))
_ENDINGS = (("", "s", "ed", "ing"), ("e", "es", "ed", "ing"), ("y", "ies", "ied", "ying"))

KINDS = ("article", "preposition", "word_form", "dropped", "doubled", "swapped")


class LearnerErrors:
    """`vocabulary` keeps a changed word form a real word."""

    def __init__(self, vocabulary: Collection[str], seed: int) -> None:
        self._random = random.Random(seed)
        self._vocabulary = frozenset(vocabulary)

    def __call__(
        self, sentence: str, kinds: Sequence[str] = KINDS, count: int | None = None
    ) -> str:
        """Adds `count` errors, or one to three, at different words.

        Each is equally likely to be of any of the `kinds` that the sentence has room for.
        """
        words = split_words(sentence)
        free = {place for place, word in enumerate(words) if word[0] == " " and word[1:].isalpha()}
        for _ in range(count or self._random.randint(1, 3)):
            for kind in self._random.sample(kinds, len(kinds)):
                if self._add(kind, words, free):
                    break
        return join_words(words)

    def _add(self, kind: str, words: list[str], free: set[int]) -> bool:
        for place in self._random.sample(sorted(free), len(free)):
            if kind == "swapped":
                if place + 1 not in free or words[place] == words[place + 1]:
                    continue
                words[place], words[place + 1] = words[place + 1], words[place]
                free.remove(place + 1)
            elif replacements := self._replacements(kind, words[place][1:]):
                words[place] = (" " + self._random.choice(replacements)).rstrip()
            else:
                continue
            free.remove(place)
            return True
        return False

    def _replacements(self, kind: str, word: str) -> list[str]:
        if kind == "dropped":
            return [""]
        if kind == "doubled":
            return [f"{word} {word}"]
        if kind == "word_form":
            return sorted(self._vocabulary.intersection(_other_forms(word)) - {word})
        group = _ARTICLES if kind == "article" else _PREPOSITIONS
        return [other for other in group if other != word] if word in group else []


def _other_forms(word: str) -> Iterator[str]:
    for forms in _IRREGULAR_FORMS:
        if word in forms:
            yield from forms
            return
    for endings in _ENDINGS:
        for ending in endings:
            stem = word.removesuffix(ending)
            if word.islower() and word.endswith(ending) and len(stem) >= 3:
                yield from (stem + other for other in endings)
