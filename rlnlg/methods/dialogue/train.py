"""The stages of a dialogue run."""

from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.dialogue import dull, policies, supervised
from rlnlg.methods.dialogue.config import TOKEN_REWARDS, WORDING_TERMS
from rlnlg.methods.dialogue.data import Corpus
from rlnlg.training.backbone import STARTING_SETTINGS, tokenizer_stage
from rlnlg.training.generation import Decoding
from rlnlg.training.settings import require_choice
from rlnlg.training.stage import Stage

MOST_TREE_REPLIES = 20_000  # In one update.


def stages(config: ConfigDict) -> list[Stage]:
    _check(config)
    speaking = ("lengths", "decoding")
    learning = (*speaking, "policy_seed", "cosine_floor")
    scorers = ("tokenizer", "forward", "backward", "dull")
    # A stage is paid only the terms that it can see.
    one_reply_rewards = tuple(f"rewards.{term}" for term in ("coherence", *TOKEN_REWARDS))
    return [
        tokenizer_stage(Corpus.training_turns),
        Stage(
            "forward",
            supervised.forward,
            settings=("forward", "lengths", *STARTING_SETTINGS),
            parents=("tokenizer",),
        ),
        Stage(
            "backward",
            supervised.backward,
            settings=("backward", "lengths"),
            parents=("tokenizer", "forward"),
        ),
        Stage(
            "dull",
            dull.dull_replies,
            settings=("dull", "inputs.dull", *speaking),
            parents=("tokenizer", "forward"),
        ),
        Stage(
            "openings",
            dull.openings,
            settings=("openings", "lengths"),
            parents=("tokenizer", "forward", "dull"),
        ),
        Stage(
            "mmi_policy",
            policies.mutual_information,
            settings=("mmi_policy", *one_reply_rewards, *learning),
            parents=scorers,
        ),
        Stage(
            "rl",
            policies.self_play,
            settings=("rl", "rewards", *learning),
            parents=(*scorers, "openings", "mmi_policy"),
        ),
    ]


def _check(config: ConfigDict) -> None:
    """Finds before anything trains what would otherwise stop a late stage."""
    rl = config.rl
    require_choice("rl.objective", rl.objective, ("reinforce", "tree"))
    Decoding(**config.decoding)
    dull.listed_replies(config.inputs.dull, config.dull.replies, config.data.encoding)
    needs = {
        "mmi_policy.samples and rl.samples must be at least 2, to give a baseline": (
            min(config.mmi_policy.samples, rl.samples) >= 2
        ),
        "rl.first_turns must be from 1 to rl.last_turns": 1 <= rl.first_turns <= rl.last_turns,
        "lengths.turn and lengths.context must be at least 2": min(config.lengths.values()) >= 2,
        "dull.count, dull.probes and openings.pool must be at least 1": (
            min(config.dull.count, config.dull.probes, config.openings.pool) >= 1
        ),
        "openings.keep must be above 0 and at most 1": 0 < config.openings.keep <= 1,
        "cosine_floor must be above 0 and at most 1": 0 < config.cosine_floor <= 1,
        f"{', '.join(WORDING_TERMS)} have no effect while rewards.guide is zero": (
            config.rewards.get("guide") != 0 or not any(map(config.rewards.get, WORDING_TERMS))
        ),
        "policy_seed must not be negative": config.policy_seed >= 0,
        f"The tree has over {MOST_TREE_REPLIES:,} replies. Lower rl.batch_size or rl.last_turns": (
            rl.objective != "tree"
            or rl.batch_size * rl.samples ** min(rl.last_turns, 20) <= MOST_TREE_REPLIES
        ),
    }
    for message, met in needs.items():
        if not met:
            raise UserError(f"{message}.")
