"""A trained editor: lines in, lines out."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax

from rlnlg.methods.editor.edits import Kind
from rlnlg.methods.editor.episodes import Episodes, Policy
from rlnlg.methods.editor.reviser import Drafter, Reviser
from rlnlg.methods.editor.windows import Words, cut, rejoin, words_of
from rlnlg.text.words import join_words
from rlnlg.training.generation import Generator
from rlnlg.training.run import Run
from rlnlg.training.settings import require_choice

STAGE_OF_SYSTEM = {"warm_start": "warm_start", "editor": "dqn"}


class Step(NamedTuple):
    edit: str  # Such as `replace "a" with "the"`.
    value: float  # Its Q-value.
    text: str  # The window afterwards.


class Revision(NamedTuple):
    start: str  # The source or the draft, whichever this editor revises.
    steps: list[Step]
    output: str


class Lines:
    """Lines as one flat list of windows, and the way back."""

    def __init__(self, lines: Sequence[str], max_length: int) -> None:
        self.by_line = [cut(words_of(line), max_length) for line in lines]
        self.windows = [window for windows in self.by_line for window in windows]

    def group[T](self, items: Sequence[T]) -> list[list[T]]:
        """From an item for each window to a list for each line."""
        remaining = iter(items)
        return [list(itertools.islice(remaining, len(windows))) for windows in self.by_line]

    def rejoin(self, outputs: Sequence[Words]) -> list[str]:
        return list(map(rejoin, self.by_line, self.group(outputs), strict=True))


class Editor:
    """Call it with a list of lines. `system` is `editor`, `warm_start`, `draft` or `source`.

    `epsilon` is the chance of a random edit, which only the paper's ablation has a use for.
    """

    def __init__(self, run: Run, system: str = "editor", *, epsilon: float = 0.0) -> None:
        self._outputs, self._config = _Outputs(run), run.config
        self.trained = [
            s for s, stage in STAGE_OF_SYSTEM.items() if stage in self._outputs["margins"]
        ]
        require_choice("--system", system, ["source", "draft", *self.trained])
        self.system, self._epsilon = system, epsilon
        self.starts_from_draft = self._outputs["drafts"]["start"] == "draft"

    def __call__(self, lines: Sequence[str]) -> list[str]:
        return [revision.output for revision in self.revise(lines, explain=False)]

    def revise(self, lines: Sequence[str], *, explain: bool = True) -> list[Revision]:
        """Each line's output, with the edits that led to it."""
        if isinstance(lines, str):
            raise TypeError("Give the editor a list of lines, not one string.")
        cut_lines = self.cut(lines)
        sources = cut_lines.windows
        drafting = self.system == "draft" or (self.system != "source" and self.starts_from_draft)
        starts = outputs = self.drafter(sources) if drafting and sources else sources
        steps: list[list[Step]] = [[] for _ in sources]
        if self.system in self.trained and sources:
            episodes = list(self.reviser.episodes(self._own_policy, sources, starts))
            outputs = self.last_texts(episodes, sources, starts)
            if explain:
                steps = list(map(self._explain, episodes, sources, starts, strict=True))
        by_line = ([*itertools.chain(*windows)] for windows in cut_lines.group(steps))
        return list(
            map(Revision, cut_lines.rejoin(starts), by_line, cut_lines.rejoin(outputs), strict=True)
        )

    def cut(self, lines: Sequence[str]) -> Lines:
        return Lines(lines, self._config.data.max_length)

    def policy(self, system: str) -> Policy:
        stage = STAGE_OF_SYSTEM[system]
        return Policy(jax.device_put(self._outputs[stage]), self._outputs["margins"][stage])

    def last_texts(self, episodes: Sequence[Episodes], *columns: Sequence[Words]) -> list[Words]:
        """The outcome of each episode. `columns` are the texts that the episodes were given."""
        return [
            self.reviser.lexicon.decode(episode.texts[episode.steps].tolist(), *texts)
            for episode, *texts in zip(episodes, *columns, strict=True)
        ]

    @property
    def generator(self) -> Generator:
        return self.drafter.generator

    @cached_property
    def drafter(self) -> Drafter:
        return Drafter.of(self._config, self._outputs)

    @cached_property
    def reviser(self) -> Reviser:
        return Reviser.of(self._config, self._outputs)

    @cached_property
    def _own_policy(self) -> Policy:
        return self.policy(self.system)._replace(epsilon=self._epsilon)

    def _explain(self, episode: Episodes, source: Words, start: Words) -> list[Step]:
        texts = [
            self.reviser.lexicon.decode(ids, source, start)
            for ids in episode.texts[: episode.steps + 1].tolist()
        ]
        return [
            Step(_describe(Kind(kind), place, before, after), value, join_words(after))
            for kind, place, value, (before, after) in zip(
                episode.edits.kind.tolist(),
                episode.edits.place.tolist(),
                episode.values.tolist(),
                itertools.pairwise(texts),
                strict=False,
            )
        ]


def load(run: Run, system: str | None = None) -> Editor:
    return Editor(run, system or "editor")


class _Outputs(dict[str, Any]):
    """A run's stage outputs, each read when it is first needed."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __missing__(self, stage: str) -> Any:
        self[stage] = self._run.output(stage)
        return self[stage]


def _describe(kind: Kind, place: int, before: Words, after: Words) -> str:
    old, new = (f'"{join_words(words[place : place + 1])}"' for words in (before, after))
    return {
        Kind.REPLACE: f"replace {old} with {new}",
        Kind.INSERT: f"insert {new}",
        Kind.DELETE: f"delete {old}",
        Kind.SWAP: f"swap {old} and {new}",
    }[kind]
