"""`train`, `generate` and `evaluate`, as users call them."""

import json

import jax
import pytest

from rlnlg import methods
from rlnlg.methods.seq2seq.demo import demo_pairs
from tests.compilations import compiled_at_most

SMOKE = ("train", "seq2seq", "--preset=smoke")
ENTRY = "3:15 to York via Bath, platform 2"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("run"), methods.get_config("seq2seq", "smoke")
    config.mle_longer.update(config.mle)
    with compiled_at_most(likelihood_step=1, rollout=3, update=6):
        methods.train(config, folder)
    return folder


@pytest.fixture
def tune(rlnlg, run, tmp_path):
    """RL on a Python reward, from the trained run, on data without targets."""
    records = ({"source": pair.source, "id": n} for n, pair in enumerate(demo_pairs(100)))
    (tmp_path / "inputs.jsonl").write_text("\n".join(map(json.dumps, records)))

    def train(body, *flags, status=0):
        (tmp_path / "mine.py").write_text(f"def reward(outputs, examples):\n    {body}\n")
        return rlnlg(
            *SMOKE,
            *("--init", run, "--data", tmp_path / "inputs.jsonl", "--workdir", tmp_path / "tuned"),
            *("--reward", f"{tmp_path / 'mine.py'}:reward", *flags),
            status=status,
        )

    return train


@pytest.fixture
def generate(rlnlg, run, tmp_path):
    def lines(text, *flags, status=0):
        (tmp_path / "in.txt").write_text(text)
        printed = rlnlg("generate", run, tmp_path / "in.txt", *flags, status=status)
        return printed.err if status else printed.out.split("\n")[:-1]

    return lines


def test_results_compare_rl_with_its_control(run):
    results = methods.evaluate(run)
    assert list(results) == ["mle", "mle_longer", "rl"]
    assert all({"bleu", "chrf", "bleu_beam", "reward"} <= row.keys() for row in results.values())
    lead = results["rl"]["bleu"] - results["mle_longer"]["bleu"]
    assert results["rl"]["gain"] == pytest.approx(lead)


def test_generate_keeps_blank_lines_and_agrees_with_the_library(generate, run):
    (written,) = methods.load(run).generate([ENTRY])
    assert written
    assert generate(f"\n{ENTRY}\n  \n{ENTRY}\n") == ["", written, "", written]


def test_samples_follow_the_seed(generate, run):
    first, again, other = (
        generate(ENTRY, "--temperature=1", "--n-best=2", f"--seed={seed}") for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(set(first[0].split("\t"))) == 2
    with pytest.raises(ValueError, match="needs a key"):
        methods.load(run).generate([ENTRY], temperature=1.0)
    assert methods.load(run).n_best([""], jax.random.key(0), temperature=1.0) == [[""]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--top-k=5", "need a temperature"),
        ("--top-p=0.9", "need a temperature"),
        ("--seed=1", "needs a --temperature"),
        ("--length-penalty=1", "needs a beam"),
        ("--n-best=3 --beam=2", "n_best needs"),
        ("--beam=2 --temperature=1", "cannot be combined"),
        ("--temperature=nan", "must be numbers"),
        ("--beam=100000", "at most"),
        ("--system=best", "must be one of mle, mle_longer, rl"),
    ],
)
def test_an_option_without_effect_is_refused(generate, flags, cause):
    assert cause in generate(ENTRY, *flags.split(), status=1)


def test_an_input_past_the_limit_is_refused(generate):
    assert "the limit is 4,096" in generate("York " * 5000, status=1)


def test_a_python_reward_is_learnt_without_targets(tune, rlnlg, tmp_path):
    body = "return [e['id'] * 0 - len(o) / 50 for o, e in zip(outputs, examples)]"
    flags = "--config.rl.max_steps=60", "--config.rl.optimizer.learning_rate=0.1"
    printed = tune(body, *flags)
    results = methods.evaluate(tmp_path / "tuned")
    assert results["rl"]["reward"] > results["mle"]["reward"] + 0.5
    assert "collapsed to one text" in printed.err

    # An edited reward is another run, and reading a run never runs its reward.
    assert "--reward holds something else" in tune("raise SystemExit(9)", *flags, status=1).err
    (tmp_path / "mine.py").write_text("raise SystemExit(9)")
    assert methods.evaluate(tmp_path / "tuned", tmp_path / "inputs.jsonl") == results
    (tmp_path / "other.txt").write_text(ENTRY)
    assert "reward" not in methods.evaluate(tmp_path / "tuned", tmp_path / "other.txt")["rl"]


def test_a_flat_reward_is_reported_and_leaves_the_starting_model(tune):
    warnings = tune("return [1] * len(outputs)").err
    assert "all samples score alike" in warnings
    assert "RL never beat its starting model" in warnings


def test_a_reward_that_turns_nan_names_its_example_and_loses_nothing(tune, run, tmp_path):
    body = "return [float('nan') if e['id'] == 41 else 1 for e in examples]"
    error = tune(body, "--config.rl.max_steps=60", status=1).err.splitlines()[-1]
    assert f"gave nan for the input {demo_pairs(100)[41].source!r}" in error
    kept = methods.load(tmp_path / "tuned", "mle")
    assert kept.generate([ENTRY]) == methods.load(run).generate([ENTRY])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--config.rl.baseline=best", "rl.baseline must be one of"),
        ("--config.rl.samples=1", "at least 2 for leave_one_out"),
        ("--config.rl.mixer=0.5", "no targets, which rl.mixer needs"),
        ("--config.rewards.chrf=1", "no targets, which the chrf reward needs"),
        ("--config.rl.wanted_length=5", "needs a weight"),
        ("--config.rewards.own=0", "would have no effect"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_training(tune, tmp_path, flags, cause):
    assert cause in tune("return []", *flags.split(), status=1).err
    assert not (tmp_path / "tuned" / "checkpoints").exists()
