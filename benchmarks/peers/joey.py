"""Joey NMT's model, samplers, loss and search, on sentences that are already token ids.

Its training manager's logging and tokenising are left out, which can only favour it.
"""

import logging
import time

import torch
from joeynmt.datasets import SentenceBatchSampler, TokenBatchSampler

from benchmarks.harness import timed
from benchmarks.peers.joey_model import new_model, translate, update

_PROBE_EXAMPLES = 512


def recurrent_model(vocabulary_size, size, dropout, label_smoothing):
    shared = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1}
    shared["embeddings"] = {"embedding_dim": size, "dropout": dropout, "scale": True}
    decoder = {"attention": "luong", "input_feeding": False, "init_hidden": "last"}
    config = {
        "tied_embeddings": True,
        "tied_softmax": True,
        "encoder": shared | {"hidden_size": size // 2, "bidirectional": True},
        "decoder": shared | decoder | {"hidden_size": size, "hidden_dropout": dropout},
    }
    return new_model(config, vocabulary_size, label_smoothing)


def train(model, optimizer, pairs, plan):
    """One update for each list of rows. Gives the last batch's loss for a token."""
    model.train()
    for rows in plan:
        loss = update(model, optimizer, [pairs[row] for row in rows])
    return loss.item()


class Shuffled(list):
    """What Joey's batch samplers need of a data set's sampler."""

    def __init__(self, pairs):
        super().__init__(torch.randperm(len(pairs)).tolist())
        self.data_source = [(row, *pair) for row, pair in enumerate(pairs)]


def stock_plans(pairs, batch_size):
    """An epoch under each of Joey's two batchings, with about as many updates as ours."""
    order = Shuffled(pairs)
    by_sentence = list(iter(SentenceBatchSampler(order, batch_size, drop_last=False, seed=0)))
    widths = [1 + max(len(side) for row in rows for side in pairs[row]) for rows in by_sentence]
    tokens = batch_size * sum(widths) // len(widths)
    return by_sentence, list(iter(TokenBatchSampler(order, tokens, drop_last=False, seed=0)))


def decode(model, batches, width, max_length):
    """Gives the number of tokens written."""
    model.eval()
    outputs = (translate(model, sources, beam=width, max_length=max_length) for sources in batches)
    return sum(len(row) for rows in outputs for row in rows)


def measure(sizes, pairs, batch_size, learning_rate, same_batches, test_batches, beam, max_length):
    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    model = recurrent_model(**sizes)
    optimizer = torch.optim.Adam(model.parameters(), learning_rate, betas=(0.9, 0.98), fused=True)

    def seconds_an_example(plan):
        probe = plan[: _PROBE_EXAMPLES // batch_size]
        return timed(lambda: train(model, optimizer, pairs, probe), 1).seconds / sum(
            map(len, probe)
        )

    results = {"train_step": timed(lambda: train(model, optimizer, pairs, same_batches), 2)}
    plan = min(stock_plans(pairs, batch_size), key=seconds_an_example)
    start = time.perf_counter()
    results["loss"] = train(model, optimizer, pairs, plan)
    results["epoch_seconds"] = time.perf_counter() - start
    results["parameters"] = sum(weights.numel() for weights in model.parameters())
    for case, width in (("greedy", 1), ("beam", beam)):
        written = []
        results[case] = timed(
            lambda width=width, written=written: written.append(
                decode(model, test_batches, width, max_length)
            ),
            1,
        )
        results[f"{case}_tokens"] = written[0]
    return results
