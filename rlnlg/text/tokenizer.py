"""Text to token ids and back."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import tokenizers
from numpy.typing import ArrayLike
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers, trainers

from rlnlg.errors import UserError
from rlnlg.text.batching import Sequences
from rlnlg.text.words import UNSPACED_CHARACTER, WORD, tidy

MAX_VOCABULARY = 1_000_000
PAD, BOS, EOS, UNK = SPECIAL_TOKENS = ("<pad>", "<s>", "</s>", "<unk>")

_TEXTS_AT_ONCE = 20_000  # The library's encodings are large, so keep few alive.


class Tokenizer:
    """A `tokenizers` model whose special tokens can never come from the text."""

    def __init__(self, serialized: str) -> None:
        self.serialized = serialized
        self.backend = tokenizers.Tokenizer.from_str(serialized)
        # This is not saved with the model. Without it a literal `<pad>` becomes padding.
        self.backend.encode_special_tokens = True
        self.size: int = self.backend.get_vocab_size()
        special = {
            token.content: id for id, token in self.backend.get_added_tokens_decoder().items()
        }
        self.pad_id, self.eos_id, self.unk_id = special[PAD], special[EOS], special[UNK]

    @classmethod
    def train(cls, texts: Iterable[str], *, size: int, kind: str = "subwords") -> "Tokenizer":
        """Learns up to `size` byte-level `subwords`, which spell any script, or whole `words`."""
        if kind not in _KINDS:
            raise UserError(f"tokenizer.kind must be one of {', '.join(_KINDS)}, not {kind!r}.")
        if not len(SPECIAL_TOKENS) < size <= MAX_VOCABULARY:
            raise UserError(f"tokenizer.size must be from 5 to {MAX_VOCABULARY:,}, not {size:,}.")
        backend, trainer = _KINDS[kind](size)
        backend.normalizer = normalizers.Prepend(" ")  # A word is the same at the start of a line.
        backend.train_from_iterator(texts, trainer)
        return cls(backend.to_str())

    def encode(self, texts: Sequence[str]) -> Sequences:
        """Each text's ids, followed by the end token."""
        encodings = itertools.chain.from_iterable(
            self.backend.encode_batch_fast(
                list(texts[start : start + _TEXTS_AT_ONCE]), add_special_tokens=False
            )
            for start in range(0, len(texts), _TEXTS_AT_ONCE)
        )
        return Sequences.of([*encoding.ids, self.eos_id] for encoding in encodings)

    def decode(self, tokens: ArrayLike) -> list[str]:
        """One line of text for each row of ids, up to its end token."""
        silent = {self.pad_id, self.backend.token_to_id(BOS)}
        rows = [
            [token for token in itertools.takewhile(self.eos_id.__ne__, row) if token not in silent]
            for row in np.asarray(tokens).tolist()
        ]
        return [tidy(text) for text in self.backend.decode_batch(rows, skip_special_tokens=False)]

    def vocabulary(self) -> list[str]:
        """The tokens, in the order of their ids."""
        ids = self.backend.get_vocab()
        return sorted(ids, key=ids.__getitem__)


def _subwords(size: int) -> tuple[tokenizers.Tokenizer, trainers.Trainer]:
    backend = tokenizers.Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            # No token spans two characters of an unspaced script, so rewards count characters.
            pre_tokenizers.Split(Regex(UNSPACED_CHARACTER), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    return backend, trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        special_tokens=list(SPECIAL_TOKENS),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )


def _words(size: int) -> tuple[tokenizers.Tokenizer, trainers.Trainer]:
    backend = tokenizers.Tokenizer(models.WordLevel(unk_token=UNK))
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(WORD), "isolated")
    backend.decoder = decoders.Sequence([decoders.Replace(UNK, " " + UNK), decoders.Fuse()])
    return backend, trainers.WordLevelTrainer(
        vocab_size=size, special_tokens=list(SPECIAL_TOKENS), show_progress=False
    )


_KINDS = {"subwords": _subwords, "words": _words}
