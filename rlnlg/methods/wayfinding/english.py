"""Articles, ordinals and other small points of English."""

import re

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_OWN_DETERMINER = re.compile(r"(the|an?|my|our|your|dr|mrs?|ms|prof|st)\b\.? ", re.IGNORECASE)
_POSSESSIVE = re.compile(r"(?!(wo)?men|ladies|gents|children|staff)\S+['’]s?(\s|$)", re.IGNORECASE)
_LABELLED = re.compile(r"(^|\s)(\S*\d[\w.]{0,2}|[A-Z]|[IVX]+)$")  # Lab 2, Gate B, Hall IV, 2.14
_STREET = re.compile(r" (Street|Road|Lane|Avenue|Way|Square)$")
_SOUNDS_LIKE_A_VOWEL = re.compile(r"(?i:(?!uni|us[eu]|uti|eu|one)[aeiou]|hour)|[FHLMNRSX][A-Z-]")


def ordinal(n: int) -> str:
    if n <= len(_ORDINALS):
        return _ORDINALS[n - 1]
    return f"{n}{'th' if 10 < n % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


def takes_article(name: str) -> bool:
    """ "The kitchen", but "Lab 2", "Ana's office" and "The Hub"."""
    owned = name[:1].isupper() and _POSSESSIVE.match(name)
    return not (
        owned or _OWN_DETERMINER.match(name) or _LABELLED.search(name) or _STREET.search(name)
    )


def definite(name: str, rank: str = "") -> str:
    return " ".join(filter(None, ("the", rank, name))) if takes_article(name) else name


def indefinite(phrase: str, *, plural: bool) -> str:
    """The same phrase for something that the reader cannot identify yet."""
    if not phrase.startswith("the "):
        return phrase
    rest = phrase.removeprefix("the ")
    return f"{'some' if plural else 'an' if _SOUNDS_LIKE_A_VOWEL.match(rest) else 'a'} {rest}"


def is_plural(name: str) -> bool:
    head = re.split(r" (?:of|for|to) ", name)[0]
    return re.search(r"[^sui'’]s$", head) is not None and not head.endswith("ics")


def room_number(number: str) -> str:
    return number if number.casefold().startswith("room") else f"room {number}"


def floor_name(floor: int, lowest: int) -> str:
    if floor < 0:
        return "the basement" if lowest == -1 else f"basement level {-floor}"
    return f"floor {floor}" if floor else "the ground floor"


def rounded_metres(length: float) -> int:
    """As coarse as people give distances."""
    step = 1 if length < 10 else 5 if length < 100 else 10
    return max(1, step * round(length / step))


def capitalised(sentence: str) -> str:
    """Leaves a first word such as "iLab" alone."""
    return sentence[0].upper() + sentence[1:] if sentence.split()[0].islower() else sentence
