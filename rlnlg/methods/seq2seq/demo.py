"""The built-in demo: timetable entries, and announcements of them.

Each announcement leaves some facts out at random, as people do. Every fact is left out more often
than not, so the likeliest announcement has none. A reward shows that it pays to say more.
"""

import random

from rlnlg.text.pairs import Pair

_TOWNS = "Bath Crewe Derby Dover Exeter Hull Leeds Luton Oxford Perth Truro York".split()  # noqa: SIM905
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MINUTES = {
    "00": "{} o'clock",
    "10": "ten past {}",
    "15": "a quarter past {}",
    "30": "half past {}",
}
_CHANCE_OF_A_MENTION = 0.4


def demo_pairs(count: int = 4000) -> list[Pair]:
    draws = random.Random(0)
    return [_announcement(draws) for _ in range(count)]


def _announcement(draws: random.Random) -> Pair:
    town, via = draws.sample(_TOWNS, 2)
    hour, minutes, platform = draws.randrange(12), draws.choice([*_MINUTES]), draws.randrange(12)
    facts = (
        f" from platform {_NUMBERS[platform]}",
        f" at {_MINUTES[minutes].format(_NUMBERS[hour])}",
        f" and calls at {via} on the way",
    )
    said = "".join(fact for fact in facts if draws.random() < _CHANCE_OF_A_MENTION)
    entry = f"{hour + 1}:{minutes} to {town} via {via}, platform {platform + 1}"
    return Pair(entry, (f"The train to {town} leaves{said}.",))
