"""Judges a dialogue experiment's replies with two models that training never saw.

    python -m experiments.dialogue_judges --workdir DIR

It reads the `replies.json` that `experiments.dialogue` leaves. It needs PyTorch and transformers,
and nothing of rlnlg's, so it can run in an environment of its own.
"""

import json
import math
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import transformers
from absl import app, flags

LANGUAGE_MODEL = "distilbert/distilgpt2"
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_BATCH = 32


class Judges:
    def __init__(self) -> None:
        self.lm = transformers.AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL)
        self.lm_tokenizer = transformers.AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
        self.lm_tokenizer.pad_token = self.lm_tokenizer.eos_token
        self.encoder = transformers.AutoModel.from_pretrained(SENTENCE_MODEL)
        self.encoder_tokenizer = transformers.AutoTokenizer.from_pretrained(SENTENCE_MODEL)
        self._losses: dict[str, torch.Tensor] = {}
        self._vectors: dict[str, torch.Tensor] = {}

    def perplexity(self, replies: Sequence[str]) -> float:
        """Over all tokens. Each reply is read alone, so that echoing its message earns nothing."""
        loss, tokens = _each(replies, self._loss_and_length, self._losses).sum(dim=0)
        return math.exp(loss / tokens)

    def similarity(self, messages: Sequence[str], replies: Sequence[str]) -> float:
        """The mean cosine between a message and its reply."""
        vectors = (_each(texts, self._vector, self._vectors) for texts in (messages, replies))
        return torch.cosine_similarity(*vectors).mean().item()

    def _loss_and_length(self, texts: list[str]) -> torch.Tensor:
        started = [self.lm_tokenizer.bos_token + text for text in texts]
        batch = self.lm_tokenizer(started, padding=True, return_tensors="pt")
        real = batch.attention_mask[:, 1:].bool()
        states = self.lm.transformer(**batch).last_hidden_state[:, :-1]
        losses = torch.zeros(real.shape)
        losses[real] = torch.nn.functional.cross_entropy(
            self.lm.lm_head(states[real]), batch.input_ids[:, 1:][real], reduction="none"
        )
        return torch.stack([losses.sum(dim=1), real.sum(dim=1)], dim=1)

    def _vector(self, texts: list[str]) -> torch.Tensor:
        batch = self.encoder_tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        states = self.encoder(**batch).last_hidden_state
        return (states * batch.attention_mask[..., None]).sum(dim=1)


@torch.inference_mode()
def _each(
    texts: Sequence[str],
    compute: Callable[[list[str]], torch.Tensor],
    known: dict[str, torch.Tensor],
) -> torch.Tensor:
    """`compute` for each text, in batches of like length, and only once for a text that recurs."""
    new = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
    for start in range(0, len(new), _BATCH):
        batch = new[start : start + _BATCH]
        known.update(zip(batch, compute(batch), strict=True))
    return torch.stack([known[text] for text in texts])


def _cell(values: list[float], digits: int) -> str:
    each = ", ".join(f"{value:.{digits}f}" for value in values)
    return f"{statistics.fmean(values):.{digits}f} ({each})" if len(values) > 1 else each


def main(argv: list[str]) -> None:
    saved = json.loads((Path(flags.FLAGS.workdir) / "replies.json").read_text("utf-8"))
    judges = Judges()
    print("| replies | perplexity | similarity |\n| --- | --- | --- |")
    for name, seeds in saved["replies"].items():
        perplexities = [judges.perplexity(replies) for replies in seeds]
        similarities = [judges.similarity(saved["messages"], replies) for replies in seeds]
        print(f"| {name} | {_cell(perplexities, 1)} | {_cell(similarities, 3)} |", flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("workdir", None, "the folder of `experiments.dialogue`", required=True)
    app.run(main)
