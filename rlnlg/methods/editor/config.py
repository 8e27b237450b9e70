"""The editor's settings. The values here are the `cpu` preset."""

from typing import Any

from ml_collections import ConfigDict

from rlnlg.training import settings

PUBLISHED = {"draft": {"sentence_bleu": 0.107}, "editor": {"sentence_bleu": 0.228}}

STARTS = ("auto", "draft", "source")
NETWORKS = ("ours", "paper")
REWARDS = ("sign", "change", "bleu")


def get_config(preset: str = "cpu") -> ConfigDict:
    config = settings.base("editor", "init", "pretrained")
    config.data.source = "source"
    config.data.target = "target"
    config.data.max_length = 40  # In words and marks. Longer lines are edited in windows.

    config.generator = "drafter"
    config.tokenizer = settings.tokenizer(size=4096)
    config.model = settings.model(embedding_size=128, dropout=0.1)
    config.drafter = settings.likelihood(epochs=10.0, max_steps=800, validations=4, patience=2)
    config.drafter.optimizer.learning_rate = 4e-3

    config.drafts = ConfigDict()
    config.drafts.start = "auto"  # What is revised. On pairs, `auto` asks validation.
    config.drafts.beam = 4
    config.drafts.count = 6000  # Training examples to draft, when the editor starts from drafts.

    config.lexicon = ConfigDict()
    config.lexicon.size = 16_000  # Words with an embedding. Any other can still be kept or copied.
    config.lexicon.frequent = 64  # Words that may be written anywhere.
    config.lexicon.endings = 24  # Rules that change a word's ending.

    config.network = ConfigDict()
    config.network.kind = "ours"
    config.network.embedding_size = 128
    config.network.hidden_size = 128
    config.network.dropout = 0.1
    config.network.reach = 3  # Ours may copy source words from this many places to either side.
    config.network.hypotheses = 5  # The paper's chooses among this many of the drafter's words.

    config.warm_start = settings.schedule(epochs=6.0, max_steps=4000, validations=3, patience=2)
    config.warm_start.roll_in = 2  # The most oracle edits made before a text is shown.
    config.warm_start.clean_share = 0.1  # Of examples that are shown already right.
    config.warm_start.optimizer.update(learning_rate=3e-3, weight_decay=0.05)

    config.dqn = ConfigDict()
    config.dqn.max_steps = 800  # In each, every actor edits once and the network learns once.
    config.dqn.actors = 16
    config.dqn.batch_size = 32
    config.dqn.replay_size = 20_000
    config.dqn.reward = "change"
    config.dqn.discount = 0.5
    config.dqn.success = 1.0  # BLEU above this ends a training episode. Ours learns to stop.
    config.dqn.first_epsilon = 0.3
    config.dqn.last_epsilon = 0.1
    config.dqn.epsilon_decay = 0.5  # The share of the steps over which epsilon falls.
    config.dqn.wrong_bias = 4.0  # Exploration's extra weight on a wrong position.
    config.dqn.target_period = 100
    config.dqn.double = True
    config.dqn.td_weight = 10.0
    config.dqn.imitation_weight = 1.0  # Of the oracle's edits, on the replayed texts.
    config.dqn.validations = 4
    config.dqn.patience = 0
    config.dqn.optimizer = settings.optimizer(learning_rate=4e-4)

    config.stopping = ConfigDict()
    config.stopping.tune_margin = True  # By how much an edit must beat stopping; otherwise zero.
    config.stopping.keep_clean = 0.92  # The share of right sources that the margin must spare.
    return settings.apply_preset(config, preset, _PRESETS)


def _sizes(embedding: int, hidden: int) -> dict[str, int]:
    sizes = {"embedding_size": embedding, "hidden_size": hidden}
    return {f"{part}.{name}": size for part in ("model", "network") for name, size in sizes.items()}


_PAPER_OPTIMIZER = {
    "name": "adagrad",
    "learning_rate": 0.05,
    "clip": 15.0,
    # The paper's 0.00016 weighs against a sentence's loss; ours is the mean over about 20 tokens.
    "weight_decay": 0.00016 / 20,
    "warmup": 0.0,
    "decay": 0.0,
}

_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        **_sizes(8, 8),
        "data.held_out": 8,
        "data.max_length": 12,
        "tokenizer.size": 400,
        "drafts.beam": 2,
        "drafts.count": 64,
        "lexicon.size": 200,
        "lexicon.frequent": 8,
        **{f"{stage}.max_steps": 4 for stage in ("drafter", "warm_start", "dqn")},
        **{f"{stage}.batch_size": 8 for stage in ("drafter", "warm_start", "dqn")},
        **{f"{stage}.validations": 1 for stage in ("drafter", "warm_start", "dqn")},
        "drafter.buckets": 1,
        "warm_start.buckets": 1,
        "dqn.actors": 4,
    },
    "demo": {
        **_sizes(48, 64),
        "data.held_out": 200,
        "data.max_length": 16,
        "drafts.start": "source",
        "drafter.max_steps": 300,
        "drafter.buckets": 1,
        "drafter.validations": 2,
        "drafter.optimizer.learning_rate": 1e-2,
        "lexicon.frequent": 128,
        "warm_start.epochs": 12.0,
        "warm_start.max_steps": 800,
        "warm_start.buckets": 1,
        "warm_start.optimizer.learning_rate": 8e-3,
        "dqn.max_steps": 200,
        "dqn.validations": 2,
    },
    "pretrained": {
        "data.held_out": 300,
        "drafts.beam": 1,
        "drafts.count": 2000,
        "drafter.epochs": 3.0,
        "drafter.max_steps": 1000,
        "drafter.batch_size": 16,
        "drafter.label_smoothing": 0.0,
        "drafter.validations": 3,
        "drafter.optimizer.learning_rate": 5e-4,
    },
    "paper": {
        **_sizes(100, 100),
        "data.max_length": 30,
        "tokenizer.kind": "words",
        "tokenizer.size": 10_000,
        "model.attention": False,
        "model.bidirectional": False,
        "model.tied": False,
        "model.dropout": 0.2,
        "model.uniform_init": 0.15,
        "drafter.epochs": 30.0,
        "drafter.max_steps": 1_000_000,
        "drafter.buckets": 1,
        "drafter.label_smoothing": 0.0,
        "drafter.validations": 10,
        "drafts.start": "draft",
        "drafts.beam": 1,
        "drafts.count": 10_000,
        "network.kind": "paper",
        "network.dropout": 0.0,
        "warm_start.max_steps": 0,
        "dqn.max_steps": 31_250,  # Two million edits.
        "dqn.actors": 64,
        "dqn.batch_size": 64,
        "dqn.replay_size": 500_000,
        "dqn.reward": "sign",
        "dqn.discount": 0.95,
        "dqn.success": 0.92,
        "dqn.first_epsilon": 0.9,
        "dqn.epsilon_decay": 1.0,
        "dqn.target_period": 1,
        "dqn.double": False,
        "dqn.td_weight": 1.0,
        "dqn.imitation_weight": 0.0,
        "stopping.tune_margin": False,
        **{
            f"{stage}.optimizer.{name}": value
            for stage in ("drafter", "dqn")
            for name, value in _PAPER_OPTIMIZER.items()
        },
    },
}
