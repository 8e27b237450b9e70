"""Long lines are edited a window at a time, and put together again."""

import itertools
from difflib import SequenceMatcher

from rlnlg.text.words import is_unspaced, join_words, split_words

Words = list[str]

_SPARE_PLACES = 8  # For the end token, and for insertions.
_PAUSES = dict.fromkeys(".!?。！？", 3) | dict.fromkeys(",;:，；：、", 2)


def width_for(max_length: int) -> int:
    """The places in the array that holds a window while it is edited."""
    return max_length + _SPARE_PLACES


def words_of(text: str) -> Words:
    words = split_words(text)
    if words and is_unspaced(words[0]):
        words[0] = words[0].lstrip()  # As it would be anywhere else in the line.
    return words


def cut(words: Words, max_length: int) -> list[Words]:
    """Windows of at most `max_length` words and about equal size, cut at pauses where possible."""
    windows, start = [], 0
    while (left := len(words) - start) > max_length:
        count = -(-left // max_length)
        even = start + left // count
        places = range(start + max(1, left // count // 2), start + max_length + 1)
        end = max(places, key=lambda place: (_pause_before(words, place), -abs(place - even)))
        windows.append(words[start:end])
        start = end
    return [*windows, words[start:]] if words else []


def cut_alike(windows: list[Words], target: Words) -> list[Words]:
    """The parts of `target` that correspond to the windows of its source."""
    if len(windows) == 1:
        return [target]
    source = list(itertools.chain.from_iterable(windows))
    place_in_target = [len(target)] * (len(source) + 1)
    for _, start, end, first, last in SequenceMatcher(None, source, target, False).get_opcodes():
        for place in range(start, end):
            place_in_target[place] = first + (place - start) * (last - first) // (end - start)
    ends = [place_in_target[end] for end in itertools.accumulate(map(len, windows))]
    return [target[start:end] for start, end in itertools.pairwise([0, *ends])]


def rejoin(sources: list[Words], outputs: list[Words]) -> str:
    """One line from the outputs of its windows, spaced at the cuts as the source was."""
    return "".join(
        " " * source[0].startswith(" ") + join_words(output)
        for source, output in zip(sources, outputs, strict=True)
        if output
    ).strip()


def _pause_before(words: Words, place: int) -> int:
    if words[place].strip() in _PAUSES:
        return -1
    if not words[place].startswith(" ") and not is_unspaced(words[place]):
        return 0
    return _PAUSES.get(words[place - 1].strip(), 1)
