"""The paper's way to choose answers: tags and entities, drawn by SQuAD's shares of answer types.

The paper used Stanford's tagger and entity recogniser, and a grammar that it does not publish.
Here spaCy finds the entities and noun phrases, and its parse gives the other phrases.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlnlg.errors import UserError
from rlnlg.methods.qa.crops import Spans
from rlnlg.methods.qa.picker import answers_for
from rlnlg.text.offsets import Texts

SHARES = {
    "date": 8.9,
    "other numeric": 10.9,
    "person": 12.9,
    "location": 4.4,
    "other entity": 15.3,
    "noun phrase": 31.8,
    "adjective phrase": 3.9,
    "verb phrase": 5.5,
    "clause": 3.7,
    "other": 2.7,  # no rule yields it, in the paper or here
}
_ENTITY_TYPES = {
    **dict.fromkeys(("DATE", "TIME"), "date"),
    **dict.fromkeys(("MONEY", "PERCENT", "CARDINAL", "ORDINAL", "QUANTITY"), "other numeric"),
    **dict.fromkeys(("GPE", "LOC"), "location"),
    "PERSON": "person",
}
_CLAUSES = ("ccomp", "advcl")


def load_pipeline(name: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise UserError("answers.source=spacy needs `pip install 'rlnlg[spacy]'`.") from error
    try:
        return spacy.load(name, exclude=["lemmatizer"])
    except OSError as error:
        raise UserError(f"Install spaCy's model with `python -m spacy download {name}`.") from error


def extract_answers(
    pipeline: Any,
    texts: Texts,
    rows: np.ndarray,
    *,
    count: int,
    longest: int,
    random: np.random.Generator,
) -> Spans:
    """Up to `count` different answers of at most `longest` tokens in each of some texts."""
    answers = []
    lengths = texts.lengths
    for row, parsed in zip(rows, pipeline.pipe(texts.strings[row] for row in rows), strict=True):
        types: dict[tuple[int, int], str] = {}
        for kind, span in candidates(parsed):
            first, last = texts.covering(row, span.start_char, span.end_char)
            if 0 <= last - first < longest:
                types.setdefault((first, last), kind)
        drawn = draw_by_type(types, answers_for(lengths[row], count), random)
        answers += [(row, *span) for span in drawn]
    return Spans.of(answers)


def draw_by_type(types: dict[Any, str], count: int, random: np.random.Generator) -> list[Any]:
    """Draws a type by its share among those present, then one of its spans, without replacement."""
    left = defaultdict(list)
    for span, kind in types.items():
        left[kind].append(span)
    drawn = []
    for _ in range(min(count, len(types))):
        present = [kind for kind in left if left[kind]]
        shares = np.array([SHARES[kind] for kind in present])
        spans = left[present[random.choice(len(present), p=shares / shares.sum())]]
        drawn.append(spans.pop(random.integers(len(spans))))
    return drawn


def candidates(parsed: Any) -> Iterator[tuple[str, Any]]:
    """The typed spans of a spaCy document, entities first."""
    for entity in parsed.ents:
        yield _ENTITY_TYPES.get(entity.label_, "other entity"), entity
    for chunk in parsed.noun_chunks:
        if chunk.root.pos_ == "NOUN" and not chunk.root.ent_type_:
            yield "noun phrase", chunk
    for token in parsed:
        phrase = parsed[token.left_edge.i : token.right_edge.i + 1]
        if token.pos_ == "NUM" and not token.ent_type_:
            yield "other numeric", phrase
        elif token.pos_ == "ADJ" and token.dep_ != "amod":
            yield "adjective phrase", phrase
        elif token.dep_ in _CLAUSES and any("subj" in child.dep_ for child in token.children):
            yield "clause", phrase
        elif token.pos_ == "VERB" and token.n_rights and token.dep_ != "ROOT":
            yield "verb phrase", parsed[token.i : token.right_edge.i + 1]
