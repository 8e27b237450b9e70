"""The tuned reader in plain PyTorch, written by us. It takes the Flax weights by their names.

Each direction is a stock `nn.GRU` on padded rows, which on a CPU is faster than packing them.
Questions are trimmed to the longest in their batch.
"""

from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import nn

from benchmarks.harness import timed

MASKED = -1e9
UNKNOWN, ALWAYS_KEPT = 1, 100


class BiGRU(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.ahead, self.behind = (self._gru(weights[name]) for name in ("forward", "backward"))

    @staticmethod
    def _gru(weights):
        gru = nn.GRU(len(weights["input"]["kernel"]), len(weights["kernel"]))
        gru.weight_ih_l0.data = torch.tensor(weights["input"]["kernel"].T.copy())
        gru.bias_ih_l0.data = torch.tensor(weights["input"]["bias"])
        gru.weight_hh_l0.data = torch.tensor(weights["kernel"].T.copy())
        gru.bias_hh_l0.requires_grad_(False).zero_()
        return gru

    def forward(self, inputs, present):
        inputs = torch.cat(inputs, -1).transpose(0, 1)
        places = (present.sum(1) - 1 - torch.arange(len(inputs))[:, None]) % len(inputs)

        def flip(values):
            return values.gather(0, places[..., None].expand_as(values))

        both = self.ahead(inputs)[0], flip(self.behind(flip(inputs))[0])
        return torch.cat(both, -1).transpose(0, 1)


class Reader(nn.Module):
    def __init__(self, weights, vectors, rarity, shapes, dropout):
        super().__init__()
        recurrent = {name: x for name, x in weights.items() if "forward" in x}
        self.grus = nn.ModuleDict({name: BiGRU(x) for name, x in recurrent.items()})
        others = _flat({name: x for name, x in weights.items() if name not in recurrent})
        self.weights = nn.ParameterDict({name: torch.tensor(x) for name, x in others.items()})
        self.vectors, self.rarity = torch.tensor(vectors).float(), torch.tensor(rarity)
        self.shapes, self.dropout = shapes, dropout

    def dense(self, name, x):
        return F.linear(x, self.weights[f"{name}/kernel"].T, self.weights.get(f"{name}/bias"))

    def drop(self, x):
        return x * F.dropout(x.new_ones(len(x), 1, x.shape[2]), self.dropout, self.training)

    def embed(self, words, vectors):
        ids, table = words.id, self.weights["embedding/word/embedding"]
        if self.training:
            hidden = (torch.rand(ids.shape) < self.dropout / 3) & (ids >= ALWAYS_KEPT)
            ids = ids.masked_fill(hidden, UNKNOWN)
        return (
            self.dense("embedding/vector", self.drop(vectors * 6)) * (ids != UNKNOWN)[..., None]
            + F.embedding(ids.masked_fill(ids >= len(table), UNKNOWN), table)
            + F.embedding(words.suffix, self.weights["embedding/suffix/embedding"])
            + self.dense("embedding/shape", F.one_hot(words.shape, len(self.shapes)).float())
        )

    def forward(self, paragraph, question, first, last):
        vectors, asked_vectors = self.vectors[paragraph.id], self.vectors[question.id]
        rarity = self.rarity[question.id] * question.real
        matches = pair_matches(paragraph, question, vectors, asked_vectors)
        features = paragraph_features(matches, rarity, sentences(paragraph.shape, self.shapes))
        evidence = [2 * features, 2 * self.rarity[paragraph.id][..., None]]
        asked = [self.drop(self.embed(question, asked_vectors)), matches.amax(1), rarity[..., None]]
        asked = self.drop(self.grus["question"](asked, question.present))
        pooling = self.dense("pool", asked).masked_fill(~question.present[..., None], MASKED)
        query = (pooling.softmax(1).mT @ asked).flatten(1)

        states = self.embed(paragraph, vectors)
        for layer in range(len(self.grus) - 1):
            states = self.drop(states)
            aligned = self.align(f"alignment_{layer}", states, asked, matches, question.present)
            gate, shift = self.dense(f"gate_{layer}", query)[:, None].chunk(2, -1)
            inputs = [torch.addcmul(shift, states, 1 + gate), aligned, *evidence]
            states = self.grus[f"paragraph_{layer}"](inputs, paragraph.present)
        scores = self.spans(self.drop(states), query, paragraph.real)
        return F.cross_entropy(scores.flatten(1), first * scores.shape[2] + last - first)

    def align(self, name, states, asked, matches, present):
        keys = self.dense(f"{name}/key", asked) / states.shape[2] ** 0.5
        scores = states @ keys.mT + matches @ self.weights[f"{name}/match_weights"]
        scores = F.pad(scores.masked_fill(~present[:, None], MASKED), (0, 1), value=3.0)
        return scores.softmax(-1)[..., :-1] @ self.dense(f"{name}/value", asked)

    def spans(self, states, query, real):
        lengths = self.dense("spans/length", query)[:, None]
        tokens, longest = states.shape[1], lengths.shape[2]
        ends = states @ self.dense("spans/ends", query).view(len(states), 2, -1).mT
        sides = self.dense("spans/sides", states)
        left, right = sides[..., 3:].chunk(2, -1)
        inner = sides[..., 2] / longest**0.5
        total = inner.cumsum(1)
        start, end = (ends + sides[..., :2]).unbind(-1)
        pairs = left @ right.mT / left.shape[2] ** 0.5 + (end + total)[:, None]
        last = torch.arange(tokens)[:, None] + torch.arange(longest)
        scores = pairs.gather(2, last.clamp(max=tokens - 1).expand(len(states), -1, -1))
        scores = scores + (start - total + inner)[..., None] + lengths
        return scores.masked_fill(last >= real.sum(1)[:, None, None], MASKED)


def sentences(shape, shapes):
    before, after = F.pad(shape, (1, -1)), F.pad(shape, (-1, 1))
    ends = (shape == shapes["STOP"]) & (before != shapes["INITIAL"]) & (after != shapes["LOWER"])
    return ends.cumsum(1) - ends.long()


def pair_matches(paragraph, question, vectors, asked_vectors):
    cosines = F.normalize(vectors, dim=-1) @ F.normalize(asked_vectors, dim=-1).mT
    real = paragraph.real[:, :, None] & question.real[:, None]
    word = real & (paragraph.form[:, :, None] == question.form[:, None])
    stem = real & (paragraph.stem[:, :, None] == question.stem[:, None])
    phrase = stem & (F.pad(stem, (1, -1, 1, -1)) | F.pad(stem, (-1, 1, -1, 1)))
    similar = (real * cosines.relu() ** 2).masked_fill(stem, 1.0)
    return torch.stack([word.float(), stem.float(), phrase.float(), similar], -1)


def paragraph_features(matches, rarity, numbers):
    stem, similar = matches[..., 1].contiguous(), matches[..., 3].contiguous()
    weighted = (matches * rarity[:, None, :, None]).amax(2)
    telling = stem @ (rarity / stem.sum(1).clamp(min=1))[..., None]
    apart = numbers[:, :, None] - numbers[:, None]
    together, with_previous = (apart == 0).float(), ((apart == 0) | (apart == 1)).float()
    shares = (rarity / rarity.sum(1, keepdim=True).clamp(min=1e-6))[..., None]
    regions = (together, stem), (together, similar**4), (with_previous, stem)
    covered = [(region @ found).clamp(max=1) @ shares for region, found in regions]
    covered = torch.cat([*covered, together @ telling / 3], -1)
    places = torch.arange(numbers.shape[1])
    decay = together * 0.8 ** (places[:, None] - places).abs()
    nearby = decay.tril(-1) @ telling, decay.triu(1) @ telling
    behind_best = 2 * (covered - covered.amax(1, keepdim=True))
    return torch.cat([matches.amax(2), weighted, telling, *nearby, covered, behind_best], -1)


def _flat(tree, prefix=""):
    flat = {}
    for name, value in tree.items():
        nested = isinstance(value, dict)
        flat |= _flat(value, f"{prefix}{name}/") if nested else {prefix + name: value}
    return flat


def _words(fields):
    width = int((fields["id"] != 0).sum(1).max())
    words = {name: torch.tensor(x[:, :width]).long() for name, x in fields.items()}
    return SimpleNamespace(**words, present=words["id"] != 0, real=words["form"] != 0)


def measure(batches, optimizer, averaging, **model):
    """The first batch's loss without dropout, and the time of one pass over the batches."""
    reader = Reader(**model)
    batches = [
        (_words(paragraph), _words(question), torch.tensor(first).long(), torch.tensor(last).long())
        for paragraph, question, first, last in batches
    ]
    loss = reader.eval()(*batches[0]).item()
    weights = [weight for weight in reader.train().parameters() if weight.requires_grad]
    average = [weight.detach().clone() for weight in weights]
    rate, decay = optimizer["learning_rate"], optimizer["weight_decay"]
    adam = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=decay, fused=True)
    update_average = torch.optim.swa_utils.get_ema_multi_avg_fn(averaging)

    def one_pass():
        for batch in batches:
            adam.zero_grad()
            reader(*batch).backward()
            nn.utils.clip_grad_norm_(weights, optimizer["clip"])
            adam.step()
            update_average(average, weights, None)

    return loss, timed(one_pass, repeats=3)
