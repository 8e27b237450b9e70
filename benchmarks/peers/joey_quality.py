"""Trains Joey NMT's models, with its own loss and search, on our token ids.

The loop is ours, so that Joey gets our optimiser and schedule and pays nothing for reading text.
Its batches are random, because Joey does not bucket.
"""

import time

import numpy as np
import torch

from benchmarks.peers.joey_model import new_model, translate, update

Rows = list[list[int]]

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
    model = new_model(architecture, vocabulary_size, label_smoothing=0.1).to(device)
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
        update(model, optimizer, [(sources[row], targets[row]) for row in rows])
        schedule.step()
    seconds = (time.process_time() - started) / (steps - _WARM_UP_STEPS)
    batches = (inputs[start : start + 512] for start in range(0, len(inputs), 512))
    outputs = (translate(model.eval(), batch, beam=1, max_length=64) for batch in batches)
    return seconds, [row for rows in outputs for row in rows]
