"""`qa` from a pretrained T5, with a tenth of SQuAD's labels or with 300, beside the untuned model.

    python -m experiments.qa_pretrained --data SQUAD --workdir DIR [--labels 300]

These models have seen SQuAD, so the figures are no part of the paper's comparison.
"""

import json
import random
import shutil
from pathlib import Path

from absl import app, flags

from rlnlg import methods
from rlnlg.methods.qa.evaluate import mean_scores
from rlnlg.report.table import results_table
from rlnlg.text.labels import Label, read_labels, to_squad
from rlnlg.training import devices
from rlnlg.training.generation import Decoding, Generator
from rlnlg.training.pretrained.loading import load

_DATA = flags.DEFINE_string("data", None, "the SQuAD folder", required=True)
_WORKDIR = flags.DEFINE_string("workdir", None, "a folder for the data and run", required=True)
_MODEL = flags.DEFINE_string("pretrained", "google/flan-t5-small", "a hub name or a folder")
_LABELS = flags.DEFINE_integer("labels", 8760, "how many questions to train on")
_TESTS = flags.DEFINE_integer("tests", 2000, "how many questions of the dev set to test on")
_DTYPE = flags.DEFINE_enum("dtype", "float32", ["float32", "bfloat16"], "of matrix products")
_UNTUNED = flags.DEFINE_bool("untuned", False, "also ask the model as it comes")


def write_sample(squad: Path, folder: Path) -> list[Label]:
    test = random.Random(0).sample(read_labels(squad / "dev-v1.1.json"), _TESTS.value)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(squad / "train-v1.1.json", folder / "train.json")
    (folder / "test.json").write_text(json.dumps(to_squad(test)), "utf-8")
    return test


def untuned_scores(test: list[Label]) -> dict[str, float]:
    """The whole encoder-decoder writes each answer, as it was trained to."""
    prompts = [f"question: {label.question} context: {label.context}" for label in test]
    return mean_scores(Generator(*load(_MODEL.value))(prompts, Decoding(max_length=24)), test)


def main(_: list[str]) -> None:
    print(devices.prepare())
    workdir = Path(_WORKDIR.value)
    test = write_sample(Path(_DATA.value), workdir / "data")
    config = methods.get_config("qa", "pretrained")
    config.inputs.update(data=str(workdir / "data"), pretrained=_MODEL.value)
    config.pretrained.dtype = _DTYPE.value
    config.label_rate = _LABELS.value / len(read_labels(workdir / "data" / "train.json"))
    results = methods.train(config, workdir / "run")
    print(results_table(results | ({"untuned": untuned_scores(test)} if _UNTUNED.value else {})))


if __name__ == "__main__":
    app.run(main)
