"""One self-play update in plain PyTorch, written by us: the same network, rewards and optimiser.

It uses the fused `nn.LSTM`, packs its sources, trims every batch to its longest row, projects only
real tokens, and encodes a reply once for all the dull replies.
"""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import rnn

from benchmarks.harness import timed

PAD, BOS, EOS, UNK = range(4)


class Network(nn.Module):
    """rlnlg's `Seq2Seq`, with its weights."""

    def __init__(self, weights: dict) -> None:
        super().__init__()
        table = torch.tensor(weights["embedding"]["embedding"])
        size, hidden = table.shape[1], len(weights["decoder_0"]["kernel"])
        self.embedding, self.scale = nn.Parameter(table), size**0.5 / 2
        self.encoder = nn.LSTM(size, hidden // 2, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTM(size, hidden, batch_first=True)
        _fill(self.encoder, "l0", weights["encoder_0"]["forward"])
        _fill(self.encoder, "l0_reverse", weights["encoder_0"]["backward"])
        _fill(self.decoder, "l0", weights["decoder_0"])
        self.key, self.value, self.mix = (
            nn.Parameter(torch.tensor(weights[name]["kernel"])) for name in ("key", "value", "mix")
        )
        self.mix_bias = nn.Parameter(torch.tensor(weights["mix"]["bias"]))
        self.output_bias = nn.Parameter(torch.tensor(weights["output_bias"]))

    def embed(self, tokens):
        return functional.embedding(tokens, self.embedding) * self.scale

    def encode(self, source):
        source = _trimmed(source)
        embedded, mask = self.embed(source), source != PAD
        lengths = mask.sum(dim=1).clamp(min=1)
        packed = rnn.pack_padded_sequence(embedded, lengths, True, enforce_sorted=False)
        outputs, state = self.encoder(packed)
        outputs = rnn.pad_packed_sequence(outputs, batch_first=True)[0]
        memory = outputs @ self.key, outputs @ self.value + embedded, mask[:, None]
        return memory, tuple(torch.cat([*part], dim=-1)[None] for part in state)

    def decode(self, memory, state, tokens):
        keys, values, mask = memory
        outputs, state = self.decoder(self.embed(tokens), state)
        weights = (outputs @ keys.mT).masked_fill(~mask, -1e9).softmax(dim=-1)
        return torch.tanh(outputs @ self.mix + self.mix_bias + weights @ values), state

    def project(self, features):
        return functional.linear(features, self.embedding, self.output_bias)

    def log_probability(self, encoded, target):
        target = _trimmed(target)
        features, _ = self.decode(*encoded, functional.pad(target[:, :-1], (1, 0), value=BOS))
        real = target != PAD
        losses = functional.cross_entropy(
            self.project(features[real]), target[real], reduction="none"
        )
        return -torch.zeros(real.shape).masked_scatter(real, losses).sum(dim=1)

    def mean_log_probability(self, encoded, target):
        return self.log_probability(encoded, target) / (target != PAD).sum(dim=1)

    def sample(self, source, width):
        memory, state = self.encode(source)
        replies = torch.full((len(source), width), PAD)
        token, ended = torch.full((len(source),), BOS), torch.zeros(len(source), dtype=torch.bool)
        for position in range(width):
            features, state = self.decode(memory, state, token[:, None])
            logits = self.project(features[:, 0])
            logits[:, [PAD, BOS, UNK]] = -torch.inf
            token = torch.multinomial(logits.softmax(dim=-1), 1)[:, 0].masked_fill(ended, PAD)
            replies[:, position] = token
            ended |= token == EOS
            if ended.all():
                break
        return replies


class SelfPlay:
    def __init__(self, weights: dict, dull: list[list[int]], samples: int, discount: float) -> None:
        self.policy, self.forward, self.backward = (Network(weights) for _ in range(3))
        self.dull, self.samples, self.discount = dull, samples, discount
        trained = [weight for weight in self.policy.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.Adam(trained, lr=0.0, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def play(self, openings, turns):
        """The earlier turn, the message and the reply, for every turn of every dialogue."""
        message = openings.repeat_interleave(self.samples, dim=0)
        earlier, moves = torch.full_like(message, PAD), []
        for _ in range(turns):
            reply = self.policy.sample(_context(earlier, message), openings.shape[1])
            moves.append((earlier, message, reply))
            earlier, message = message, _closed(reply)
        return [torch.cat(column) for column in zip(*moves, strict=True)]

    @torch.no_grad()
    def rewards(self, earlier, message, reply):
        forward, backward, said = self.forward, self.backward, _closed(reply)
        encoded = forward.encode(said)
        ease = -sum(
            forward.mean_log_probability(encoded, torch.tensor(dull).expand(len(said), -1))
            for dull in self.dull
        ) / len(self.dull)
        cosine = torch.cosine_similarity(forward.encode(earlier)[1][0][0], encoded[1][0][0])
        flow = -cosine.clamp(1e-3, 1).log() * (earlier[:, 0] != PAD)
        coherence = forward.mean_log_probability(forward.encode(_context(earlier, message)), reply)
        coherence += backward.mean_log_probability(backward.encode(said), message)
        return 0.25 * ease + 0.25 * flow + 0.5 * coherence

    def learn(self, earlier, message, reply, turns):
        rewards = self.rewards(earlier, message, reply)
        returns = rewards.clone().view(turns, -1, self.samples)
        for turn in reversed(range(turns - 1)):
            returns[turn] += self.discount * returns[turn + 1]
        baselines = (returns.sum(dim=2, keepdim=True) - returns) / (self.samples - 1)
        encoded = self.policy.encode(_context(earlier, message))
        loss = -(
            (returns - baselines).flatten() * self.policy.log_probability(encoded, reply)
        ).mean()
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.policy.parameters(), 1.0)
        self.optimizer.step()
        return {"reward": rewards.mean().item(), "loss": loss.item()}


def measure(*, weights, dull, openings, moves, turns, samples, discount):
    """The timing, and the reward and the loss for the `moves` that rlnlg sampled."""
    game, openings = SelfPlay(weights, dull, samples, discount), torch.tensor(openings).long()
    timing = timed(lambda: game.learn(*game.play(openings, turns), turns))
    return timing, game.learn(*(torch.tensor(column).long() for column in moves), turns)


def _fill(lstm: nn.LSTM, layer: str, weights: dict) -> None:
    size = lstm.hidden_size
    getattr(lstm, f"weight_ih_{layer}").data = torch.tensor(weights["input"]["kernel"].T.copy())
    getattr(lstm, f"weight_hh_{layer}").data = torch.tensor(weights["kernel"].T.copy())
    getattr(lstm, f"bias_ih_{layer}").data = torch.tensor(weights["input"]["bias"])
    # rlnlg has one bias, and adds one to the forget gate.
    offset = getattr(lstm, f"bias_hh_{layer}").requires_grad_(False).zero_()
    offset[size : 2 * size] = 1


def _trimmed(tokens):
    return tokens[:, : int((tokens != PAD).sum(dim=1).max())]


def _closed(reply):
    return torch.cat([reply[:, :-1], torch.where(reply[:, -1:] == PAD, PAD, EOS)], dim=1)


def _context(earlier, message):
    both = torch.cat([earlier, message], dim=1)
    return both.gather(1, torch.argsort(both == PAD, dim=1, stable=True))
