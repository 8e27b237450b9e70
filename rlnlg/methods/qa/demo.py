"""A built-in corpus: short lives of invented people, with questions on a few of them."""

import random

from rlnlg.text.documents import Passage
from rlnlg.text.labels import Label

_SYLLABLES = "ba dor el fin gar hal is jo kel lun mar nor os pel quin ros sil tam ul ven".split()  # noqa: SIM905
_CHOICES = {
    "subject": "botany chemistry geology law medicine music astronomy history painting".split(),  # noqa: SIM905
    "trade": "baker printer sailor weaver surveyor teacher clockmaker farmer".split(),  # noqa: SIM905
    "thing": [
        f"a {kind} {thing}"
        for kind in ("folding", "silent", "portable", "mechanical", "wooden")
        for thing in ("loom", "pump", "compass", "lamp", "press", "plough")
    ],
}
# Ways to state a fact, and ways to ask for each of its slots.
_FACTS = [
    (
        ["{name} was born in {town} in {year}.", "Born in {year}, {name} grew up in {town}."],
        {
            "town": ["Where was {name} born?", "Which town did {name} come from?"],
            "year": ["When was {name} born?", "What is the year of birth of {name}?"],
        },
    ),
    (
        ["{name} studied {subject} under {person}.", "{person} taught {subject} to {name}."],
        {
            "subject": ["What did {name} study?", "Which subject did {person} teach?"],
            "person": ["Who taught {name}?", "Who was the teacher of {name}?"],
        },
    ),
    (
        ["In {year}, {name} married {person}.", "{person} and {name} had their wedding in {year}."],
        {
            "person": ["Whom did {name} marry?", "Who was married to {name}?"],
            "year": ["When did {name} marry?", "In what year was the wedding of {name}?"],
        },
    ),
    (
        ["{name} worked as a {trade} in {town}.", "{town} knew {name} as a good {trade}."],
        {
            "trade": ["What was the trade of {name}?", "What work did {name} do?"],
            "town": ["Where did {name} work?", "In which town was {name} a {trade}?"],
        },
    ),
    (
        ["{name} invented {thing} in {year}.", "The year {year} saw {name} build {thing}."],
        {
            "thing": ["What did {name} invent?", "What did {name} make in {year}?"],
            "year": ["When did {name} invent {thing}?", "When was {thing} built?"],
        },
    ),
    (
        ["{name} died in {town} in {year}.", "Death came in {year}, while {name} was in {town}."],
        {
            "town": ["Where did {name} die?", "In which town did the life of {name} end?"],
            "year": ["When did {name} die?", "In what year did the life of {name} end?"],
        },
    ),
]
_FACTS_PER_LIFE = 4


def demo_labels() -> list[Label]:
    return [label for number in range(250) for label in _life(number)]


def demo_passages() -> list[Passage]:
    lives = (_life(number)[0] for number in range(1000, 2000))
    return [Passage("demo", life.title, life.context) for life in lives]


def _life(number: int) -> list[Label]:
    """One paragraph, with a question for each of its sentences."""
    draw = random.Random(number)
    name, context, asked = f"{_name(draw)} {_name(draw)}", "", []
    for statements, questions in draw.sample(_FACTS, _FACTS_PER_LIFE):
        slots = {slot: draw.choice(choices) for slot, choices in _CHOICES.items()}
        slots |= {"name": name, "person": f"{_name(draw)} {_name(draw)}", "town": _name(draw)}
        slots["year"] = str(draw.randrange(1700, 1900))
        statement, slot = draw.choice(statements), draw.choice(list(questions))
        start = len(context + statement.partition(f"{{{slot}}}")[0].format(**slots))
        asked.append((draw.choice(questions[slot]).format(**slots), slots[slot], start))
        context += statement.format(**slots) + " "
    return [
        Label(f"{number}-{index}", name, context.strip(), question, (answer,), start)
        for index, (question, answer, start) in enumerate(asked)
    ]


def _name(draw: random.Random) -> str:
    return "".join(draw.sample(_SYLLABLES, 3)).capitalize()
