"""The editor's stages: a drafter, its drafts, a lexicon, a warm start, Q-learning and a margin."""

import itertools
import logging
import random
import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.editor.config import NETWORKS, REWARDS, STARTS
from rlnlg.methods.editor.data import Corpus, Window
from rlnlg.methods.editor.dqn import DqnState, Rules, Situation, dqn_step
from rlnlg.methods.editor.imitation import imitation_step
from rlnlg.methods.editor.lexicon import Lexicon
from rlnlg.methods.editor.reviser import TOKENS_A_WORD, Drafter, Reviser
from rlnlg.methods.editor.stopping import Stopping, choose_margin
from rlnlg.methods.editor.windows import Words, width_for
from rlnlg.metrics.reported import sentence_bleus
from rlnlg.nn.protocol import Tree
from rlnlg.text.batching import Batches
from rlnlg.text.files import report_skipped
from rlnlg.text.words import join_words
from rlnlg.training.backbone import STARTING_SETTINGS, Backbone, starting_weights, tokenizer_stage
from rlnlg.training.devices import shard_rows
from rlnlg.training.likelihood import Parallel, likelihood_training
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.settings import count_steps, require_choice
from rlnlg.training.stage import Context, Stage, Training, Validation

_LOG = logging.getLogger(__name__)
# The source is the safer start and needs no drafts to train on, so a draft must clearly beat it.
_CLEAR_LEAD = 0.01
_MOST_DRAFTER_TEXTS = 200_000  # More would not change the tokenizer.


def stages(config: ConfigDict) -> list[Stage]:
    _check(config)
    drafting, warm = ("tokenizer", "drafter"), ("warm_start",) * (config.warm_start.max_steps > 0)
    revising, shared = (*drafting, "drafts", "lexicon"), ("network", "stopping")
    return [
        tokenizer_stage(_texts),
        Stage("drafter", _train_drafter, ("drafter", *STARTING_SETTINGS), ("tokenizer",)),
        Stage("drafts", _write_drafts, ("drafts",), drafting),
        Stage("lexicon", _learn_lexicon, ("lexicon", "network.kind"), ("tokenizer", "drafts")),
        *(Stage(name, _imitate, (name, *shared), revising) for name in warm),
        Stage("dqn", _learn_q_values, ("dqn", *shared), (*revising, *warm)),
        Stage("margins", _choose_margins, shared, (*revising, *warm, "dqn")),
    ]


def _check(config: ConfigDict) -> None:
    require_choice("drafts.start", config.drafts.start, STARTS)
    require_choice("network.kind", config.network.kind, NETWORKS)
    require_choice("dqn.reward", config.dqn.reward, REWARDS)
    counts = (config.dqn.actors, config.dqn.target_period, config.drafts.count)
    if min(*counts, config.network.hypotheses) < 1:
        raise UserError(
            "dqn.actors, dqn.target_period, drafts.count and network.hypotheses start at 1."
        )
    if config.network.kind == "paper" and (
        config.tokenizer.kind != "words"
        or config.inputs.pretrained
        or config.warm_start.max_steps
        or config.dqn.imitation_weight
    ):
        raise UserError(
            "The paper's network needs a drafter of whole words and learns from rewards alone. "
            "`--preset paper` sets that up."
        )


def _texts(corpus: Corpus) -> Iterator[str]:
    pairs = corpus.pairs.train[:: 1 + len(corpus.pairs.train) // _MOST_DRAFTER_TEXTS]
    return (text for pair in pairs for text in dict.fromkeys((pair.source, *pair.targets)))


def _train_drafter(context: Context) -> Training:
    tokenizer, model = Backbone.from_output(context.parents["tokenizer"])
    settings, corpus = context.config.drafter, context.data
    limit = TOKENS_A_WORD * width_for(corpus.max_length)

    def encode(windows: Sequence[Window]) -> Parallel:
        sources, targets = (
            tokenizer.encode([*map(join_words, side)]) for side in zip(*windows, strict=True)
        )
        fits = np.maximum(sources.lengths, targets.lengths) <= limit
        report_skipped(int((~fits).sum()), f"windows of over {limit} tokens, for the drafter alone")
        return sources.select(fits), targets.select(fits)

    # Examples that the steps would never reach need not be tokenised.
    seen = _some(corpus.train, max(1, settings.max_steps) * settings.batch_size, context.seed)
    train, validation = encode([corpus.train[row] for row in seen]), encode(corpus.validation)
    params = starting_weights(context, model)
    return likelihood_training(model, params, train, validation, settings, seed=context.seed)


def _write_drafts(context: Context) -> dict[str, Any]:
    """Decides what the editor starts from and, if that is the draft, writes drafts to train on."""
    corpus, settings = context.data, context.config.drafts
    if settings.start == "source":
        return {"start": "source"}
    drafter = Drafter.of(context.config, context.parents)
    validation = drafter([window.source for window in corpus.validation])
    if settings.start == "auto" and _source_is_nearer(corpus.validation, validation):
        return {"start": "source"}
    rows = _some(corpus.train, settings.count, context.seed)
    train = drafter([corpus.train[row].source for row in rows])
    return {"start": "draft", "rows": rows, "train": train, "validation": validation}


def _source_is_nearer(windows: Sequence[Window], drafts: Sequence[Words]) -> bool:
    if all(source == target for source, target in windows):
        return False  # Lone sentences: the task is to rebuild them, and the source is the answer.
    references = [[join_words(window.target)] for window in windows]
    source, draft = (
        statistics.fmean(sentence_bleus([*map(join_words, texts)], references))
        for texts in ([window.source for window in windows], drafts)
    )
    _LOG.info("Validation BLEU is %.3f for the source and %.3f for the draft", source, draft)
    return source >= draft - _CLEAR_LEAD


def _some(items: Sequence, count: int, seed: int) -> list[int]:
    return sorted(random.Random(seed).sample(range(len(items)), min(count, len(items))))


def _examples(context: Context) -> tuple[list[Words], list[Words], list[Words]]:
    """The sources, starting texts and targets that the editor trains on."""
    drafts, windows = context.parents["drafts"], context.data.train
    if drafts["start"] == "draft":
        windows = [windows[row] for row in drafts["rows"]]
    sources = [window.source for window in windows]
    return sources, drafts.get("train", sources), [window.target for window in windows]


def _learn_lexicon(context: Context) -> dict[str, Any]:
    if context.config.network.kind == "paper":
        tokenizer = Backbone.from_output(context.parents["tokenizer"]).tokenizer
        return Lexicon(tokenizer.vocabulary()).to_output()
    sources, starts, targets = _examples(context)
    changed = (target for source, target in zip(sources, targets, strict=True) if source != target)
    edits = list(zip(starts, targets, strict=True))
    return Lexicon.learn(
        itertools.chain(sources, changed), edits, context.config.lexicon
    ).to_output()


def _imitate(context: Context) -> Training:
    settings, reviser = context.config.warm_start, Reviser.of(context.config, context.parents)
    batches = Batches(
        reviser.lexicon.encode(*_examples(context)),
        batch_size=settings.batch_size,
        buckets=settings.buckets,
        seed=context.seed,
    )
    steps = count_steps(settings, batches.steps_per_epoch)
    optimizer = jax.device_put(Optimizer.from_config(settings.optimizer, steps))
    update = partial(imitation_step, reviser.network, reviser.frozen, optimizer, key=context.key)

    def advance(learner: Learner, step: int) -> tuple[Learner, dict]:
        columns = batches(step).columns
        texts = _widened(columns, 1 + max(column.shape[1] for column in columns))
        return update(learner, *texts, roll_in=settings.roll_in, clean_share=settings.clean_share)

    return Training(
        state=optimizer.init(_first_weights(context, reviser)),
        advance=advance,
        steps=steps,
        validate=partial(_validate, context, reviser),
        validations=settings.validations,
        patience=settings.patience,
    )


def _learn_q_values(context: Context) -> Training:
    settings, reviser = context.config.dqn, Reviser.of(context.config, context.parents)
    columns = reviser.lexicon.encode(*_examples(context))
    optimizer = jax.device_put(Optimizer.from_config(settings.optimizer, settings.max_steps))
    rules = jax.device_put(Rules.from_config(settings))
    update = partial(dqn_step, reviser.network, reviser.frozen, optimizer, rules)
    key, falling_steps = context.key, settings.epsilon_decay * settings.max_steps

    def advance(state: DqnState, step: int) -> tuple[DqnState, dict]:
        rows = np.random.default_rng([context.seed, step]).integers(
            len(columns[0]), size=settings.actors
        )
        fresh = Situation(*shard_rows([column.padded(rows, reviser.width) for column in columns]))
        epsilon = np.interp(
            step, [0, falling_steps], [settings.first_epsilon, settings.last_epsilon]
        )
        return update(state, fresh, float(epsilon), key)

    learner = optimizer.init(_first_weights(context, reviser))
    replay_size = max(
        settings.actors, min(settings.replay_size, settings.max_steps * settings.actors)
    )
    return Training(
        state=DqnState.first(learner, settings.actors, reviser.width, replay_size),
        advance=advance,
        steps=settings.max_steps,
        output=lambda state: state.learner.params,
        validate=partial(_validate, context, reviser),
        validations=settings.validations,
        validate_first="warm_start" in context.parents,
        patience=settings.patience,
    )


def _choose_margins(context: Context) -> dict[str, float]:
    reviser = Reviser.of(context.config, context.parents)
    trained = (stage for stage in ("warm_start", "dqn") if stage in context.parents)
    return {stage: _stopping(context, reviser, context.parents[stage]).margin for stage in trained}


def _first_weights(context: Context, reviser: Reviser) -> Tree:
    if "warm_start" in context.parents:
        return context.parents["warm_start"]
    return jax.jit(reviser.network.init)(context.key, reviser.frozen)


def _widened(columns: Sequence[np.ndarray], width: int) -> Tree:
    return shard_rows(
        [np.pad(column, ((0, 0), (0, width - column.shape[1]))) for column in columns]
    )


def _validate(context: Context, reviser: Reviser, params: Tree) -> Validation:
    margin, bleu = _stopping(context, reviser, params)
    return Validation(bleu, {"sentence_bleu": bleu, "margin": margin})


def _stopping(context: Context, reviser: Reviser, params: Tree) -> Stopping:
    drafts = context.parents["drafts"].get("validation")
    params, settings = jax.device_put(params), context.config.stopping
    return choose_margin(reviser, params, context.data.validation, drafts, settings)
