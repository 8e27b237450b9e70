"""What transformers computes with a T5, for the tests that compare ours with it."""

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


def measure(*, names: list[str], sources: list[str], targets: list[str], max_length: int) -> list:
    return [_outputs(name, sources, targets, max_length) for name in names]


@torch.inference_mode()
def _outputs(name: str, sources: list[str], targets: list[str], max_length: int) -> dict:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).eval()
    inputs = tokenizer(sources, padding=True, return_tensors="pt")
    labels = tokenizer(targets, padding=True, return_tensors="pt").input_ids
    greedy = model.generate(**inputs, max_new_tokens=max_length, do_sample=False, num_beams=1)
    return {
        "source": np.asarray(inputs.input_ids),
        "target": np.asarray(labels),
        "logits": np.asarray(model(**inputs, labels=labels).logits),
        "greedy": np.asarray(greedy[:, 1:]),
        "texts": tokenizer.batch_decode(greedy, skip_special_tokens=True),
    }
