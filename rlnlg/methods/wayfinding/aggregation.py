"""The three text strategies: from clauses to a text."""

from typing import NamedTuple

from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.building import Place


class Clause(NamedTuple):
    text: str
    place: Place  # where the reader is when it applies
    theme: str = ""  # what comes before the verb
    aside: str = ""  # what comes in brackets at the end
    is_imperative: bool = True
    is_turn: bool = False

    @property
    def words(self) -> str:
        return f"{self.theme}, " * bool(self.theme) + f"{self.text} {self.aside}".rstrip()

    @property
    def sentence(self) -> str:
        return _sentence(self.words)


def sequential(clauses: list[Clause]) -> str:
    """Imperatives in twos, linked by "and" and "then" in turn."""
    sentences: list[str] = []
    unpaired, link = None, "then"
    for clause in clauses:
        if unpaired and clause.is_imperative and not clause.theme:
            # Two turns have a walk between them, which "and" would hide.
            link = "then" if link == "and" or (unpaired.is_turn and clause.is_turn) else "and"
            sentences[-1] += f", {link} {clause.text}"
            unpaired = None
        else:
            sentences.append(clause.words)
            unpaired = clause if clause.is_imperative else None
    return " ".join(map(_sentence, sentences))


def temporal(clauses: list[Clause]) -> str:
    """Numbers the imperatives, unless there is only one."""
    several = sum(clause.is_imperative for clause in clauses) > 1
    sentences, count = [], 0
    for clause in clauses:
        count += clause.is_imperative
        opening = f"{english.ordinal(count)}, " if several and clause.is_imperative else ""
        sentences.append(_sentence(opening + clause.words))
    return " ".join(sentences)


def schematic(clauses: list[Clause]) -> str:
    return "\n".join(clause.sentence for clause in clauses)


AGGREGATIONS = {"sequential": sequential, "temporal": temporal, "schematic": schematic}


def _sentence(words: str) -> str:
    return english.capitalised(words).removesuffix(".") + "."
