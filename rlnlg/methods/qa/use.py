"""A trained run at work: answering questions, and writing them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import jax

from rlnlg.errors import UserError
from rlnlg.methods.qa.asking import Pair, QuestionWriter
from rlnlg.methods.qa.data import Part
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.model import Models, knowledge_from
from rlnlg.methods.qa.search import Answer, Library
from rlnlg.methods.qa.systems import SYSTEMS, chosen_systems
from rlnlg.nn.protocol import Tree
from rlnlg.text.documents import Passage, as_passages, without_code_or_tables
from rlnlg.text.labels import Label
from rlnlg.training.generation import Generator
from rlnlg.training.run import Run
from rlnlg.training.settings import require_choice

Documents = str | Iterable[str | Passage]


class QuestionAnswerer:
    """One system of a run. Documents are a text, texts, or the passages of `read_passages`."""

    def __init__(self, run: Run, system: str | None = None) -> None:
        run.require_method("qa")
        names = chosen_systems(run.config)
        self._run, self.name = run, system or names[-1]
        require_choice("--system", self.name, names)
        self.models = Models.of(run.config, run.output("tokenizer"))
        self.reader = self.models.trained_reader(
            jax.device_put(run.output(self.name)["reader"]),
            knowledge_from(run.output(SYSTEMS[self.name].words)),
            SYSTEMS[self.name],
        )

    def answer(self, question: str, documents: Documents) -> Answer | None:
        """The best answer in documents of any length, or None if they seem to hold none."""
        return self.library(documents).answer(question)

    def library(self, documents: Documents) -> Library:
        """Indexes documents once, for many questions."""
        return Library(self.models, self.reader, list(as_passages(documents)))

    def predict(self, labels: Sequence[Label]) -> list[str]:
        """An answer to each question from its own context, as SQuAD asks."""
        part = Part.of(labels)
        paragraphs, questions = map(self.models.corpus, (part.paragraphs, part.questions))
        return self.reader.read(paragraphs, questions, part.rows).quote(paragraphs)

    def questions(self, documents: Documents, *, per_passage: int = 5) -> Iterator[Pair]:
        """Question and answer pairs, streamed. The reader gives each question that answer."""
        generator = self.generator_weights
        picker = jax.device_put(self._run.output("picker"))
        writer = QuestionWriter(self.models, self.reader, self.all_words, picker, generator)
        return writer.pairs(without_code_or_tables(as_passages(documents)), per_passage)

    @property
    def generator(self) -> Generator:
        """The question generator of a pretrained run, which `rlnlg export` writes."""
        if not self.models.pretrained:
            raise UserError(f"{self._run.folder} did not start from --pretrained.")
        return Generator(*self.models.pretrained, self.generator_weights)

    @cached_property
    def all_words(self) -> Knowledge:
        if SYSTEMS[self.name].words == "all_words":
            return self.reader.knowledge
        return knowledge_from(self._run.output("all_words"))

    @cached_property
    def generator_weights(self) -> Tree:
        """Those learnt by likelihood. RL tunes a copy for the reader, not for people."""
        if not self._run.stage_folder("generator").exists():
            raise UserError(
                f"{self._run.folder} has no generator. Train with gdan among its systems."
            )
        return jax.device_put(self._run.output("generator"))


def load(run: Run, system: str | None = None) -> QuestionAnswerer:
    return QuestionAnswerer(run, system)
