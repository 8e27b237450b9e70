"""Joey NMT's model, samplers, loss and search, on sentences that are already token ids.

Its training manager's logging and tokenising are left out, which can only favour it.
"""

import logging
import time
from types import SimpleNamespace

import torch
from joeynmt.batch import Batch
from joeynmt.datasets import SentenceBatchSampler, TokenBatchSampler
from joeynmt.model import build_model
from joeynmt.search import search
from joeynmt.vocabulary import Vocabulary
from torch.nn.utils.rnn import pad_sequence

from benchmarks.harness import timed

_PROBE_EXAMPLES = 512


def new_model(vocabulary_size, size, dropout, label_smoothing):
    # Joey orders the four special tokens differently. Every other id is the same as ours.
    specials = SimpleNamespace(lang_tags=[], sep_token=None, sep_id=None)
    for position, name in enumerate(("unk", "pad", "bos", "eos")):
        setattr(specials, f"{name}_token", f"<{name}>")
        setattr(specials, f"{name}_id", position)
    vocabulary = Vocabulary([str(id) for id in range(4, vocabulary_size)], specials)
    shared = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1}
    shared["embeddings"] = {"embedding_dim": size, "dropout": dropout, "scale": True}
    decoder = {"attention": "luong", "input_feeding": False, "init_hidden": "last"}
    config = {
        "tied_embeddings": True,
        "tied_softmax": True,
        "encoder": shared | {"hidden_size": size // 2, "bidirectional": True},
        "decoder": shared | decoder | {"hidden_size": size, "hidden_dropout": dropout},
    }
    model = build_model(config, vocabulary, vocabulary)
    model.loss_function = ("crossentropy", label_smoothing)
    return model


def make_batch(model, sources, targets=None):
    """From lists of our ids, without end tokens."""

    def padded(rows, first=()):
        tensors = [torch.tensor([*first, *row, model.eos_index]) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=model.pad_index)

    batch = Batch(
        src=padded(sources),
        src_length=torch.tensor([len(row) + 1 for row in sources]),
        src_prompt_mask=None,
        trg=targets and padded(targets, [model.bos_index]),
        trg_prompt_mask=None,
        indices=torch.arange(len(sources)),
        device=torch.device("cpu"),
        pad_index=model.pad_index,
        eos_index=model.eos_index,
    )
    batch.sort_by_src_length()
    return batch


def train(model, optimizer, pairs, plan):
    """One update for each list of rows. Gives the last batch's loss for a token."""
    model.train()
    for rows in plan:
        batch = make_batch(model, *zip(*(pairs[row] for row in rows), strict=True))
        loss = model(return_type="loss", **vars(batch))[0] / batch.ntokens
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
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
    written = 0
    for sources in batches:
        outputs = search(model, make_batch(model, sources), max_length, width, 1.0)[0].tolist()
        written += sum([*row, model.eos_index].index(model.eos_index) for row in outputs)
    return written


def measure(sizes, pairs, batch_size, learning_rate, same_batches, test_batches, beam, max_length):
    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    model = new_model(**sizes)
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
