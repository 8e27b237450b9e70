"""Our editor's Q-network and its DQN step in PyTorch, with sacrebleu rewards. We wrote this peer.

It uses PyTorch's fused LSTM and Adam, and cuts every batch to its longest text.
"""

import copy
import itertools
import random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.harness import Timing, timed
from benchmarks.peers.rl_step import BLEU_ON_IDS, load_lstm

_INSERT, _DELETE, _SWAP = range(1, 4)  # Kind 0 replaces.
_EOS, _UNK, _INDICES, _SHAPES = 2, 3, 1 << 20, 8
_LOWEST, _STAKE = torch.finfo(torch.float32).min, 0.1

Text = list[int]  # Ends with the end token.


def padded(texts: list[Text], width: int) -> Tensor:
    return torch.tensor([text + [0] * (width - len(text)) for text in texts])


class BothWays(nn.Module):
    """Reversing each row lets both directions use the fused kernel, which packing would not."""

    def __init__(self, weights: dict) -> None:
        super().__init__()
        inputs, gates = weights["forward"]["input"]["kernel"].shape
        self.layers = nn.ModuleList(nn.LSTM(inputs, gates // 4, batch_first=True) for _ in range(2))
        for layer, name in zip(self.layers, ("forward", "backward"), strict=True):
            load_lstm(layer, weights[name])

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        places = (mask.sum(1, keepdim=True) - 1 - torch.arange(mask.shape[1])) % mask.shape[1]
        rows = torch.arange(len(mask))[:, None]
        behind = self.layers[1](inputs[rows, places])[0][rows, places]
        return torch.cat([self.layers[0](inputs)[0], behind], -1)


class Network(nn.Module):
    def __init__(self, weights: dict, tables: dict, reach: int, dropout: float, room: int) -> None:
        super().__init__()
        self.reach, self.room, self.drop = reach, room, nn.Dropout(dropout)
        self.frequent, self.forms = (torch.tensor(tables[n]).long() for n in ("frequent", "forms"))
        self.tables = nn.ParameterList(
            torch.tensor(weights[f"Embed_{n}"]["embedding"]) for n in range(3)
        )
        self.dense = nn.ModuleList(_linear(weights[f"Dense_{n}"]) for n in range(7))
        self.first, self.second = (BothWays(weights[f"Bidirectional_{n}"]) for n in range(2))
        self.distance = nn.Parameter(torch.tensor(weights["distance_bias"]))
        writable = 2 * reach + 1 + len(self.frequent)
        counts = torch.tensor([writable + self.forms.shape[1], writable, 1, 1])
        self.kinds = torch.arange(4).repeat_interleave(counts)

    def forward(self, sources: list[Text], texts: list[Text]) -> tuple[Tensor, Tensor]:
        """The Q-values with that of stopping first, and the word that each edit would write."""
        width = max(map(len, sources + texts))
        source, text = padded(sources, width), padded(texts, width)
        nearby = functional.pad(source, (self.reach, self.reach)).unfold(1, 2 * self.reach + 1, 1)
        words, legal = self.options(text, nearby)
        features = self.features(source, text, nearby)
        logits = self.dense[4](features).masked_fill(
            ~functional.pad(legal, (0, 1), value=1), _LOWEST
        )
        gain, harm = (_STAKE / np.log(2) * functional.softplus(self.dense[5](features))).chunk(
            2, -1
        )
        mask = (text > 0)[..., None]
        future, stop = _STAKE * self.dense[6]((features * mask).sum(1) / mask.sum(1)).T
        edits = future[:, None, None] + logits.softmax(-1)[..., :-1] * (gain + harm) - harm
        return torch.cat([stop[:, None], edits.masked_fill(~legal, _LOWEST).flatten(1)], 1), words

    def options(self, text: Tensor, nearby: Tensor) -> tuple[Tensor, Tensor]:
        here, following = text[..., None], functional.pad(text[:, 1:], (0, 1))[..., None]
        writable = torch.cat([nearby, self.frequent.expand(*text.shape, -1)], -1)
        replacing = torch.cat([writable, self.forms[self.index(text)]], -1)
        has_room = ((text > 0).sum(1) < self.room)[:, None, None]
        legal = [
            (here > _EOS) & (replacing > _EOS) & (replacing != here),
            (here > 0) & (writable > _EOS) & has_room,
            here > _EOS,
            (following > _EOS) & (following != here),
        ]
        return torch.cat([replacing, writable, here, here], -1), torch.cat(legal, -1)

    def features(self, source: Tensor, text: Tensor, nearby: Tensor) -> Tensor:
        anywhere = (text[:, :, None] == source[:, None]).any(-1, keepdim=True)
        matches = torch.cat([nearby == text[..., None], nearby > _EOS, anywhere], -1).float()
        first = self.first(self.drop(self.embed(text)) + self.dense[0](matches), text > 0)
        keys, places, far = self.embed(source), torch.arange(text.shape[1]), self.reach + 1
        scores = self.dense[1](first) / keys.shape[-1] ** 0.5 @ keys.transpose(1, 2)
        scores = scores + self.distance[(places - places[:, None]).clip(-far, far) + far]
        read = scores.masked_fill((source == 0)[:, None], _LOWEST).softmax(-1) @ keys
        first = first + self.dense[2](read)
        return self.dense[3](first + self.second(self.drop(first), text > 0)).relu()

    def index(self, ids: Tensor) -> Tensor:
        return torch.where(ids % _INDICES < len(self.forms), ids % _INDICES, _UNK)

    def embed(self, ids: Tensor) -> Tensor:
        parts = self.index(ids), ids // _INDICES % _SHAPES, ids // (_INDICES * _SHAPES)
        return 2 * sum(map(functional.embedding, parts, self.tables, strict=True))


class Agent:
    def __init__(self, network: Network, examples: list[tuple[Text, Text]], settings: dict) -> None:
        self.network, self.target, self.settings = network, copy.deepcopy(network).eval(), settings
        self.optimizer = torch.optim.Adam(network.parameters(), 0.0, (0.9, 0.98), fused=True)
        self.fresh = ((s, s, t, 2 * len(s) - 2) for s, t in itertools.cycle(examples))
        self.actors, self.replay = [next(self.fresh) for _ in range(settings["actors"])], []

    @torch.no_grad()
    def act(self) -> None:
        sources, texts, *_ = map(list, zip(*self.actors, strict=True))
        values, words = self.network.eval()(sources, texts)
        at_random = torch.multinomial((values > _LOWEST).float(), 1)[:, 0]
        explores = torch.rand(len(values)) < self.settings["first_epsilon"]
        for row, action in enumerate(torch.where(explores, at_random, values.argmax(1)).tolist()):
            source, text, target, left = self.actors[row]
            place, slot = divmod(action - 1, words.shape[2])
            edit = int(self.network.kinds[slot]), place, int(words[row, place, slot])
            edited = _edited(text, *edit) if action else text
            reward = bleu(edited, target) - bleu(text, target)
            self.replay.append((source, text, edited, action, reward))
            going = action and left > 1
            self.actors[row] = (source, edited, target, left - 1) if going else next(self.fresh)

    def learn(self) -> None:
        batch = random.choices(self.replay, k=self.settings["batch_size"])
        sources, texts, edited, actions, rewards = map(list, zip(*batch, strict=True))
        going = [row for row, action in enumerate(actions) if action]
        actions, future = torch.tensor(actions)[:, None], torch.zeros(len(batch), 1)
        if going:
            with torch.no_grad():
                following = [sources[row] for row in going], [edited[row] for row in going]
                best = self.network.eval()(*following)[0].argmax(1, keepdim=True)
                future[going] = self.target(*following)[0].gather(1, best)
        wanted = torch.tensor(rewards)[:, None] + self.settings["discount"] * future
        values = self.network.train()(sources, texts)[0].gather(1, actions)
        self.optimizer.zero_grad()
        functional.mse_loss(values, wanted).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        self.optimizer.step()


def bleu(text: Text, target: Text) -> float:
    spelt = (" ".join(map(str, ids[:-1])) for ids in (text, target))
    return BLEU_ON_IDS.sentence_score(next(spelt), [*spelt]).score / 100


def measure(
    *, examples: list[tuple[Text, Text]], settings: dict, steps: int, **network: dict
) -> tuple[Timing, np.ndarray, list[float]]:
    """Also gives the best Q-value and the BLEU of each actor's first text."""
    agent = Agent(Network(**network), examples, settings)
    sources, _, targets, _ = map(list, zip(*agent.actors, strict=True))
    best = agent.network.eval()(sources, sources)[0][:, 1:].amax(1).detach().numpy()

    def work() -> None:
        for _ in range(steps):
            agent.act()
            agent.learn()

    return timed(work, 3), best, [*map(bleu, sources, targets, strict=True)]


def _edited(text: Text, kind: int, place: int, word: int) -> Text:
    if kind == _SWAP:
        return [*text[:place], text[place + 1], text[place], *text[place + 2 :]]
    return [*text[:place], *[word] * (kind != _DELETE), *text[place + (kind != _INSERT) :]]


def _linear(weights: dict) -> nn.Linear:
    layer = nn.Linear(*weights["kernel"].shape)
    layer.weight.data, layer.bias.data = map(torch.tensor, (weights["kernel"].T, weights["bias"]))
    return layer
