"""The stages of a run: words, the answer picker, the generator, and a reader for each system."""

import logging
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from rlnlg.errors import UserError
from rlnlg.methods.qa import recipe
from rlnlg.methods.qa.alternation import trainer_for
from rlnlg.methods.qa.batches import Labelled, in_order, mean_of
from rlnlg.methods.qa.knowledge import gather_knowledge
from rlnlg.methods.qa.lexicon import Lexicon
from rlnlg.methods.qa.model import Models, initialise, knowledge_from, question_words
from rlnlg.methods.qa.picker import answers_for, pick_answers, picker_loss, picker_step
from rlnlg.methods.qa.reader import READERS
from rlnlg.methods.qa.systems import SYSTEMS, chosen_systems
from rlnlg.methods.qa.writing import training_pair
from rlnlg.nn.protocol import Tree
from rlnlg.nn.t5 import T5
from rlnlg.rl.losses import likelihood_loss
from rlnlg.training.backbone import pretrained_start, pretrained_weights
from rlnlg.training.devices import shard_rows
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.settings import count_steps, require_choice
from rlnlg.training.stage import Context, Stage, Training, Validation
from rlnlg.training.steps import likelihood_step

_LOG = logging.getLogger(__name__)
_INPUTS = ("label_rate", "inputs.unlabelled", "inputs.vectors", "inputs.pretrained", "pretrained")
_WORDS = ("tokenizer", "all_words")
_FEWEST_LABELS = 1000
_VALIDATION_ROWS = 2048
_LONGEST_ANSWER = 48  # the most that the labels can raise reader.longest_answer to
_COUNTS = (
    *(f"reader.{key}" for key in ("size", "crop", "question_length", "longest_answer")),
    *("picker.size", "picker.crop", "generation.size", "generation.crop", "lexicon.size"),
    *("answers.count", "answers.per_paragraph", "alternation.reader_steps"),
)
_likelihood_loss = jax.jit(likelihood_loss, static_argnums=0)


def stages(config: ConfigDict) -> list[Stage]:
    """Each system's reader and whatever it depends on, parents first."""
    _check(config)
    tokenizer_settings = ("lexicon", "reader.longest_answer", "generation.vocabulary_size")
    picked = config.answers.source == "picker"
    shared = [
        Stage("tokenizer", _tokenizer, (*_INPUTS, *tokenizer_settings)),
        Stage("labelled_words", partial(_words, False), ("lexicon",), ("tokenizer",)),
        Stage("all_words", partial(_words, True), ("lexicon",), ("tokenizer",)),
        Stage("picker", _picker, ("picker",), _WORDS),
        Stage("answers", _answers, ("answers", "picker"), (*_WORDS, *["picker"] * picked)),
        Stage("generator", _generator, ("generation", "inputs.pretrained"), _WORDS),
    ]
    readers = [_reader_stage(name) for name in chosen_systems(config)]
    needed = {parent for stage in readers for parent in stage.parents}
    if config.inputs.pretrained:  # Its questions are worth having, whatever the reader learns from.
        needed |= {"generator", "all_words"}
    if "generator" in needed or ("answers" in needed and picked):
        needed.add("picker")  # `rlnlg questions` picks its answers with it, whatever training did
    return [stage for stage in shared if stage.name in needed] + readers


def _check(config: ConfigDict) -> None:
    require_choice("reader.kind", config.reader.kind, READERS)
    require_choice("answers.source", config.answers.source, ("picker", "spacy"))
    if config.answers.source == "spacy":
        recipe.load_pipeline(config.answers.spacy_model)
    if not 0 < config.reader.stride <= config.reader.window:
        raise UserError(
            "reader.stride must be from 1 to reader.window, or tokens would be skipped."
        )
    if config.reader.kind == "paper" and config.reader.layers < 2:
        raise UserError("The paper's reader needs 2 layers or more: its last sees no question.")
    if config.inputs.pretrained and (
        config.reader.kind == "paper" or "gen_gan" in chosen_systems(config)
    ):
        raise UserError("The paper's reader and gen_gan cannot start from --pretrained.")
    for key in _COUNTS:
        if config[key] < 1:
            raise UserError(f"{key} must be above zero, not {config[key]}.")


def _reader_stage(name: str) -> Stage:
    system = SYSTEMS[name]
    settings: tuple[str, ...] = (
        "reader",
        "inputs.pretrained",
        "alternation" if system.questions else "supervised",
    )
    parents = ("tokenizer", system.words, *["answers"] * bool(system.questions))
    if system.questions == "generator":
        settings, parents = (*settings, "generation"), (*parents, "generator")
    return Stage(name, lambda context: trainer_for(system, context).training(), settings, parents)


def _tokenizer(context: Context) -> dict[str, Any]:
    config, data = context.config, context.data
    _, paragraphs, questions, rows = data.train
    lexicon = Lexicon.count(
        [paragraphs, questions, data.unlabelled],
        data.vectors,
        min_count=config.lexicon.min_count,
        size=config.lexicon.size,
    )
    _, spans = data.train.located()
    if config.inputs.data and not config.inputs.pretrained and len(questions) < _FEWEST_LABELS:
        _LOG.warning(
            "%d labels are too few to train a reader from nothing. Start from a pretrained model, "
            "as with --pretrained google/flan-t5-small.",
            len(questions),
        )
    usual_length = int(np.percentile(spans.last - spans.first + 1, 95))
    size = config.generation.vocabulary_size
    return {
        "tokenizer": lexicon.to_tokenizer(),
        "longest_answer": max(config.reader.longest_answer, min(usual_length, _LONGEST_ANSWER)),
        "question_words": question_words(questions, paragraphs, rows, size),
        "pretrained": pretrained_start(config, paragraphs.strings + questions.strings),
    }


def _words(with_unlabelled: bool, context: Context) -> dict[str, np.ndarray]:
    data, size = context.data, context.config.lexicon.learnt_dimensions
    corpora = [data.train.paragraphs, data.train.questions]
    if with_unlabelled:
        corpora.append(data.unlabelled)
    return gather_knowledge(
        _models(context).lexicon, corpora, size=size, given=data.vectors
    )._asdict()


def _picker(context: Context) -> Training:
    models, knowledge = _models(context), knowledge_from(context.parents["all_words"])
    picker, key, width = models.picker, context.key, context.config.picker.crop
    return _likelihood_training(
        context,
        context.config.picker,
        batch=lambda examples, rows, step: examples.crop(rows, width, step),
        start=lambda crop: initialise(picker, key, knowledge, crop.words),
        update=lambda optimizer, x, crop: picker_step(picker, optimizer, x, knowledge, crop, key),
        loss=lambda params, crop: picker_loss(picker, params, knowledge, crop),
    )


def _generator(context: Context) -> Training:
    models, knowledge = _models(context), knowledge_from(context.parents["all_words"])
    generator, vocabulary, key = models.generator, models.vocabulary, context.key
    settings = context.config.generation

    def batch(examples: Labelled, rows: np.ndarray, step: int | None) -> Tree:
        crop, questions = (
            examples.crop(rows, settings.crop, step),
            examples.questions(rows, settings.max_length),
        )
        return training_pair(generator, knowledge, vocabulary, crop, questions)

    def start(pair: Tree) -> Tree:
        if isinstance(generator, T5):
            return pretrained_weights(generator, context.config, key)
        return initialise(generator, key, pair[0])

    return _likelihood_training(
        context,
        settings,
        batch=batch,
        start=start,
        update=lambda optimizer, x, pair: likelihood_step(generator, optimizer, x, *pair, key),
        loss=lambda params, pair: _likelihood_loss(generator, params, *pair)[0],
    )


def _likelihood_training(
    context: Context,
    settings: ConfigDict,
    *,
    batch: Callable[[Labelled, np.ndarray, int | None], Tree],
    start: Callable[[Tree], Tree],
    update: Callable[[Optimizer, Learner, Tree], tuple[Learner, dict[str, Any]]],
    loss: Callable[[Tree, Tree], Any],
) -> Training:
    """Trains on the labelled subset alone, and keeps the weights with the least validation loss."""
    models, size = _models(context), settings.batch_size
    train = Labelled(models, context.data.train, context.seed)
    held_out = Labelled(models, context.data.validation)
    steps = count_steps(settings, len(train) / size)
    optimizer = jax.device_put(Optimizer.from_config(settings.optimizer, steps))

    def advance(learner: Learner, step: int) -> tuple[Learner, dict[str, Any]]:
        return update(optimizer, learner, shard_rows(batch(train, train.rows(step, size), step)))

    def validate(params: Tree) -> Validation:
        parts = in_order(len(held_out), size, _VALIDATION_ROWS)
        mean = mean_of([loss(params, batch(held_out, rows, None)) for rows in parts])
        return Validation(-mean, {"perplexity": math.exp(min(mean, 700))})

    return Training(
        state=optimizer.init(start(batch(train, train.rows(0, size), 0))),
        advance=advance,
        steps=steps,
        validate=validate,
        validations=settings.validations,
        patience=settings.patience,
    )


def _answers(context: Context) -> dict[str, np.ndarray]:
    """Answers in as many paragraphs, taken at random, as it takes to reach `answers.count`."""
    models, settings, texts = _models(context), context.config.answers, context.data.unlabelled
    random = np.random.default_rng(context.seed)
    rows = random.permutation(len(texts))
    yields = np.array(
        [answers_for(length, settings.per_paragraph) for length in texts.lengths[rows]]
    )
    rows = np.sort(rows[(yields > 0) & (np.cumsum(yields) - yields < settings.count)])
    shared: dict[str, Any] = {"count": settings.per_paragraph, "random": random}
    if settings.source == "spacy":
        pipeline = recipe.load_pipeline(settings.spacy_model)
        spans = recipe.extract_answers(
            pipeline, texts, rows, longest=models.longest_answer, **shared
        )
    else:
        weights = (
            jax.device_put(context.parents["picker"]),
            knowledge_from(context.parents["all_words"]),
        )
        spans = pick_answers(models.picker, *weights, models.corpus(texts), rows, **shared)
    if not len(spans.text):
        raise UserError("The unlabelled text has no paragraph long enough to hold an answer.")
    _LOG.info("answers: %d in %d paragraphs", len(spans.text), len(rows))
    return spans._asdict()


def _models(context: Context) -> Models:
    return Models.of(context.config, context.parents["tokenizer"])
