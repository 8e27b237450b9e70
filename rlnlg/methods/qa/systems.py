"""The compared methods, as settings of one pipeline. Nothing here imports JAX."""

from typing import Literal, NamedTuple

from ml_collections import ConfigDict

from rlnlg.training.settings import require_choice


class System(NamedTuple):
    words: Literal["labelled_words", "all_words"] = "all_words"  # the stage of its word vectors
    questions: Literal["context", "generator"] | None = None  # for the unlabelled answers
    tags: bool = False
    reward: Literal["reader", "classifier"] | None = None  # None leaves the generator fixed
    ramp: bool = False  # the generator's steps grow on Ganin and Lempitsky's schedule
    round_trip: bool = False  # keeps only the questions that lead back to their answer


SYSTEMS = {
    "supervised": System(words="labelled_words"),
    "vectors": System(),
    "context": System(questions="context"),
    "context_domain": System(questions="context", tags=True),
    "gen": System(questions="generator"),
    "gen_gan": System(questions="generator", reward="classifier", ramp=True),
    "gen_dual": System(questions="generator", reward="reader", ramp=True),
    "gen_domain": System(questions="generator", tags=True),
    "gdan": System(questions="generator", tags=True, reward="reader"),
    "round_trip": System(questions="generator", tags=True, reward="reader", round_trip=True),
}


def chosen_systems(config: ConfigDict) -> list[str]:
    """The names in `config.systems`. The last is the run's full system."""
    names = [name.strip() for name in config.systems.split(",")]
    for name in names:
        require_choice("Each of systems", name, SYSTEMS)
    return list(dict.fromkeys(names))
