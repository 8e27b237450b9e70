"""T5 in transformers: stock `generate`, and a policy-gradient step that we wrote around it."""

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.harness import Timing, timed


def measure(*, case: str, model_name: str, **arguments) -> tuple[Timing, object]:
    # By default it drops the spaces before punctuation that the model wrote, and we keep them.
    tokenizer = AutoTokenizer.from_pretrained(model_name, clean_up_tokenization_spaces=False)
    model = AutoModelForSeq2SeqLM.from_pretrained(model_name, dtype=torch.float32).eval()
    return {"generate": generate, "rl_step": rl_step}[case](tokenizer, model, **arguments)


def generate(tokenizer, model, *, texts: list[str], max_length: int, repeats: int):
    """Sorts the texts by length, and reports its best batch size."""
    outputs = [""] * len(texts)

    @torch.inference_mode()
    def work(batch_size: int) -> None:
        order = np.argsort([len(ids) for ids in tokenizer(texts).input_ids], kind="stable")
        for start in range(0, len(texts), batch_size):
            rows = order[start : start + batch_size]
            inputs = tokenizer([texts[row] for row in rows], padding=True, return_tensors="pt")
            tokens = model.generate(**inputs, max_new_tokens=max_length)
            for row, written in zip(rows, tokens.tolist(), strict=True):
                outputs[row] = tokenizer.decode([token for token in written if token > 1])

    return min(timed(lambda size=size: work(size), repeats) for size in (32, 64)), outputs


def rl_step(
    tokenizer,
    model,
    *,
    sources: list[np.ndarray],
    samples: int,
    max_length: int,
    learning_rate: float,
    repeats: int,
):
    """Also gives the first step's samples and loss. The encoder runs once for each source."""
    optimizer = torch.optim.Adam(model.parameters(), learning_rate, (0.9, 0.98), fused=True)
    history = []

    def step(number: int, source: torch.Tensor) -> None:
        torch.manual_seed(number)
        tokens = model.generate(
            source,
            attention_mask=source != 0,
            do_sample=True,
            top_k=0,
            num_return_sequences=samples,
            max_new_tokens=max_length,
        )
        loss = _policy_loss(model, source, tokens, samples)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        history.append((tokens[:, 1:].numpy(), loss.item()))

    # Unlike ours, its batches need not share a few widths.
    batches = [torch.tensor(source[:, source.any(axis=0)]).long() for source in sources]
    return timed(lambda: [step(*batch) for batch in enumerate(batches)], repeats), history[0]


def _policy_loss(model, source: torch.Tensor, tokens: torch.Tensor, samples: int) -> torch.Tensor:
    previous, targets = tokens[:, :-1], tokens[:, 1:]
    real = (previous == model.config.eos_token_id).cumsum(dim=1) == 0
    rewards = -real.sum(dim=1).float().view(-1, samples)
    advantages = rewards - (rewards.sum(dim=1, keepdim=True) - rewards) / (samples - 1)
    encoded = model.encoder(source, attention_mask=source != 0).last_hidden_state
    states = model.decoder(
        previous,
        encoder_hidden_states=encoded.repeat_interleave(samples, dim=0),
        encoder_attention_mask=(source != 0).repeat_interleave(samples, dim=0),
        use_cache=False,
    ).last_hidden_state
    scale = model.model_dim**-0.5 if model.config.scale_decoder_outputs else 1.0
    logits = model.lm_head(states[real] * scale)
    surprisals = torch.nn.functional.cross_entropy(logits, targets[real], reduction="none")
    return (surprisals * advantages.view(-1, 1).expand_as(real)[real]).sum() / len(tokens)
