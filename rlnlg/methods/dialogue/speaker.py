"""A trained model that replies in text, and talks with itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from rlnlg.decoding.scoring import score
from rlnlg.methods.dialogue.data import untokenize
from rlnlg.methods.dialogue.rewards import coherence
from rlnlg.methods.dialogue.turns import State, Tokens, encode_messages, never_said
from rlnlg.metrics.diversity import wording
from rlnlg.nn.protocol import Model, Tree, repeat_rows
from rlnlg.training.backbone import Backbone
from rlnlg.training.devices import shard_rows
from rlnlg.training.generation import Decoding, Generator, decode

MOST_TURNS = 8

_MOST_OVERLAP = 0.8


class Conversation(NamedTuple):
    turns: list[str]  # With the opening message, and any turn that ended it.
    length: int  # Without a turn that ended it.


@dataclass(frozen=True)
class Speaker:
    """`config` holds `lengths` and `decoding`. With `backward`, coherence reranks the beam."""

    backbone: Backbone
    params: Tree
    config: ConfigDict
    dull: Sequence[str] = ()
    backward: Tree = None

    @property
    def generator(self) -> Generator:
        return Generator(*self.backbone, self.params)

    def reply(self, turns: str | Sequence[str]) -> str:
        """The next turn after one message, or after a dialogue so far."""
        return self.replies([[turns] if isinstance(turns, str) else turns])[0]

    def replies(self, dialogues: Sequence[Sequence[str]]) -> list[str]:
        tokenizer, model = self.backbone
        width = self.config.lengths.context
        last_two = [[untokenize(turn) for turn in ("", "", *turns)[-2:]] for turns in dialogues]
        columns = [encode_messages(tokenizer, [two[i] for two in last_two], width) for i in (0, 1)]
        weights, decoding = jax.device_put((self.params, self.backward)), self._decoding()
        replies = np.empty(len(dialogues), object)
        # One width and two batch sizes, so that no input brings a pause to compile.
        batch_size = 1 if len(dialogues) == 1 else 32 if jax.default_backend() == "cpu" else 256
        for start in range(0, len(dialogues), batch_size):
            rows = np.minimum(start + np.arange(batch_size), len(dialogues) - 1)
            state = State(*shard_rows([c.padded(rows, width, model.pad_id) for c in columns]))
            replies[rows] = tokenizer.decode(_best_replies(model, *weights, state, decoding))
        return replies.tolist()

    def self_play(self, openings: Sequence[str]) -> list[Conversation]:
        """Answers itself from each opening, until a dull or repeated turn or `MOST_TURNS`."""
        dull = {wording(reply) for reply in self.dull}
        dialogues = [[opening] for opening in openings]
        going = dialogues
        for _ in range(MOST_TURNS - 1):
            for turns, reply in zip(going, self.replies(going), strict=True):
                turns.append(reply)
            going = [turns for turns in going if not has_ended(turns, dull)]
        return [Conversation(turns, len(turns) - has_ended(turns, dull)) for turns in dialogues]

    def _decoding(self) -> Decoding:
        options = self.config.decoding
        return Decoding(
            max_length=self.config.lengths.turn,
            n_best=1 if self.backward is None else options.beam,
            banned=never_said(*self.backbone),
            **options,
        )


def has_ended(turns: Sequence[str], dull: Collection[tuple[str, ...]]) -> bool:
    """Whether the last turn is wordless, dull, or mostly words of that speaker's turn before."""
    words = wording(turns[-1])
    earlier = wording(turns[-3]) if len(turns) > 2 else ()
    if not words or words in dull:
        return True
    return len(set(words) & set(earlier)) > _MOST_OVERLAP * len(set(words))


@jax.jit(static_argnames=("model", "decoding"))
def _best_replies(
    model: Model, params: Tree, backward: Tree, state: State, decoding: Decoding
) -> Tokens:
    context = state.context(model.pad_id, state.message.shape[1])
    candidates = decode(model, params, context, decoding)
    if backward is None:
        return candidates[:, 0]
    replies = candidates.reshape(-1, decoding.max_length)
    message = repeat_rows(state.message, decoding.n_best)
    scores = coherence(model, backward, message, replies, score(model, params, context, replies))
    return candidates[jnp.arange(len(candidates)), scores.reshape(-1, decoding.n_best).argmax(1)]
