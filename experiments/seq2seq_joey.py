"""Joey NMT on Multi30k, given the processor time of our likelihood stage.

    python -m experiments.seq2seq_joey --data multi30k --seconds 1650

Each candidate is timed on the CPU, and then trained for the steps that fit `--seconds`, which
counts all cores together. `--train_on cuda` changes only how long one waits for those steps.
Choose among the candidates by validation BLEU.
"""

from functools import partial

from absl import app, flags

from benchmarks.harness import run_peer
from configs.seq2seq_multi30k import get_config
from rlnlg.methods.seq2seq import data
from rlnlg.metrics.reported import corpus_bleu
from rlnlg.report.table import results_table
from rlnlg.text.batching import Sequences
from rlnlg.text.pairs import Pair
from rlnlg.text.splits import Splits
from rlnlg.text.tokenizer import Tokenizer

_DATA = flags.DEFINE_string("data", None, "the Multi30k folder")
_SECONDS = flags.DEFINE_float("seconds", 1650, "of processor time, over all cores")
_TRAIN_ON = flags.DEFINE_enum("train_on", "cpu", ["cpu", "cuda"], "where the counted steps run")
_STEPS_TIMED = 33


def architecture(encoder: dict, decoder: dict, dropout: float) -> dict:
    """The sizes of our own model, with one table for all embeddings and the output layer."""
    both = {
        "hidden_size": 256,
        "dropout": dropout,
        "embeddings": {"embedding_dim": 256, "scale": True, "dropout": dropout},
    }
    tied = {"tied_embeddings": True, "tied_softmax": True}
    starts = {"initializer": "xavier_uniform", "embed_initializer": "xavier_uniform"}
    return {"encoder": both | encoder, "decoder": both | decoder} | tied | starts


def recurrent(dropout: float = 0.1) -> dict:
    layer = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1}
    attention = {"attention": "luong", "input_feeding": False, "hidden_dropout": dropout}
    return architecture(layer | {"hidden_size": 128}, layer | attention, dropout)


def transformer(layers: int, dropout: float = 0.1) -> dict:
    stack = {"type": "transformer", "num_layers": layers, "num_heads": 4, "ff_size": 512}
    return architecture(stack | {"layer_norm": "pre"}, stack | {"layer_norm": "pre"}, dropout)


CANDIDATES = {
    "lstm": {"architecture": recurrent(), "batch_size": 32, "learning_rate": 3e-3},
    "transformer_1": {
        "architecture": transformer(1),
        "batch_size": 32,
        "learning_rate": 2e-3,
    },
    "transformer_2": {
        "architecture": transformer(2),
        "batch_size": 32,
        "learning_rate": 2e-3,
    },
}
_CHOSEN = flags.DEFINE_multi_enum("candidate", [*CANDIDATES], [*CANDIDATES], "all if unset")


class Joey:
    """Joey on the same examples and the same subwords as our own run."""

    def __init__(self, splits: Splits[Pair], tokenizer: Tokenizer) -> None:
        self.splits, self.tokenizer = splits, tokenizer
        self.run = partial(
            run_peer,
            "joey_quality",
            sources=self.ids([pair.source for pair in splits.train]),
            targets=self.ids([pair.targets[0] for pair in splits.train]),
            vocabulary_size=tokenizer.size,
        )

    def seconds_a_step(self, candidate: dict) -> float:
        return self.run(**candidate, inputs=[], steps=_STEPS_TIMED, device="cpu")[0]

    def results(self, candidate: dict, steps: int, device: str) -> dict[str, float]:
        parts = {"validation": self.splits.validation, "test": self.splits.test}
        inputs = self.ids([pair.source for pairs in parts.values() for pair in pairs])
        seconds, tokens = self.run(**candidate, inputs=inputs, steps=steps, device=device)
        outputs = iter(self.tokenizer.decode(Sequences.of(tokens).padded()))
        return {"steps": steps, "seconds": round(seconds * steps)} | {
            name: corpus_bleu([next(outputs) for _ in pairs], [pair.targets for pair in pairs])
            for name, pairs in parts.items()
        }

    def ids(self, texts: list[str]) -> list[list[int]]:
        sequences = self.tokenizer.encode(texts)
        return [sequences[row][:-1].tolist() for row in range(len(texts))]


def prepare(folder: str) -> Joey:
    config = get_config()
    config.inputs.data = folder
    splits = data.load(config)
    return Joey(splits, Tokenizer.train(data.training_texts(splits), **config.tokenizer))


def main(_: list[str]) -> None:
    joey, rows = prepare(_DATA.value), {}
    for name in _CHOSEN.value:
        steps = int(_SECONDS.value / joey.seconds_a_step(CANDIDATES[name]))
        rows[name] = joey.results(CANDIDATES[name], steps, _TRAIN_ON.value)
    print(results_table(rows, corner="Joey NMT"))


if __name__ == "__main__":
    flags.mark_flag_as_required("data")
    app.run(main)
