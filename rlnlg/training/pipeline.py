"""Runs a list of stages in a run folder, doing only what is missing."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from rlnlg.training import storage
from rlnlg.training.checkpoints import saved_checkpoints
from rlnlg.training.loop import Outcome, fit
from rlnlg.training.run import Run
from rlnlg.training.stage import Context, Stage, Training

_LOG = logging.getLogger(__name__)


def run_stages(run: Run, stages: Sequence[Stage], load_data: Callable[[], Any]) -> None:
    """Leaves every stage's output in the folder, and the logs as one unbroken run writes them."""
    run.clear_logs()
    for stage in stages:
        outcome = _recall(run, stage) or _run_stage(run, stage, load_data)
        if isinstance(outcome.output, dict) and "tokenizer" in outcome.output:
            storage.write_text(run.folder / "tokenizer.json", outcome.output["tokenizer"])


def _recall(run: Run, stage: Stage) -> Outcome | None:
    if not run.outcome_path(stage.name).exists():
        return None
    try:
        saved = storage.load(run.outcome_path(stage.name))
    except storage.DamagedFileError as error:
        _LOG.warning("%s Running its stage again.", error)
        return None
    outcome = Outcome(saved["output"], json.loads(saved["logs"]))
    for log, records in outcome.logs.items():
        run.append(log, records)
    return outcome


def _run_stage(run: Run, stage: Stage, load_data: Callable[[], Any]) -> Outcome:
    started = time.monotonic()
    # Parents always come from the disk, so a resumed run sees exactly what an unbroken one does.
    parents = {name: run.output(name) for name in stage.parents}
    built = stage.build(Context(stage.name, stage.visible(run.config), load_data, parents))
    folder = run.stage_folder(stage.name)
    if isinstance(built, Training):
        outcome = fit(built, name=stage.name, folder=folder, on_records=run.append)
    else:
        outcome = Outcome(built, {})
    saved = {"output": outcome.output, "logs": json.dumps(outcome.logs)}
    storage.save(run.outcome_path(stage.name), saved)
    for path in saved_checkpoints(folder):
        path.unlink()
    _LOG.info("%s: done in %.0f s", stage.name, time.monotonic() - started)
    return outcome
