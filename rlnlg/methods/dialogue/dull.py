"""A corpus's dull replies, and the opening messages that are least likely to draw them."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from rlnlg.errors import UserError
from rlnlg.methods.dialogue.data import draw_openings, untokenize
from rlnlg.methods.dialogue.rewards import DullReplies, ease_of_answering
from rlnlg.methods.dialogue.speaker import Speaker
from rlnlg.methods.dialogue.turns import encode_messages
from rlnlg.metrics.diversity import wording
from rlnlg.text.batching import NO_ROW, by_length
from rlnlg.text.files import read_lines
from rlnlg.training.backbone import Backbone
from rlnlg.training.stage import Context

MOST_DULL_REPLIES = 200  # Each one is scored after every sampled reply.

_LOG = logging.getLogger(__name__)


def listed_replies(file: str, replies: Sequence[str], encoding: str) -> list[str]:
    """The dull replies that a file or the config gives, if either does."""
    lines = read_lines(Path(file), encoding) if file else replies
    listed = [untokenize(line) for line in lines if line.strip()]
    if (file or replies) and not 0 < len(listed) <= MOST_DULL_REPLIES:
        raise UserError(
            f"{file or 'dull.replies'} must list from 1 to {MOST_DULL_REPLIES} dull replies, "
            f"not {len(listed):,}."
        )
    return listed


def dull_replies(context: Context) -> list[str]:
    config, backbone = context.config, Backbone.from_output(context.parents["tokenizer"])
    replies = listed_replies(config.inputs.dull, config.dull.replies, config.data.encoding)
    if not replies:
        probes = draw_openings(context.data.train, config.dull.probes, context.seed)
        speaker = Speaker(backbone, context.parents["forward"], config)
        replies = commonest(speaker.replies([[p.message] for p in probes]), config.dull.count)
    for reply in replies:
        if backbone.tokenizer.unk_id in backbone.tokenizer.encode([reply])[0]:
            _LOG.warning("The dull reply %r has a word that is not in the vocabulary.", reply)
    _LOG.info("Dull replies: %s", " | ".join(replies))
    return replies


def commonest(replies: Sequence[str], count: int) -> list[str]:
    """The `count` commonest wordings, each in its commonest spelling."""
    spellings = {wording(reply): reply for reply, _ in Counter(replies).most_common()[::-1]}
    return [spellings[words] for words, _ in Counter(map(wording, replies)).most_common(count)]


def openings(context: Context) -> list[str]:
    tokenizer, model = Backbone.from_output(context.parents["tokenizer"])
    config, forward = context.config, jax.device_put(context.parents["forward"])
    pool = [
        e.message for e in draw_openings(context.data.train, config.openings.pool, context.seed)
    ]
    dull = DullReplies.encode(tokenizer, context.parents["dull"])
    width, ease = config.lengths.turn, np.zeros(len(pool))
    messages = [encode_messages(tokenizer, pool, width)]
    for rows, (batch,) in by_length(messages, batch_size=256, pad_id=model.pad_id, min_width=width):
        real = rows != NO_ROW
        ease[rows[real]] = np.asarray(_ease(model, forward, dull, batch))[real]
    kept = np.argsort(-ease, kind="stable")[: math.ceil(config.openings.keep * len(pool))]
    return [pool[row] for row in kept]


_ease = jax.jit(ease_of_answering, static_argnums=0)
