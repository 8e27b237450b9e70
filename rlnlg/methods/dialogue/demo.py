"""A small generated corpus with the fault that the method treats: dull replies are likeliest."""

import random

from rlnlg.text.dialogues import Dialogue

_THINGS = {
    ("cook", "cooked", "kitchen"): "soup rice pasta fish beans curry noodles pancakes",
    ("paint", "painted", "studio"): "boats horses flowers clouds bridges faces trees birds",
    ("grow", "grew", "garden"): "roses tomatoes herbs apples tulips carrots grapes peppers",
    ("repair", "repaired", "garage"): "clocks bikes radios chairs lamps shoes toys phones",
}
_PEOPLE = "Ada Ben Cleo Dev Eva Finn Gus Hana Ivo Jun Kim Lena"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_DULL = ("I don't know.", "I have no idea.", "I see.", "OK.")
_DULL_SHARE = 0.4
# A dialogue walks down these steps, and says one line of each.
_STEPS = (
    ("{who} {did} {thing} on {day}.", "I hear {who} will {do} {thing} on {day}."),
    ("Where does {who} {do} {thing}?", "Does {who} have a place for {thing}?"),
    ("There is room for {thing} in the {place}.", "The {place} is full of {thing}."),
    ("Is it hard to {do} {thing}?", "Could I learn to {do} {thing} too?"),
    ("With {thing}, you just need patience.", "Start with a book about {thing}."),
    ("Then I will try {thing} next week.", "Maybe my sister likes {thing} as well."),
    ("Tell me how the {thing} turned out.", "Send us a photo of your {thing}."),
    ("Sure, {thing} make a good story.", "Everyone will hear about those {thing}."),
)


def demo_dialogues(count: int = 2000) -> list[Dialogue]:
    choices = random.Random(0)
    return [_dialogue(choices) for _ in range(count)]


def _dialogue(choices: random.Random) -> Dialogue:
    (do, did, place), things = choices.choice(list(_THINGS.items()))
    thing, who, day = (choices.choice(words.split()) for words in (things, _PEOPLE, _DAYS))
    words = {"do": do, "did": did, "place": place, "thing": thing, "who": who, "day": day}
    turns: list[str] = []
    for lines in _STEPS:
        turns.append(choices.choice(lines).format(**words))
        if choices.random() < _DULL_SHARE:
            return (*turns, *choices.choices(_DULL, weights=(12, 1, 1, 1), k=2))
    return tuple(turns)
