"""The built-in demo: timetable entries, and announcements of them.

Most announcements go on to give the platform, but they lead into it with several different words.
So the full stop is the likeliest single token there, and greedy decoding stops too soon. A reward
on the whole sentence corrects that, and more likelihood training cannot.
"""

import random

from rlnlg.text.pairs import Pair

_TOWNS = ("Bath", "Crewe", "Derby", "Dover", "Hull", "Leeds", "Luton", "Perth", "Truro", "York")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_TIMES = {"00": "{} o'clock", "10": "ten past {}", "15": "a quarter past {}", "30": "half past {}"}
_LEAD_INS = ("from", "on", "off", "using", "by")
_CHANCE_OF_A_PLATFORM = 0.7


def demo_pairs(count: int = 4000) -> list[Pair]:
    draws = random.Random(0)
    return [_announcement(draws) for _ in range(count)]


def _announcement(draws: random.Random) -> Pair:
    town, via = draws.sample(_TOWNS, 2)
    hour, platform = draws.choices(range(len(_NUMBERS)), k=2)
    minutes = draws.choice(list(_TIMES))
    said = f"The {town} train leaves at {_TIMES[minutes].format(_NUMBERS[hour])}"
    if draws.random() < _CHANCE_OF_A_PLATFORM:
        said += f" {draws.choice(_LEAD_INS)} platform {_NUMBERS[platform]} and calls at {via}"
    return Pair(f"{hour + 1}:{minutes} to {town} via {via}, platform {platform + 1}", (said + ".",))
