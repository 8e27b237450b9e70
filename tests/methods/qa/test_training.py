import chex
import jax
import numpy as np
import pytest

from rlnlg.decoding.scoring import score
from rlnlg.methods.qa import alternation, rewards
from rlnlg.methods.qa.generator import BOS_ID, EOS_ID, PAD_ID, UNKNOWN_ID
from rlnlg.methods.qa.lexicon import GENERATED_TAG, HUMAN_TAG, PAD
from rlnlg.methods.qa.writing import reinforce, training_pair
from rlnlg.training.optimizer import Optimizer

TURN = 49  # the step after which the generator has its first turn


def changed(before, after):
    return any(jax.tree.leaves(jax.tree.map(lambda x, y: bool(np.any(x != y)), before, after)))


def test_the_run_learns_to_read(qa_run):
    results = qa_run.results()["gdan"]
    assert results["f1_low"] <= results["f1"] <= results["f1_high"]
    assert results["f1_low"] > 50  # a paragraph has about nine candidates
    assert results["contains_answer"] < 20


@pytest.mark.parametrize(
    ("name", "taught", "rewarded", "tuned"),
    [
        ("vectors", [PAD], [], False),
        ("context", [PAD, PAD], [], False),
        ("context_domain", [HUMAN_TAG, GENERATED_TAG], [], False),
        ("gen", [PAD, PAD], [], False),
        ("gen_gan", [PAD, PAD], [], True),
        ("gen_dual", [PAD, PAD], [PAD], True),
        ("gen_domain", [HUMAN_TAG, GENERATED_TAG], [], False),
        ("gdan", [HUMAN_TAG, GENERATED_TAG], [HUMAN_TAG], True),
        ("round_trip", [HUMAN_TAG, GENERATED_TAG], [HUMAN_TAG, HUMAN_TAG], True),
    ],
)
def test_each_system_uses_its_tags_and_rewards(trainer, monkeypatch, name, taught, rewarded, tuned):
    system, tags, asked, ask = trainer(name), [], [], rewards.ask_reader

    def note_tags(reader, optimizer, student, knowledge, batches, *rest):
        tags.extend(batch.tag for batch in batches.values())
        return student, {}

    monkeypatch.setattr(alternation, "reader_step", note_tags)
    monkeypatch.setattr(rewards, "ask_reader", lambda *x: asked.append(x[-1]) or ask(*x))
    state = system.first_state()
    before = jax.tree.map(np.array, state)
    after, _ = system.advance(state, TURN)
    assert (tags, asked) == (taught, rewarded)
    assert system.models.trained_reader(None, None, system.system).tag == taught[0]
    assert changed(before.generator, after.generator) == tuned
    assert changed(before.classifier, after.classifier) == (name == "gen_gan")
    chex.assert_trees_all_equal(before.reader, after.reader)  # no other step touches the reader


def test_the_round_trip_keeps_more_questions_as_the_reader_learns(trainer, qa_run):
    system = trainer("round_trip")
    trained = system.first_state()
    trained = trained._replace(
        reader=trained.reader._replace(average=qa_run.output("gdan")["reader"])
    )
    kept = [system.advance(state, 0)[1]["kept"] for state in (system.first_state(), trained)]
    assert kept[0] < 0.2 < kept[1] < 1


def test_a_question_with_a_positive_advantage_becomes_likelier(trainer):
    system = trainer("gdan")
    state = system.first_state()
    written, _ = system.synthetic(state, 0, system.style)
    scorer = jax.jit(lambda x: score(system.generator, x, written.source, written.samples.tokens))
    before, gains = scorer(state.generator.params), np.eye(16, dtype=np.float32)[3] - 5
    inputs = state.generator, written, gains, state.mean_reward
    learner, *_ = reinforce(system.generator, system.style, Optimizer(learning_rate=1e-3), *inputs)
    assert np.argmax(np.sum(scorer(learner.params) - before, axis=1)) == 3


def test_the_kl_term_draws_a_generator_back_to_where_it_started(trainer):
    system = trainer("gdan")
    state, random = system.first_state(), np.random.default_rng(0)
    moved = jax.tree.map(lambda x: x + random.normal(0, 0.05, x.shape), system.reference)
    optimizer, policy = Optimizer(learning_rate=1e-3), (system.generator, system.style)
    learner = optimizer.init(moved)
    for step in range(60):
        written, _ = system.synthetic(state._replace(generator=learner), step, system.style)
        inputs = learner, written, np.zeros(16, np.float32), state.mean_reward
        learner, *_ = reinforce(*policy, optimizer, *inputs, system.reference, 0.3)
    # The logged estimate is mostly noise at this size. Squared log ratios on one batch are not.
    fresh, _ = system.synthetic(state, 60, system.style)
    scorer = jax.jit(lambda x: score(system.generator, x, fresh.source, fresh.samples.tokens))
    before, after = (
        np.mean(np.square(scorer(x) - scorer(system.reference))) for x in (moved, learner.params)
    )
    assert after < before / 2


def test_the_generator_copies_unknown_words_and_never_emits_padding(trainer):
    system = trainer("gdan")
    written, _ = system.synthetic(system.first_state(), 0, system.style)
    tokens, lengths = jax.device_get((written.samples.tokens, written.samples.lengths))
    real = tokens[np.arange(tokens.shape[1]) < lengths[:, None]]
    assert not np.isin(real, [PAD_ID, BOS_ID, UNKNOWN_ID]).any()
    assert (real >= system.generator.vocabulary_size).sum() >= len(tokens)  # the invented names
    assert not np.isin(written.question.id, [HUMAN_TAG, GENERATED_TAG]).any()

    # What the reader is given, turned back into the generator's ids, is what it wrote.
    crop = system.answers.crop(system.answers.rows(0, 16), written.source.ids.shape[1])
    _, target = training_pair(
        system.generator, system.knowledge, system.vocabulary, crop, written.question
    )
    ended = (tokens == EOS_ID).any(axis=1)
    np.testing.assert_array_equal(np.asarray(target)[ended, : tokens.shape[1]], tokens[ended])


def test_the_baseline_is_the_batch_mean_or_for_one_sample_a_running_mean():
    assert rewards.advantages(np.array([-1.0, -3.0]), -9.0)[0].tolist() == [1, -1]
    gain, mean = rewards.advantages(np.array([-1.0]), -9.0)
    assert gain.tolist() == [8]
    assert -9 < mean < -1


def test_the_ramp():
    assert [rewards.ramp(x) for x in (0, 0.5, 1)] == pytest.approx([0, 0.9866, 0.9999], abs=1e-4)
