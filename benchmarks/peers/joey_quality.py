"""Trains Joey NMT's models, with its own loss and search, on our token ids.

The loop is ours, so that Joey gets our optimiser and schedule and pays nothing for reading text.
Its batches are random, because Joey does not bucket.
"""

import time
from types import SimpleNamespace

import numpy as np
import torch
from joeynmt.batch import Batch
from joeynmt.model import Model, build_model
from joeynmt.search import search
from joeynmt.vocabulary import Vocabulary

Rows = list[list[int]]

_SPECIALS = {"pad": "<pad>", "bos": "<s>", "eos": "</s>", "unk": "<unk>"}
_OUR_ORDER = list(_SPECIALS)
_JOEYS_ORDER = ["unk", "pad", "bos", "eos"]
_TO_JOEY = {ours: _JOEYS_ORDER.index(name) for ours, name in enumerate(_OUR_ORDER)}
_FROM_JOEY = {joeys: ours for ours, joeys in _TO_JOEY.items()}
_PAD, _BOS, _EOS = 1, 2, 3
_WARM_UP_STEPS = 3


def measure(
    *,
    sources: Rows,
    targets: Rows,
    inputs: Rows,
    vocabulary_size: int,
    architecture: dict,
    batch_size: int,
    learning_rate: float,
    steps: int,
    device: str,
) -> tuple[float, Rows]:
    """The processor seconds that a step took, and the greedy output for each of `inputs`."""
    torch.manual_seed(0)
    model = _model(architecture, vocabulary_size).to(device)
    optimizer = torch.optim.AdamW(
        model.parameters(), learning_rate, (0.9, 0.98), weight_decay=0.1, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / (0.1 * steps), 2 * (1 - step / steps))
    )
    random, epochs = np.random.default_rng(0), steps * batch_size // len(sources) + 1
    order = np.concatenate([random.permutation(len(sources)) for _ in range(epochs)])
    for step, rows in enumerate(order[: steps * batch_size].reshape(steps, batch_size)):
        if step == _WARM_UP_STEPS:
            started = time.process_time()
        rows = sorted(rows, key=lambda row: -len(sources[row]))
        batch = _batch([sources[row] for row in rows], [targets[row] for row in rows], device)
        optimizer.zero_grad()
        (model(return_type="loss", **vars(batch))[0] / batch.ntokens).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
    seconds = (time.process_time() - started) / (steps - _WARM_UP_STEPS)
    return seconds, _translate(model.eval(), inputs, device)


def _model(architecture: dict, vocabulary_size: int) -> Model:
    symbols = SimpleNamespace(
        **{f"{name}_token": token for name, token in _SPECIALS.items()},
        **{f"{name}_id": place for place, name in enumerate(_JOEYS_ORDER)},
        sep_token=None,
        lang_tags=[],
    )
    vocabulary = Vocabulary([str(id) for id in range(len(_SPECIALS), vocabulary_size)], symbols)
    model = build_model(architecture, vocabulary, vocabulary)
    model.loss_function = ("crossentropy", 0.1)
    return model


def _batch(sources: Rows, targets: Rows | None, device: str) -> Batch:
    def padded(rows: Rows, first: list[int]) -> torch.Tensor:
        tensors = [torch.tensor(first + [_TO_JOEY.get(id, id) for id in row]) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=_PAD)

    return Batch(
        src=padded(sources, []),
        src_length=torch.tensor([len(row) for row in sources]),
        src_prompt_mask=None,
        trg=padded(targets, [_BOS]) if targets else None,
        trg_prompt_mask=None,
        indices=torch.arange(len(sources)),
        device=torch.device(device),
        pad_index=_PAD,
        eos_index=_EOS,
    )


def _translate(model: Model, inputs: Rows, device: str) -> Rows:
    outputs: Rows = [[] for _ in inputs]
    order = sorted(range(len(inputs)), key=lambda row: -len(inputs[row]))
    for start in range(0, len(order), 512):
        rows = order[start : start + 512]
        batch = _batch([inputs[row] for row in rows], None, device)
        for row, tokens in zip(rows, search(model, batch, 64, 1, -1)[0].tolist(), strict=True):
            outputs[row] = [_FROM_JOEY.get(id, id) for id in tokens]
    return outputs
