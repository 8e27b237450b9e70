"""What an edit earns, and when a training episode is over."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rlnlg.methods.editor.edits import Text
from rlnlg.methods.editor.lexicon import EOS_ID, PAD_ID
from rlnlg.metrics.bleu import sentence_bleu

Scores = Float[Array, " batch"]


def bleu(text: Text, target: Text) -> Scores:
    return sentence_bleu(text, target, pad_id=PAD_ID, eos_id=EOS_ID)


def reward_and_done(
    kind: str, before: Scores, after: Scores, stopped: Bool[Array, " batch"], success: float | Array
) -> tuple[Scores, Bool[Array, " batch"]]:
    """From the BLEU before and after an action. `sign` is the paper's reward.

    The `bleu` reward pays at every step, so an end would forfeit pay. Under it nothing is final.
    """
    if kind == "bleu":
        return after, jnp.zeros_like(stopped)
    change = after - before
    return jnp.sign(change) if kind == "sign" else change, stopped | (after > success)
