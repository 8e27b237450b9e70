"""A run's models, rebuilt from its config and from the outputs of its stages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from rlnlg.methods.qa.crops import Corpus
from rlnlg.methods.qa.generator import SPECIAL_SPELLINGS, UNKNOWN_ID, Generator
from rlnlg.methods.qa.knowledge import Knowledge
from rlnlg.methods.qa.lexicon import HUMAN_TAG, PAD, Lexicon, Words, form_of
from rlnlg.methods.qa.picker import Picker
from rlnlg.methods.qa.predict import TrainedReader
from rlnlg.methods.qa.pretrained import (
    ASKING_PROMPT,
    READING_PROMPT,
    PretrainedGenerator,
    PretrainedReader,
    Prompt,
)
from rlnlg.methods.qa.reader import READERS, Reader
from rlnlg.methods.qa.systems import System
from rlnlg.nn.protocol import Tree
from rlnlg.text.offsets import Texts
from rlnlg.training.backbone import Backbone

AnyGenerator = Generator | PretrainedGenerator

_COMMON_QUESTION_WORDS = 50


class Models(NamedTuple):
    """The architectures. `config` needs only the sections of the models that are asked for."""

    config: ConfigDict
    lexicon: Lexicon
    longest_answer: int
    question_spellings: list[str]  # what the generator's ids stand for
    pretrained: Backbone | None = None

    @classmethod
    def of(cls, config: ConfigDict, tokenizer_output: Mapping[str, Any]) -> Models:
        return cls(
            config,
            Lexicon.from_tokenizer(tokenizer_output["tokenizer"]),
            tokenizer_output["longest_answer"],
            [*SPECIAL_SPELLINGS, *tokenizer_output["question_words"]],
            (start := tokenizer_output["pretrained"]) and Backbone.from_output(start),
        )

    def corpus(self, texts: Texts) -> Corpus:
        return Corpus(texts, self.lexicon, self.pretrained.tokenizer if self.pretrained else None)

    @property
    def reader(self) -> Reader:
        x = self.config.reader
        sizes = x.size, x.layers, x.dropout, self.longest_answer
        if self.pretrained:
            t5: Any = self.pretrained.model
            return PretrainedReader(*sizes, t5, _prompt(self.pretrained, READING_PROMPT))
        return READERS[x.kind](*sizes)

    def trained_reader(self, params: Tree, knowledge: Knowledge, system: System) -> TrainedReader:
        x = self.config.reader
        return TrainedReader(self.reader, params, knowledge, human_tag(system), x.window, x.stride)

    @property
    def picker(self) -> Picker:
        return Picker(self.config.picker.size, self.config.picker.dropout, self.longest_answer)

    @property
    def generator(self) -> AnyGenerator:
        if self.pretrained:
            tokenizer, t5 = self.pretrained
            prompt = _prompt(self.pretrained, ASKING_PROMPT)
            return PretrainedGenerator(**vars(t5), prompt=prompt, unk_id=tokenizer.unk_id)
        x, size = self.config.generation, len(self.question_spellings)
        return Generator(size, x.embedding_size, x.size, x.dropout, x.bidirectional)

    @property
    def vocabulary(self) -> Words:
        """The generator's words as tokens. The special ones match nothing in any text."""
        words = self.lexicon.describe(self.question_spellings).take(slice(-1))
        for field in words:
            field[:UNKNOWN_ID] = 0
        words.form[1:UNKNOWN_ID] = -1
        return jax.device_put(words)


def _prompt(pretrained: Backbone, parts: Sequence[str]) -> Prompt:
    ids = pretrained.tokenizer.encode(parts)
    return tuple(tuple(ids[row][:-1].tolist()) for row in range(len(ids)))


@jax.jit(static_argnums=0)
def initialise(model: Any, key: PRNGKeyArray, *inputs: Any) -> Tree:
    return model.init(key, *inputs)


def human_tag(system: System) -> int:
    """The tag of labelled questions, of the generator's reward and of testing."""
    return HUMAN_TAG if system.tags else PAD


def knowledge_from(output: Mapping[str, np.ndarray]) -> Knowledge:
    return jax.device_put(Knowledge(**output))


def question_words(questions: Texts, paragraphs: Texts, rows: np.ndarray, size: int) -> list[str]:
    """The words that questions most often use and their paragraphs lack, as usually spelt.

    The commonest words come first whether or not they could be copied.
    """
    present = [set(map(form_of, paragraphs.words(row))) for row in range(len(paragraphs))]
    spellings = Counter(word for index in range(len(questions)) for word in questions.words(index))
    usual = {form_of(word): word for word, _ in reversed(spellings.most_common())}
    needed = Counter(
        form
        for index, row in enumerate(rows)
        for form in map(form_of, questions.words(index))
        if form not in present[row]
    )
    common = [form_of(word) for word, _ in spellings.most_common(_COMMON_QUESTION_WORDS)]
    forms = dict.fromkeys(common + [form for form, count in needed.most_common() if count > 1])
    return [usual[form] for form in forms][:size]
