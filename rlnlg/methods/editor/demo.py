"""The built-in demo: everyday sentences from a small grammar, with learners' errors to repair."""

import random

from rlnlg.methods.editor.learner_errors import LearnerErrors
from rlnlg.text.pairs import Pair
from rlnlg.text.words import split_words

_PAIRS = 6000

_ONE = "He, She, My sister, My brother, Our teacher, The doctor, Her friend, Anna, Tom, The boy"
_MANY = "We, They, I, You, My parents, The children, Our neighbours, The students, His friends"
# The plain form, the third person, the past, the participle, and what may follow.
_VERBS = (
    ("walk walks walked walking", "to the station, to the market, to the beach, with a friend"),
    ("wait waits waited waiting", "for the bus, for the train, for an answer, at the gate"),
    ("listen listens listened listening", "to the radio, to the news, to an old song"),
    ("look looks looked looking", "at the map, at the stars, for an umbrella, for a job"),
    ("talk talks talked talking", "about the weather, about the future, with a stranger"),
    ("play plays played playing", "in the garden, in the park, with a ball, on the roof"),
    ("cook cooks cooked cooking", "an egg, a big meal, rice in the kitchen, soup for us"),
    ("paint paints painted painting", "a picture of the sea, the front door, an apple"),
    ("watch watches watched watching", "a film, the sunset, a game of tennis, the birds"),
    ("study studies studied studying", "in the library, for an exam, at home"),
    ("work works worked working", "in an office, on a farm, at the hospital, from home"),
    ("dance dances danced dancing", "in the rain, on the stage, with a friend"),
)
_HABITS = "every day, every morning, on Sundays, twice a week, in the evening"
_PASTS = "yesterday, last week, last night, an hour ago, two days ago"
_NOWS = "now, at the moment, today"
# Names outside the lexicon teach the editor to leave unknown words alone.
_SYLLABLES = "ka lo mi ra ven tor bel an is du sha nor"


def demo_pairs() -> list[Pair]:
    generator = random.Random(0)
    sentences = list(dict.fromkeys(_sentence(generator) for _ in range(_PAIRS)))
    add_errors = LearnerErrors({word.strip() for s in sentences for word in split_words(s)}, seed=0)
    return [Pair(add_errors(s, count=generator.randint(1, 2)), (s,)) for s in sentences]


def _sentence(generator: random.Random) -> str:
    def one_of(options: str) -> str:
        return generator.choice(options.split(", "))

    single = generator.random() < 0.5
    subject = one_of(_ONE if single else _MANY)
    if single and generator.random() < 0.3:
        subject = "".join(generator.choices(_SYLLABLES.split(), k=4)).title()
    forms, complements = generator.choice(_VERBS)
    plain, third, past, participle = forms.split()
    be = "is" if single else "am" if subject == "I" else "are"
    verb, times = generator.choice(
        [(third if single else plain, _HABITS), (past, _PASTS), (f"{be} {participle}", _NOWS)]
    )
    return f"{subject} {verb} {one_of(complements)} {one_of(times)}."
