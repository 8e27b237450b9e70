"""The settings of `seq2seq`."""

from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.training import settings
from rlnlg.training.run import Results

PUBLISHED: Results = {}  # This method reproduces no single paper.

GROUP_BASELINES = ("leave_one_out", "grpo", "minimum_risk")  # These compare an input's samples.
BASELINES = ("none", "running_mean", "learnt", "greedy", *GROUP_BASELINES)

_PRESETS: dict[str, dict[str, float]] = {
    "smoke": {
        "data.held_out": 8,
        "data.max_length": 24,
        "tokenizer.size": 400,
        "model.embedding_size": 8,
        "model.hidden_size": 8,
        "mle.max_steps": 8,
        "mle.batch_size": 8,
        "mle.buckets": 1,
        "mle.validations": 2,
        "rl.max_steps": 4,
        "rl.batch_size": 4,
        "rl.samples": 2,
        "rl.validations": 2,
        "beam.width": 2,
    },
    "demo": {
        "data.held_out": 300,
        "data.max_length": 32,
        "model.embedding_size": 64,
        "model.hidden_size": 64,
        "model.dropout": 0.0,
        "mle.max_steps": 700,
        "mle.batch_size": 32,
        "mle.buckets": 1,
        "mle.validations": 4,
        "mle.label_smoothing": 0.0,
        "mle.optimizer.learning_rate": 1e-2,
        "rl.max_steps": 200,
        "rl.batch_size": 16,
        "rl.validations": 4,
        "rl.optimizer.learning_rate": 1e-3,
    },
    "pretrained": {
        "data.held_out": 200,
        "data.max_length": 128,
        "mle.epochs": 3.0,
        "mle.max_steps": 1500,
        "mle.batch_size": 16,
        # Each shape takes long to compile, and T5 skips most of the work on padding.
        "mle.buckets": 2,
        "rl.buckets": 1,
        "mle.validations": 4,
        "mle.label_smoothing": 0.0,
        "mle.optimizer.learning_rate": 5e-4,
        "rl.max_steps": 300,
        "rl.batch_size": 8,
        "rl.validations": 4,
        "rl.optimizer.learning_rate": 1e-4,
    },
}


def get_config(preset: str = "cpu") -> ConfigDict:
    config = settings.base("seq2seq", "init", "pretrained", "reward")
    config.generator = "rl"
    config.data.source = "source"
    config.data.target = "target"
    config.data.max_length = 256  # In tokens: of an example to train on, and of any output.
    config.tokenizer = settings.tokenizer()
    config.model = settings.model()
    config.mle = settings.likelihood()
    # The control for RL: likelihood training that goes on instead. It runs if it is given steps.
    config.mle_longer = settings.likelihood(
        max_steps=0, optimizer=settings.optimizer(learning_rate=5e-4, decay=0.95)
    )
    # Weights. `own` is that of --reward. With no --reward and no other weight, BLEU gets 1.
    config.rewards = dict.fromkeys(("bleu", "chrf", "rouge_l", "length", "repetition"), 0.0)
    config.rewards.own = 1.0
    config.rl = settings.schedule(
        max_steps=1000,
        batch_size=32,  # Inputs, each of which gets `samples` outputs.
        buckets=3,
        optimizer=settings.optimizer(learning_rate=2e-4),
        baseline="leave_one_out",
        samples=4,
        temperature=0.7,
        kl=0.02,  # The weight of the divergence from the starting model.
        entropy=0.0,  # The weight of a bonus for each step's entropy.
        likelihood=0.0,  # The weight of the targets' mean cross-entropy.
        mixer=0.0,  # The share of the steps over which samples start with less and less target.
        wanted_length=0,  # In tokens, for the length reward. Zero means the first target's length.
        grpo={"clip": 0.2, "updates": 2},
        minimum_risk={"sharpness": 5e-3},
        keep_better=True,  # Keeps the starting weights if no validation beats them.
    )
    config.beam = {"width": 5, "length_penalty": 1.0}  # For `bleu_beam` in the results.
    return settings.apply_preset(config, preset, _PRESETS)


def check(config: ConfigDict) -> None:
    """Refuses RL settings that cannot work, before anything trains."""
    rl = config.rl
    settings.require_choice("rl.baseline", rl.baseline, BASELINES)
    fewest = 2 if rl.baseline in GROUP_BASELINES else 1
    faults = {
        f"rl.samples must be at least {fewest} for {rl.baseline}": rl.samples < fewest,
        "rl.grpo.clip, rl.grpo.updates and beam.width must be above zero": (
            min(rl.grpo.clip, rl.grpo.updates, config.beam.width) <= 0
        ),
        "rl.kl, rl.likelihood and rl.wanted_length must not be negative": (
            min(rl.kl, rl.likelihood, rl.wanted_length) < 0
        ),
        "rl.mixer must be from 0 to 1": not 0 <= rl.mixer <= 1,
        "rl.wanted_length needs a weight in rewards.length": (
            rl.wanted_length and not config.rewards.length
        ),
        "rewards.own is the weight of --reward, which is not given": (
            config.rewards.own not in (0, 1) and not config.inputs.reward
        ),
        "--reward would have no effect while rewards.own is zero": (
            config.inputs.reward and not config.rewards.own
        ),
    }
    for message, faulty in faults.items():
        if faulty:
            raise UserError(f"{message}.")


def reward_weights(config: ConfigDict) -> dict[str, float]:
    """The rewards that are in use."""
    weights = config.rewards.to_dict() | ({} if config.inputs.reward else {"own": 0.0})
    return {name: weight for name, weight in sorted(weights.items()) if weight} or {"bleu": 1.0}


def reference_rewards(config: ConfigDict) -> list[str]:
    """Those of the rewards in use that compare an output with its targets."""
    without = ("own", "repetition", *["length"] * bool(config.rl.wanted_length))
    return [name for name in reward_weights(config) if name not in without]


def uses_of_targets(config: ConfigDict) -> list[str]:
    """The settings that cannot do without targets."""
    keys = [key for key in ("rl.likelihood", "rl.mixer", "mle_longer.max_steps") if config[key]]
    return [f"the {name} reward" for name in reference_rewards(config)] + keys
