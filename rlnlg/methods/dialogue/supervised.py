"""The first stage: the forward and backward models, by maximum likelihood."""

import random

from rlnlg.methods.dialogue.data import Exchange
from rlnlg.methods.dialogue.turns import encode_contexts, encode_messages, encode_replies
from rlnlg.training.backbone import Backbone, starting_weights
from rlnlg.training.likelihood import Parallel, likelihood_training
from rlnlg.training.stage import Context, Training

# The rewards also ask the forward model about a reply to one turn alone, and to nothing at all.
_ONE_TURN_SHARE = 0.3
_EXTRA_WITHOUT_CONTEXT = 0.1


def forward(context: Context) -> Training:
    """A reply, given the two turns before it."""
    tokenizer, model = Backbone.from_output(context.parents["tokenizer"])
    lengths, corpus = context.config.lengths, context.data

    def pairs(exchanges: list[Exchange]) -> Parallel:
        earlier, messages, replies = zip(*exchanges, strict=True)
        sources = encode_contexts(tokenizer, earlier, messages, lengths.context)
        return sources, encode_replies(tokenizer, replies, lengths.turn)

    return likelihood_training(
        model,
        starting_weights(context, model),
        pairs(_with_shorter_contexts(corpus.train, context.seed)),
        pairs(corpus.validation),
        context.config.forward,
        seed=context.seed,
    )


def backward(context: Context) -> Training:
    """A message, given the reply to it. Starting from the forward weights saves most epochs."""
    tokenizer, model = Backbone.from_output(context.parents["tokenizer"])
    width, corpus = context.config.lengths.turn, context.data

    def pairs(exchanges: list[Exchange]) -> Parallel:
        _, messages, replies = zip(*exchanges, strict=True)
        return encode_messages(tokenizer, replies, width), encode_replies(
            tokenizer, messages, width
        )

    return likelihood_training(
        model,
        context.parents["forward"],
        pairs(corpus.train),
        pairs(corpus.validation),
        context.config.backward,
        seed=context.seed,
    )


def _with_shorter_contexts(exchanges: list[Exchange], seed: int) -> list[Exchange]:
    choices = random.Random(seed)
    alone = choices.sample(exchanges, int(_EXTRA_WITHOUT_CONTEXT * len(exchanges)))
    return [
        exchange._replace(earlier="") if choices.random() < _ONE_TURN_SHARE else exchange
        for exchange in exchanges
    ] + [Exchange("", "", exchange.reply) for exchange in alone]
