"""Training a reader: on labels alone, or in turns with the generator on unlabelled answers too."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rlnlg.methods.qa import rewards
from rlnlg.methods.qa.batches import Answers, Labelled
from rlnlg.methods.qa.crops import Spans
from rlnlg.methods.qa.evaluate import mean_scores
from rlnlg.methods.qa.lexicon import GENERATED_TAG, PAD
from rlnlg.methods.qa.model import Models, human_tag, initialise, knowledge_from
from rlnlg.methods.qa.pretrained import PretrainedReader, encoder_weights
from rlnlg.methods.qa.systems import System
from rlnlg.methods.qa.updates import Examples, Student, reader_step
from rlnlg.methods.qa.writing import Style, Written, reinforce, write
from rlnlg.nn.protocol import Tree
from rlnlg.training.backbone import pretrained_weights
from rlnlg.training.devices import shard_rows
from rlnlg.training.optimizer import Learner, Optimizer
from rlnlg.training.settings import count_steps
from rlnlg.training.stage import Context, Training, Validation

Metrics = dict[str, Any]

_CLASSIFIER_OPTIMIZER = Optimizer(learning_rate=1e-3)


class State(NamedTuple):
    reader: Student
    generator: Learner | None = None
    mean_reward: Float[Array, ""] | None = None
    classifier: Learner | None = None


class Supervised:
    """The reader on the labels. Its subclasses add a batch of synthetic questions to each step."""

    def __init__(self, system: System, context: Context) -> None:
        self.system, self.context, self.key = system, context, context.key
        self.models = Models.of(context.config, context.parents["tokenizer"])
        self.reader, self.sizes = self.models.reader, context.config.reader
        self.knowledge = knowledge_from(context.parents[system.words])
        self.labelled = Labelled(self.models, context.data.train, context.seed)
        self.schedule, examples, self.labelled_size = self.plan()
        self.steps = count_steps(self.schedule, examples / self.schedule.batch_size)
        self.optimizer = jax.device_put(Optimizer.from_config(self.schedule.optimizer, self.steps))

    def plan(self) -> tuple[Any, int, int]:
        """The schedule, the examples in one of its epochs, and the labelled ones in a step."""
        schedule = self.context.config.supervised
        return schedule, len(self.labelled), schedule.batch_size

    def training(self) -> Training:
        part = self.context.data.validation
        paragraphs, questions = map(self.models.corpus, (part.paragraphs, part.questions))

        def validate(output: Tree) -> Validation:
            reader = self.models.trained_reader(output["reader"], self.knowledge, self.system)
            answers = reader.read(paragraphs, questions, part.rows).quote(paragraphs)
            scores = mean_scores(answers, part.labels)
            return Validation(scores["f1"], scores)

        return Training(
            state=self.first_state(),
            advance=self.advance,
            steps=self.steps,
            output=_output,
            validate=validate,
            validations=self.schedule.validations,
            patience=self.schedule.patience,
        )

    def first_state(self) -> State:
        crop, question, tag, _ = self.human(0)
        # Every system of a run starts from the same weights, which steadies their differences.
        key = jax.random.key(self.context.config.seed)
        params = initialise(self.reader, key, self.knowledge, crop.words, question, tag)
        if isinstance(self.reader, PretrainedReader):
            weights = pretrained_weights(self.reader.t5, self.context.config, key)
            params["params"]["t5"] = jax.device_put(encoder_weights(weights))
        return State(Student(self.optimizer.init(params), params))

    def advance(self, state: State, step: int) -> tuple[State, Metrics]:
        return self.teach(state, {"labelled": self.human(step)})

    def human(self, step: int) -> Examples:
        rows = self.labelled.rows(step, self.labelled_size)
        crop = self.labelled.crop(rows, self.sizes.crop, step)
        question = self.labelled.questions(rows, self.sizes.question_length)
        return Examples(crop, question, human_tag(self.system), np.ones(len(rows), bool))

    def teach(self, state: State, batches: dict[str, Examples]) -> tuple[State, Metrics]:
        inputs = self.knowledge, shard_rows(batches), self.key, self.sizes.averaging
        student, metrics = reader_step(self.reader, self.optimizer, state.reader, *inputs)
        return state._replace(reader=student), metrics


class WithContext(Supervised):
    """Unlabelled answers, each with its neighbouring words for a question."""

    def __init__(self, system: System, context: Context) -> None:
        self.spans = Spans(**context.parents["answers"])
        super().__init__(system, context)
        paragraphs, longest = (
            self.models.corpus(context.data.unlabelled),
            self.models.longest_answer,
        )
        self.answers = Answers(paragraphs, self.spans, longest=longest, seed=context.seed + 1)
        self.synthetic_tag = GENERATED_TAG if system.tags else PAD

    def plan(self) -> tuple[Any, int, int]:
        schedule = self.context.config.alternation
        return schedule, len(self.spans.text), schedule.labelled_batch_size

    def advance(self, state: State, step: int) -> tuple[State, Metrics]:
        rows = self.answers.rows(step, self.schedule.batch_size)
        spans, width = self.answers.spans.take(rows), self.sizes.question_length
        question = self.answers.paragraphs.context_questions(spans, width)
        crop = self.answers.crop(rows, self.sizes.crop, step)
        made = Examples(crop, question, self.synthetic_tag, question.real.any(axis=1))
        return self.teach(state, {"labelled": self.human(step), "synthetic": made})


class WithGenerator(WithContext):
    """The paper's algorithm: T_D steps of the reader, then T_G of the generator, and again."""

    def __init__(self, system: System, context: Context) -> None:
        super().__init__(system, context)
        self.generator, self.vocabulary = self.models.generator, self.models.vocabulary
        self.style = Style.of(self.models)
        self.writing_key = jax.random.fold_in(self.key, self.steps)  # one that dropout never uses
        self.generator_optimizer = Optimizer(learning_rate=self.schedule.generator_learning_rate)
        self.reference = jax.device_put(context.parents["generator"])

    def first_state(self) -> State:
        generator = self.generator_optimizer.init(self.context.parents["generator"])
        state = super().first_state()._replace(generator=generator, mean_reward=jnp.float32(0))
        if self.system.reward != "classifier":
            return state
        crop, question, *_ = self.human(0)
        params = initialise(rewards.Classifier(), self.key, self.knowledge, crop.words, question)
        return state._replace(classifier=_CLASSIFIER_OPTIMIZER.init(params))

    def advance(self, state: State, step: int) -> tuple[State, Metrics]:
        written, made = self.synthetic(
            state, step, self.style._replace(greedy=self.schedule.greedy)
        )
        metrics: Metrics = {"contains_answer": written.contains_answer}
        warm = step >= self.schedule.warmup_steps
        if self.system.round_trip and warm:
            made = made._replace(kept=self.ask_reader(state, made)[1])
            metrics["kept"] = made.kept.mean()
        human = self.human(step)
        state, taught = self.teach(state, {"labelled": human, "synthetic": made})
        if state.classifier is not None:
            inputs = state.classifier, self.knowledge, human, made
            classifier, judged = rewards.classifier_step(_CLASSIFIER_OPTIMIZER, *inputs)
            state, metrics = state._replace(classifier=classifier), metrics | judged
        if self.system.reward and warm and (step + 1) % self.schedule.reader_steps == 0:
            state, tuned = self.tune_generator(state, step)
            metrics |= tuned
        return state, taught | metrics

    def synthetic(self, state: State, number: int, style: Style) -> tuple[Written, Examples]:
        assert state.generator is not None
        rows = self.answers.rows(number, self.schedule.batch_size)
        seen = shard_rows(self.answers.crop(rows, self.context.config.generation.crop))
        inputs = state.generator.params, self.knowledge, self.vocabulary, seen
        written = write(self.generator, style, *inputs, self.writing_key, number)
        crop = self.answers.crop(rows, self.sizes.crop, number)
        return written, Examples(
            crop, written.question, self.synthetic_tag, np.ones(len(rows), bool)
        )

    def ask_reader(self, state: State, made: Examples) -> tuple[Array, Array]:
        """Generated questions are judged as if a person had asked them."""
        inputs = self.knowledge, shard_rows(made.crop), made.question, human_tag(self.system)
        return rewards.ask_reader(self.reader, state.reader.average, *inputs)

    def reward(self, state: State, made: Examples) -> Array:
        if state.classifier is None:
            return self.ask_reader(state, made)[0]
        return rewards.passes_for_human(state.classifier.params, self.knowledge, *made[:2])

    def tune_generator(self, state: State, step: int) -> tuple[State, Metrics]:
        # Adam would undo a weight on the gradient, so the ramp goes on the learning rate.
        weight = rewards.ramp(step / self.steps) if self.system.ramp else 1.0
        optimizer = Optimizer(learning_rate=weight * self.schedule.generator_learning_rate)
        count, metrics = self.schedule.generator_steps, {}
        # The generator's batches are numbered after the reader's.
        first = self.steps + step // self.schedule.reader_steps * count
        for number in range(first, first + count):
            written, made = self.synthetic(state, number, self.style)
            inputs = state.generator, written, self.reward(state, made), state.mean_reward
            generator, mean_reward, metrics = reinforce(
                self.generator,
                self.style,
                optimizer,
                *inputs,
                self.reference,
                self.schedule.kl or None,
            )
            state = state._replace(generator=generator, mean_reward=mean_reward)
        return state, metrics


def trainer_for(system: System, context: Context) -> Supervised:
    kind = {None: Supervised, "context": WithContext, "generator": WithGenerator}[system.questions]
    return kind(system, context)


def _output(state: State) -> dict[str, Tree]:
    generator = {} if state.generator is None else {"generator": state.generator.params}
    return {"reader": state.reader.average, **generator}
