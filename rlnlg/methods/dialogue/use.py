"""A trained run's systems, ready to talk."""

import jax

from rlnlg.methods.dialogue.speaker import Speaker
from rlnlg.training.backbone import Backbone
from rlnlg.training.run import Run
from rlnlg.training.settings import require_choice

# Each row of the results, and the stage whose weights speak for it.
SYSTEMS = {"seq2seq": "forward", "mmi_rerank": "forward", "mmi_policy": "mmi_policy", "rl": "rl"}


def load(run: Run, system: str | None = None) -> Speaker:
    system = system or "rl"
    require_choice("--system", system, SYSTEMS)
    return Speaker(
        Backbone.from_output(run.output("tokenizer")),
        jax.device_put(run.output(SYSTEMS[system])),
        run.config,
        dull=run.output("dull"),
        backward=jax.device_put(run.output("backward")) if system == "mmi_rerank" else None,
    )
