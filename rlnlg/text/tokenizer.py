"""Text to token ids and back."""

import itertools
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import tokenizers
from jaxtyping import Int
from numpy.typing import ArrayLike
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers, trainers

from rlnlg.errors import UserError
from rlnlg.text.batching import Sequences
from rlnlg.text.words import UNSPACED_CHARACTER, WORD, tidy

MAX_VOCABULARY = 1_000_000
PAD, BOS, EOS, UNK = SPECIAL_TOKENS = ("<pad>", "<s>", "</s>", "<unk>")

_LOG = logging.getLogger(__name__)
_SPECIAL_START = r"<(?=(?:pad|/s|unk|extra_id_\d+)>)"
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
        # Ours spell anything or, with whole words, are meant to have unknown ones.
        self._pretrained = isinstance(self.backend.model, models.Unigram)
        self._reported: set[str] = set()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self.serialized == other.serialized

    def __hash__(self) -> int:
        return hash(self.serialized)

    @classmethod
    def train(cls, texts: Iterable[str], *, size: int, kind: str = "subwords") -> Tokenizer:
        """Learns up to `size` byte-level `subwords`, which spell any script, or whole `words`."""
        if kind not in _KINDS:
            raise UserError(f"tokenizer.kind must be one of {', '.join(_KINDS)}, not {kind!r}.")
        if not len(SPECIAL_TOKENS) < size <= MAX_VOCABULARY:
            raise UserError(f"tokenizer.size must be from 5 to {MAX_VOCABULARY:,}, not {size:,}.")
        backend, trainer = _KINDS[kind](size)
        backend.normalizer = normalizers.Prepend(" ")  # A word is the same at the start of a line.
        backend.train_from_iterator(texts, trainer)
        return cls(backend.to_str())

    @classmethod
    def from_sentencepiece(cls, serialized: str) -> Tokenizer:
        """From the `tokenizer.json` of a T5 model."""
        backend = tokenizers.Tokenizer.from_str(serialized)
        if not isinstance(backend.model, models.Unigram):
            raise ValueError(f"its kind is {type(backend.model).__name__}, not Unigram")
        backend.no_padding()
        backend.no_truncation()
        backend.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.WhitespaceSplit(),
                pre_tokenizers.Metaspace(),
                # The special tokens are ordinary pieces too, so a literal one must be cut in two.
                pre_tokenizers.Split(Regex(_SPECIAL_START), "isolated"),
            ]
        )
        return cls(backend.to_str())

    def encode(self, texts: Sequence[str]) -> Sequences:
        """Each text's ids, followed by the end token. What cannot be spelt is reported once."""
        encodings = itertools.chain.from_iterable(
            self.backend.encode_batch_fast(
                list(texts[start : start + _TEXTS_AT_ONCE]), add_special_tokens=False
            )
            for start in range(0, len(texts), _TEXTS_AT_ONCE)
        )
        encoded = Sequences.of([*encoding.ids, self.eos_id] for encoding in encodings)
        if self._pretrained and (encoded.tokens == self.unk_id).any():
            self._report([text for row, text in enumerate(texts) if self.unk_id in encoded[row]])
        return encoded

    def word_pieces(self, words: Sequence[str], most: int) -> Int[np.ndarray, "words 2 most"]:
        """A pretrained model's first ids for each word, after a space and with none before it."""
        table = np.full((len(words), 2, most), self.pad_id, np.int32)
        normalizer, model = self.backend.normalizer, self.backend.model
        for forms, word in zip(table, words, strict=True):
            word = "".join(normalizer.normalize_str(word).split()) if normalizer else word
            for row, form in zip(forms, (f"▁{word}", word or "▁"), strict=True):
                ids = [token.id for token in model.tokenize(form)[:most]]
                row[: len(ids)] = ids
        self._report([*itertools.compress(words, (table == self.unk_id).any(axis=(1, 2)))])
        return table

    def unspellable(self, texts: Iterable[str]) -> Counter[str]:
        """How often each character that a pretrained vocabulary lacks occurs in the texts."""
        counts: Counter[str] = Counter()
        for text in texts if self._pretrained else ():
            counts.update(unicodedata.normalize("NFKC", text))
        alone = self.backend.encode_batch_fast(list(counts), add_special_tokens=False)
        pairs = zip(counts.items(), alone, strict=True)
        return Counter(dict(item for item, encoding in pairs if self.unk_id in encoding.ids))

    def _report(self, texts: Sequence[str]) -> None:
        lacking = self.unspellable(texts)
        if new := [char for char, _ in lacking.most_common() if char not in self._reported]:
            self._reported.update(new)
            _LOG.warning(
                "The model's tokenizer cannot spell %s. It reads %s in their place, in %s.",
                some_characters(new),
                UNK,
                f"{len(texts):,} text{'s' * (len(texts) > 1)} such as {texts[0][:60]!r}",
            )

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


def some_characters(characters: Sequence[str], most: int = 8) -> str:
    """A short list for a message."""
    shown, others = " ".join(map(repr, characters[:most])), len(characters) - most
    return f"{shown} and {others:,} other characters" if others > 0 else shown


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
