"""The public names, all of which `import rlnlg` gives. docs/api.md describes them."""

from rlnlg.decoding.beam import beam_search
from rlnlg.decoding.scoring import score
from rlnlg.decoding.stepwise import Decoded, greedy, sample
from rlnlg.errors import UserError
from rlnlg.methods import evaluate, get_config, load, train
from rlnlg.methods.dialogue import updates as dialogue
from rlnlg.methods.editor import dqn as editor
from rlnlg.methods.qa import writing as qa
from rlnlg.methods.seq2seq import steps as seq2seq
from rlnlg.methods.seq2seq.data import TokenExamples
from rlnlg.methods.seq2seq.rewards import TokenReward
from rlnlg.metrics.bleu import sentence_bleu
from rlnlg.metrics.repetition import repetition
from rlnlg.metrics.rouge import rouge_l
from rlnlg.nn.protocol import Model, shift_right
from rlnlg.nn.seq2seq import Seq2Seq
from rlnlg.rl import baselines, hierarchy, hsmq
from rlnlg.rl.losses import Objective, Rollout, likelihood_loss, policy_loss
from rlnlg.rl.replay import Replay
from rlnlg.rl.td import td_loss, td_target
from rlnlg.text.batching import Batches, Sequences
from rlnlg.text.tokenizer import Tokenizer
from rlnlg.training.generation import Decoding, Generator
from rlnlg.training.loop import fit
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.stage import Training, Validation
from rlnlg.training.steps import likelihood_step, policy_step

__all__ = [
    "Batches",
    "Decoded",
    "Decoding",
    "Generator",
    "Learner",
    "Model",
    "Objective",
    "Optimizer",
    "Replay",
    "Rollout",
    "Seq2Seq",
    "Sequences",
    "TokenExamples",
    "TokenReward",
    "Tokenizer",
    "Training",
    "UserError",
    "Validation",
    "baselines",
    "beam_search",
    "dialogue",
    "editor",
    "evaluate",
    "fit",
    "get_config",
    "greedy",
    "hierarchy",
    "hsmq",
    "likelihood_loss",
    "likelihood_step",
    "load",
    "policy_loss",
    "policy_step",
    "qa",
    "repetition",
    "rouge_l",
    "sample",
    "score",
    "sentence_bleu",
    "seq2seq",
    "shift_right",
    "td_loss",
    "td_target",
    "train",
]
