import json
import shutil

import numpy as np
import pytest
from absl.flags import FlagValues

from rlnlg import methods
from rlnlg.cli import configure
from rlnlg.training.generation import Decoding, Generator
from rlnlg.training.pretrained.loading import load
from rlnlg.training.run import Run


def write_pairs(path, word="cat"):
    lines = (
        json.dumps({"source": f"{word} {n}", "target": f"{n} {word}"}) for n in range(100, 160)
    )
    path.write_text("\n".join(lines))
    return path


def config_of(method, *arguments):
    flags = FlagValues()
    configure.define_flags(flags)
    flags(["train", *arguments])
    return configure.method_config(method, flags)


def test_a_run_with_adapters_opens_and_exports_without_the_original(rlnlg, folder, tmp_path):
    run, original = tmp_path / "run", load(folder)
    rlnlg(
        *("train", "seq2seq", "--preset=smoke", "--workdir", run, "--pretrained", folder),
        *("--data", write_pairs(tmp_path / "pairs.jsonl"), "--config.pretrained.adapter_rank=2"),
        *("--config.rl.max_steps=0", "--config.beam.width=1"),
    )
    shutil.rmtree(folder)
    assert "embedding" not in Run(run).output("mle")

    rlnlg("export", run, tmp_path / "out", "--system=mle")
    exported, texts = load(tmp_path / "out"), ["cat 1", "the dog"]
    here = methods.load(run, "mle").generate(texts, max_length=8)
    assert any(here) and Generator(*exported)(texts, Decoding(max_length=8)) == here
    before, after = (m.params["decoder"]["feed_forward_0"]["out"] for m in (original, exported))
    assert np.abs(after["kernel"] - before["kernel"]).max() > 0.01

    continued = config_of("seq2seq", f"--init={run}")
    assert continued.mle == methods.get_config("seq2seq", "pretrained").mle


@pytest.mark.parametrize(
    ("method", "stage"), [("seq2seq", "mle"), ("dialogue", "forward"), ("editor", "drafter")]
)
def test_a_pretrained_start_gets_gentler_defaults(method, stage):
    ours, usual = config_of(method, "--pretrained=t5")[stage], methods.get_config(method)[stage]
    assert ours.optimizer.learning_rate <= 1e-3 < usual.optimizer.learning_rate
    assert ours.batch_size < usual.batch_size


@pytest.mark.parametrize(
    ("flags", "word", "message"),
    [
        (["--pretrained={}"], "猫", "cannot spell 20% of the training text: '猫'"),
        (["--pretrained={}", "--config.pretrained.dtype=half"], "cat", "float32, bfloat16"),
        (["--pretrained={}", "--config.pretrained.adapter_rank=-1"], "cat", "from 0 to 16"),
        (["--config.pretrained.adapter_rank=2"], "cat", "need --pretrained"),
    ],
)
def test_what_cannot_work_is_refused(rlnlg, folder, tmp_path, flags, word, message):
    data, flags = write_pairs(tmp_path / "pairs.jsonl", word), [f.format(folder) for f in flags]
    printed = rlnlg(
        "train", "seq2seq", "--workdir", tmp_path / "run", "--data", data, *flags, status=1
    )
    assert message in printed.err
