"""Our LSTM and its RL step in PyTorch, with sacrebleu as the reward. We wrote this peer.

It uses PyTorch's fused LSTM and Adam, encodes each source once, stops sampling when every row has
ended, and projects only real tokens in the update.
"""

import numpy as np
import torch
from sacrebleu.metrics import BLEU
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from benchmarks.harness import Timing, timed

_PAD, _BOS, _EOS = 0, 1, 2
BLEU_ON_IDS = BLEU(tokenize="none", smooth_method="add-k", smooth_value=1, effective_order=True)


class Translator(nn.Module):
    def __init__(self, weights: dict) -> None:
        super().__init__()
        self.table = _parameter(weights["embedding"]["embedding"])
        self.bias = _parameter(weights["output_bias"])
        self.key, self.value, self.mix = (
            _parameter(weights[name]["kernel"]) for name in ("key", "value", "mix")
        )
        self.mix_bias = _parameter(weights["mix"]["bias"])
        hidden, size = self.mix.shape
        self.encoder = nn.LSTM(size, hidden // 2, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTM(size, hidden, batch_first=True)
        load_lstm(self.encoder, weights["encoder_0"]["forward"])
        load_lstm(self.encoder, weights["encoder_0"]["backward"], "_reverse")
        load_lstm(self.decoder, weights["decoder_0"])

    def embed(self, tokens: Tensor) -> Tensor:
        return nn.functional.embedding(tokens, self.table) * self.table.shape[1] ** 0.5 / 2

    def encode(self, source: Tensor, samples: int) -> tuple[tuple, tuple]:
        lengths = (source != _PAD).sum(1)
        source = source[:, : lengths.max()]
        words = self.embed(source)
        outputs, state = self.encoder(pack_padded_sequence(words, lengths, True, False))
        outputs = pad_packed_sequence(outputs, batch_first=True)[0]
        state = tuple(torch.cat([*half], -1).repeat_interleave(samples, 0)[None] for half in state)
        return (outputs @ self.key, outputs @ self.value + words, source == _PAD), state

    def decode(self, memory: tuple, state: tuple, tokens: Tensor) -> tuple[Tensor, tuple]:
        keys, values, padding = memory
        outputs, state = self.decoder(self.embed(tokens), state)
        scores = outputs.reshape(len(keys), -1, outputs.shape[-1]) @ keys.transpose(1, 2)
        seen = scores.masked_fill(padding[:, None], -torch.inf).softmax(-1) @ values
        mixed = outputs @ self.mix + self.mix_bias
        return torch.tanh(mixed + seen.reshape(mixed.shape)), state

    def logits(self, features: Tensor, temperature: float) -> Tensor:
        return nn.functional.linear(features / temperature, self.table, self.bias / temperature)

    @torch.no_grad()
    def sample(self, memory: tuple, state: tuple, limit: int, temperature: float) -> Tensor:
        token, tokens = torch.full((state[0].shape[1], 1), _BOS), []
        ended = torch.zeros_like(token, dtype=torch.bool)
        while len(tokens) < limit and not ended.all():
            features, state = self.decode(memory, state, token)
            probabilities = self.logits(features[:, 0], temperature).softmax(-1)
            token = torch.multinomial(probabilities, 1).masked_fill(ended, _PAD)
            ended |= token == _EOS
            tokens.append(token)
        return torch.cat(tokens, 1)

    def log_probs(self, memory: tuple, state: tuple, tokens: Tensor, temperature: float) -> Tensor:
        read = nn.functional.pad(tokens[:, :-1], (1, 0), value=_BOS)
        real = (read == _EOS).cumsum(1) == 0
        logits = self.logits(self.decode(memory, state, read)[0][real], temperature)
        losses = nn.functional.cross_entropy(logits, tokens[real], reduction="none")
        return -torch.zeros(tokens.shape).masked_scatter(real, losses).sum(1)


def measure(
    *,
    weights: dict,
    batches: list[tuple[np.ndarray, np.ndarray]],
    limits: list[int],
    samples: int,
    temperature: float,
    our_samples: np.ndarray,
) -> tuple[Timing, np.ndarray, np.ndarray]:
    """Also gives the log-probabilities and rewards of `our_samples`, for the first batch."""
    model = Translator(weights)
    optimizer = torch.optim.Adam(model.parameters(), 0.0, (0.9, 0.98), fused=True)

    def work() -> None:
        for (source, target), limit in zip(batches, limits, strict=True):
            encoded = model.encode(torch.tensor(source).long(), samples)
            tokens = model.sample(*encoded, limit, temperature)
            rewards = _rewards(tokens, target)
            advantages = rewards - (rewards.sum(1, keepdim=True) - rewards) / (samples - 1)
            optimizer.zero_grad()
            (-advantages.ravel() * model.log_probs(*encoded, tokens, temperature)).mean().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimizer.step()

    (source, target), tokens = batches[0], torch.tensor(our_samples).long()
    encoded = model.encode(torch.tensor(source).long(), samples)
    log_probs = model.log_probs(*encoded, tokens, temperature).detach().numpy()
    return timed(work), log_probs, _rewards(tokens, target).numpy()


def _rewards(tokens: Tensor, targets: np.ndarray) -> Tensor:
    def text(row: list[int]) -> str:
        length = next((n for n, token in enumerate(row) if token in (_PAD, _EOS)), len(row))
        return " ".join(map(str, row[:length]))

    groups = zip(tokens.reshape(len(targets), -1, tokens.shape[1]).tolist(), targets, strict=True)
    scores = [
        [BLEU_ON_IDS.sentence_score(text(row), [text(target.tolist())]).score for row in rows]
        for rows, target in groups
    ]
    return torch.tensor(scores) / 100


def _parameter(array: np.ndarray) -> nn.Parameter:
    return nn.Parameter(torch.tensor(array))


@torch.no_grad()
def load_lstm(lstm: nn.LSTM, layer: dict, direction: str = "") -> None:
    """The gates come in the same order. Ours adds 1 to the forget gate's input."""
    values = {
        "weight_ih": layer["input"]["kernel"].T,
        "weight_hh": layer["kernel"].T,
        "bias_ih": layer["input"]["bias"],
        "bias_hh": np.repeat([0.0, 1.0, 0.0, 0.0], lstm.hidden_size),
    }
    for name, value in values.items():
        getattr(lstm, f"{name}_l0{direction}").copy_(torch.tensor(value))
