"""Li et al. (2016): the paper's table with ours beside it, and each reward term left out in turn.

    python -m experiments.dialogue --data DAILYDIALOG --workdir DIR

It leaves every system's test replies in DIR/replies.json, for `experiments.dialogue_judges`.
"""

import json
from pathlib import Path

from absl import app, flags

from configs import dialogue_rewards
from rlnlg import sweeps
from rlnlg.methods.dialogue import data, use
from rlnlg.methods.dialogue.config import PUBLISHED
from rlnlg.methods.dialogue.evaluate import openings_for_test
from rlnlg.report.table import estimate_text, results_table, summary_table
from rlnlg.training import devices
from rlnlg.training.run import Run
from rlnlg.training.settings import PRESETS

_DATA = flags.DEFINE_string("data", None, "a dialogue corpus", required=True)
_WORKDIR = flags.DEFINE_string("workdir", None, "a folder for the runs", required=True)
_PRESET = flags.DEFINE_enum("preset", "cpu", PRESETS, "the sizes")
_SEEDS = flags.DEFINE_integer("seeds", 3, "of the policy-gradient stages, for the main table")
_ABLATE = flags.DEFINE_list("ablate", None, "names from configs/dialogue_rewards.py; all if unset")

_COMPARED = ("turns", "distinct_1", "distinct_2")


def sweep() -> sweeps.Sweep:
    """`sweeps.seeds` would train the supervised models anew, and draw other test openings."""
    _, *others = dialogue_rewards.get_sweep().points
    chosen = [point for point in others if _ABLATE.value is None or point.variant in _ABLATE.value]
    return sweeps.grid({"policy_seed": range(_SEEDS.value)}) + sweeps.Sweep(tuple(chosen))


def gains(runs: list[Run]) -> dict[str, dict[str, str]]:
    def ratio(results: dict, metric: str) -> float:
        return results["rl"][metric] / results["seq2seq"][metric]

    ours = {m: sweeps.Estimate(tuple(ratio(run.results(), m) for run in runs)) for m in _COMPARED}
    return {
        "ours": {metric: estimate_text(estimate) for metric, estimate in ours.items()},
        "paper": {metric: f"{ratio(PUBLISHED, metric):.2f}" for metric in _COMPARED},
    }


def save_replies(seeds: list[Run], ablations: dict[str, Run], path: Path) -> None:
    run = (seeds or list(ablations.values()))[0]
    openings = openings_for_test(run, data.load(run.config))

    def replies(run: Run, system: str) -> list[str]:
        return use.load(run, system).replies([[opening.message] for opening in openings])

    written = {
        "human": [[opening.reply for opening in openings]],
        **{system: [replies(run, system)] for system in ("seq2seq", "mmi_rerank")},
        **{s: [replies(run, s) for run in seeds] for s in ("mmi_policy", "rl") if seeds},
        **{f"rl, {name}": [replies(run, "rl")] for name, run in ablations.items()},
    }
    saved = {"messages": [opening.message for opening in openings], "replies": written}
    path.write_text(json.dumps(saved, ensure_ascii=False, indent=1), "utf-8")


def main(_: list[str]) -> None:
    print(devices.prepare())
    config, workdir = dialogue_rewards.get_config(_PRESET.value), Path(_WORKDIR.value)
    config.inputs.data = _DATA.value
    summary = sweeps.run(config, sweep(), workdir / "sweep")
    if summary.failures:
        raise SystemExit("\n".join(f"{point}: {why}" for point, why in summary.failures.items()))
    ablations = {name: runs[0] for name, runs in summary.runs.items()}
    seeds = [ablations.pop(f"policy_seed={seed}") for seed in range(_SEEDS.value)]
    if seeds:
        print(summary_table(sweeps.Summary({"": seeds}, {}, {}), PUBLISHED), end="\n\n")
        print(results_table(gains(seeds), corner="rl over seq2seq"), end="\n\n")
    if ablations:
        print(results_table({n: run.results()["rl"] for n, run in ablations.items()}, corner="rl"))
    save_replies(seeds, ablations, workdir / "replies.json")


if __name__ == "__main__":
    app.run(main)
