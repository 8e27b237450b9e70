"""Tunes a Multi30k run to write at most eight words, on sources alone, and checks the sentences.

python -m experiments.seq2seq_short --data MULTI30K --init RUN --workdir DIR
"""

from pathlib import Path

from absl import app, flags

from configs.seq2seq_multi30k import get_config
from rlnlg import methods
from rlnlg.methods.seq2seq import data
from rlnlg.metrics.chrf import corpus_chrf
from rlnlg.report.table import results_table
from rlnlg.text.pairs import Pair
from rlnlg.training import devices

_DATA = flags.DEFINE_string("data", None, "the Multi30k folder")
_INIT = flags.DEFINE_string("init", None, "a run of configs/seq2seq_multi30k.py")
_WORKDIR = flags.DEFINE_string("workdir", None, "a folder for the data, the reward and the run")

_REWARD = """\
def short(outputs, examples):
    return [float(len(output.split()) <= 8) for output in outputs]
"""
_DANGLING = frozenset(
    "a an the and or of in on at to with for from by into is are his her their while that".split()  # noqa: SIM905
)


def ends_well(text: str) -> bool:
    """A rough sign of a whole sentence: a full stop, and no word before it that needs another."""
    return text.endswith(".") and text[:-1].lower().rpartition(" ")[2] not in _DANGLING


def measures(outputs: list[str], pairs: list[Pair]) -> dict[str, float]:
    return {
        "at most 8 words": sum(len(text.split()) <= 8 for text in outputs) / len(outputs),
        "ends well": sum(map(ends_well, outputs)) / len(outputs),
        "distinct": len(set(outputs)) / len(outputs),
        "chrF": corpus_chrf(outputs, [pair.targets for pair in pairs]),
    }


def run(folder: str, init: str, workdir: Path) -> None:
    multi30k = get_config()
    multi30k.inputs.data = folder
    splits = data.load(multi30k)
    (workdir / "sources").mkdir(parents=True, exist_ok=True)
    for part, pairs in splits._asdict().items():
        text = "".join(f"{pair.source}\n" for pair in pairs)
        (workdir / "sources" / f"{part}.txt").write_text(text, encoding="utf-8")
    (workdir / "short.py").write_text(_REWARD, encoding="utf-8")

    config = methods.get_config("seq2seq")
    config.inputs.update(data=f"{workdir}/sources", init=init, reward=f"{workdir}/short.py:short")
    config.rl.update(max_steps=500, validations=4)
    config.rl.optimizer.learning_rate = 5e-4
    methods.train(config, workdir / "run")

    sources = [pair.source for pair in splits.test]
    outputs = {
        name: methods.load(workdir / "run", name).generate(sources) for name in ("mle", "rl")
    }
    outputs["mle, cut at 8 words"] = [" ".join(text.split()[:8]) for text in outputs["mle"]]
    print(results_table({name: measures(texts, splits.test) for name, texts in outputs.items()}))
    for before, after in zip(outputs["mle"][:40], outputs["rl"], strict=False):
        print(f"{after:60} <- {before}")


def main(_: list[str]) -> None:
    print(devices.prepare())
    run(_DATA.value, _INIT.value, Path(_WORKDIR.value))


if __name__ == "__main__":
    flags.mark_flags_as_required(["data", "init", "workdir"])
    app.run(main)
