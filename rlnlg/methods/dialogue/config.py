"""The dialogue method's settings."""

from typing import Any

from ml_collections import ConfigDict

from rlnlg.text.dialogues import LogFormat
from rlnlg.training import settings

PUBLISHED = {
    "seq2seq": {"turns": 2.68, "distinct_1": 0.0062, "distinct_2": 0.015, "bleu": 1.17},
    "mmi_rerank": {"turns": 3.40, "distinct_1": 0.011, "distinct_2": 0.031, "bleu": 1.44},
    "rl": {"turns": 4.48, "distinct_1": 0.017, "distinct_2": 0.041, "bleu": 1.28},
}

# The paper names two of its eight dull replies, so this list is a reconstruction.
ENGLISH_DULL_REPLIES = (
    "I don't know what you're talking about.",
    "I don't know.",
    "You don't know.",
    "You know what I mean.",
    "I know what you mean.",
    "You know what I'm saying.",
    "You don't know anything.",
    "I have no idea.",
)
# These are paid for each token, and are not the paper's.
WORDING_TERMS = {"specificity": 2.0, "relevance": 6.0, "novelty": 4.0, "fluency": 2.0}
# `guide` is how hard the policy is drawn to the best one for the wording terms.
TOKEN_REWARDS = WORDING_TERMS | {"guide": 2.0, "rarity": 2.0}
PAPER_REWARDS = {f"rewards.{term}": 0.0 for term in TOKEN_REWARDS}


def get_config(preset: str = "cpu") -> ConfigDict:
    config = settings.base("dialogue", "init", "pretrained", "dull")
    config.generator = "rl"
    config.data.log = LogFormat()._asdict()
    config.tokenizer = settings.tokenizer(size=4096)
    config.model = settings.model(embedding_size=192)
    # In tokens. A longer reply loses its end, and a longer context its start.
    config.lengths = {"turn": 32, "context": 40}
    config.decoding = {"beam": 10, "length_penalty": 1.0, "no_repeat_ngram": 3}
    config.forward = _likelihood(epochs=8.0, max_steps=2800)
    config.backward = _likelihood(epochs=3.0, max_steps=900)
    # Unless `inputs.dull` or `replies` lists them, the dull replies are the `count` that the
    # forward model gives most often to `probes` inputs.
    config.dull = {"replies": (), "count": 8, "probes": 1000}
    # Of `pool` training turns, self-play starts from the share least likely to draw a dull reply.
    config.openings = {"pool": 16_000, "keep": 0.5}
    config.policy_seed = 0  # Varies the two policy-gradient stages alone.
    config.rewards = {"ease": 0.25, "flow": 0.25, "coherence": 0.5, **TOKEN_REWARDS}
    config.cosine_floor = 1e-3
    config.mmi_policy = _policy(
        max_steps=400,
        batch_size=64,
        samples=2,
        validations=1,
        optimizer=settings.optimizer(learning_rate=5e-3),
        forced_tokens=2,  # The curriculum starts with this many of the human reply's tokens,
        curriculum=0.1,  # and reaches none after this share of the steps.
    )
    config.rl = _policy(
        max_steps=200,
        batch_size=8,
        objective="reinforce",  # Or "tree", the form in the paper's first version.
        first_turns=2,
        last_turns=5,
        discount=0.5,
    )
    return settings.apply_preset(config, preset, _PRESETS)


def _likelihood(**changes: Any) -> ConfigDict:
    # A smoothed model would put its spare probability into the samples, as stray tokens.
    optimizer = settings.optimizer(learning_rate=4e-3, weight_decay=0.1)
    return settings.likelihood(
        label_smoothing=0.0, optimizer=optimizer, batch_size=128, validations=5, **changes
    )


def _policy(**changes: Any) -> ConfigDict:
    defaults = {
        "samples": 4,  # For each context.
        "max_length": 20,  # Of a sampled reply.
        # Cooler samples are more like a beam's replies, so `rarity` sees which of those are stock.
        "temperature": 0.6,
        "validations": 2,
        "optimizer": settings.optimizer(learning_rate=1e-3),
    }
    return ConfigDict(defaults | changes)


def _for_stages(stages: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{stage}.{key}": value for stage in stages.split() for key, value in values.items()}


_PRESETS = {
    "smoke": {
        "data.held_out": 16,
        "tokenizer.size": 300,
        "model.embedding_size": 16,
        "model.hidden_size": 16,
        "lengths.turn": 12,
        "lengths.context": 16,
        "decoding.beam": 2,
        "dull.probes": 16,
        "openings.pool": 32,
        "rl.last_turns": 2,
        **_for_stages("forward backward", {"buckets": 1}),
        **_for_stages("mmi_policy rl", {"samples": 2, "max_length": 12}),
        **_for_stages(
            "forward backward mmi_policy rl", {"max_steps": 4, "batch_size": 8, "validations": 1}
        ),
    },
    "demo": {
        "data.held_out": 200,
        "tokenizer.size": 768,
        "model.embedding_size": 64,
        "model.hidden_size": 64,
        "model.dropout": 0.0,
        "lengths.turn": 12,
        "lengths.context": 24,
        "decoding.beam": 4,
        "decoding.length_penalty": 0.0,
        "dull.count": 1,
        "dull.probes": 200,
        "forward.max_steps": 700,
        "backward.max_steps": 300,
        "mmi_policy.max_steps": 100,
        "rl.max_steps": 100,
        **_for_stages(
            "forward backward", {"batch_size": 64, "buckets": 1, "optimizer.learning_rate": 1e-2}
        ),
        **_for_stages("mmi_policy rl", {"max_length": 12}),
    },
    # The paper gives no sizes or rates. The first stage's are those of its first author's code.
    "paper": {
        "tokenizer.kind": "words",
        "tokenizer.size": 25_000,
        "model.embedding_size": 512,
        "model.hidden_size": 512,
        "model.layers": 2,
        "model.bidirectional": False,
        "model.tied": False,
        "model.uniform_init": 0.1,
        "lengths.turn": 50,
        "lengths.context": 50,
        "decoding.no_repeat_ngram": 0,
        "dull.replies": ENGLISH_DULL_REPLIES,
        "openings.pool": 10_000_000,
        "openings.keep": 0.08,
        "rl.discount": 1.0,
        "mmi_policy.forced_tokens": 4,
        "mmi_policy.curriculum": 0.3,
        "mmi_policy.validations": 2,
        **PAPER_REWARDS,
        **_for_stages(
            "forward backward",
            {"epochs": 8.0, "max_steps": 10**8, "optimizer.learning_rate": 1.0},
        ),
        **_for_stages(
            "mmi_policy rl",
            {
                "samples": 5,
                "temperature": 1.0,
                "max_steps": 10_000,
                "optimizer.learning_rate": 0.01,
            },
        ),
        **_for_stages(
            "forward.optimizer backward.optimizer mmi_policy.optimizer rl.optimizer",
            {"name": "sgd", "clip": 5.0, "weight_decay": 0.0, "warmup": 0.0, "decay": 0.25},
        ),
    },
    "pretrained": {
        "data.held_out": 200,
        "decoding.beam": 4,
        "dull.probes": 200,
        "openings.pool": 1000,
        "forward.max_steps": 1500,
        "backward.max_steps": 700,
        "mmi_policy.batch_size": 8,
        "rl.batch_size": 2,
        **_for_stages(
            "forward backward",
            {"epochs": 2.0, "batch_size": 16, "validations": 2, "optimizer.learning_rate": 5e-4},
        ),
        **_for_stages("mmi_policy rl", {"max_steps": 150, "optimizer.learning_rate": 1e-4}),
    },
}
