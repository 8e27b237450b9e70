"""Words in, words out: the host's side of drafting and of the compiled episodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from rlnlg.methods.editor.edits import Network
from rlnlg.methods.editor.episodes import Episodes, Policy, run_episodes
from rlnlg.methods.editor.lexicon import Lexicon
from rlnlg.methods.editor.model import SourceAwareNetwork
from rlnlg.methods.editor.paper_model import Frozen, PaperNetwork
from rlnlg.methods.editor.windows import Words, width_for, words_of
from rlnlg.nn.protocol import Tree
from rlnlg.text.batching import NO_ROW
from rlnlg.text.words import join_words
from rlnlg.training.backbone import Backbone
from rlnlg.training.generation import Decoding, Generator

# The drafter's limits, as multiples of the window's width in words.
TOKENS_A_WORD = 3
_CHARACTERS_A_WORD = 16
_BATCH_SIZES = (8, 256)


class Drafter(NamedTuple):
    generator: Generator
    beam: int
    width: int

    @classmethod
    def of(cls, config: ConfigDict, outputs: Mapping[str, Any]) -> Drafter:
        generator = Generator(*Backbone.from_output(outputs["tokenizer"]), outputs["drafter"])
        return cls(generator, config.drafts.beam, width_for(config.data.max_length))

    def __call__(self, sources: Sequence[Words]) -> list[Words]:
        decoding = Decoding(
            max_length=TOKENS_A_WORD * self.width,
            beam=self.beam,
            length_penalty=1.0 if self.beam > 1 else 0.0,
        )
        texts = [join_words(words)[: _CHARACTERS_A_WORD * self.width] for words in sources]
        return [words_of(draft)[: self.width - 1] for draft in self.generator(texts, decoding)]


@dataclass(frozen=True)
class Reviser:
    """A Q-network without its weights, and the lexicon that it speaks."""

    lexicon: Lexicon
    network: Network
    frozen: Tree
    width: int

    @classmethod
    def of(cls, config: ConfigDict, outputs: Mapping[str, Any]) -> Reviser:
        lexicon, sizes = Lexicon(**outputs["lexicon"]), config.network
        network: Network
        frozen: Tree = lexicon.tables()
        if sizes.kind == "paper":
            drafter: Any = Backbone.from_output(outputs["tokenizer"]).model
            network = PaperNetwork(
                drafter=drafter, embedding_size=sizes.embedding_size, hypotheses=sizes.hypotheses
            )
            frozen = Frozen(outputs["drafter"], frozen)
        else:
            network = SourceAwareNetwork(
                lexicon_size=len(lexicon.words),
                embedding_size=sizes.embedding_size,
                hidden_size=sizes.hidden_size,
                reach=sizes.reach,
                dropout=sizes.dropout,
            )
        return cls(lexicon, network, jax.device_put(frozen), width_for(config.data.max_length))

    def episodes(
        self,
        policy: Policy,
        sources: Sequence[Words],
        starts: Sequence[Words],
        targets: Sequence[Words] | None = None,
        limits: Sequence[int] | None = None,
    ) -> Iterator[Episodes]:
        """One episode for each source, as NumPy arrays without the batch axis."""
        columns = self.lexicon.encode(sources, starts, *([] if targets is None else [targets]))
        most_edits = np.asarray([2 * self.width] * len(sources) if limits is None else limits)
        size = _BATCH_SIZES[len(sources) > _BATCH_SIZES[0]]
        for first in range(0, len(sources), size):
            rows = np.arange(first, first + size)
            rows[rows >= len(sources)] = NO_ROW
            source, start, *target = (column.padded(rows, self.width) for column in columns)
            batch = run_episodes(
                self.network,
                self.frozen,
                policy,
                source,
                start,
                jax.random.key(first),
                limit=most_edits[rows],
                target=target[0] if target else None,
            )
            leaves, structure = jax.tree.flatten(jax.device_get(batch))
            for row in np.flatnonzero(rows != NO_ROW):
                yield jax.tree.unflatten(structure, [leaf[row] for leaf in leaves])
