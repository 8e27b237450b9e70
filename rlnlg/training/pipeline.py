"""Runs a list of stages in a run folder, doing only what is missing."""

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rlnlg.training import folders, storage
from rlnlg.training.checkpoints import remove_checkpoints
from rlnlg.training.loop import OnRecords, Outcome, fit
from rlnlg.training.run import OUTCOME, Run, input_fingerprints
from rlnlg.training.sharing import Shared
from rlnlg.training.stage import Context, Stage, Training, identities

_LOG = logging.getLogger(__name__)


def run_stages(
    run: Run, stages: Sequence[Stage], load_data: Callable[[], Any], shared: Shared | None = None
) -> None:
    """Leaves every stage's output in the folder, and the logs as one unbroken run writes them.

    With `shared`, takes from it the stages that it holds, and gives it the others.
    """
    run.begin()
    keys = identities(stages, run.config, run.fingerprints)
    for stage in stages:
        path = run.outcome_path(stage.name)
        held = shared is not None and shared.holds(keys[stage.name])
        if shared and held:
            storage.link(shared.outcome_path(keys[stage.name]), path)
        if outcome := _recall(path):
            for log, records in outcome.logs.items():
                run.append(log, records)
        else:
            parents = {name: run.outcome_path(name) for name in stage.parents}
            outcome = _run_stage(stage, run.config, load_data, parents, path.parent, run.append)
        remove_checkpoints(path.parent)
        if shared and not held:
            storage.link(path, shared.outcome_path(keys[stage.name]))
        if isinstance(outcome.output, dict) and "tokenizer" in outcome.output:
            storage.write_text(run.folder / "tokenizer.json", outcome.output["tokenizer"])


def run_shared_stage(
    name: str,
    stages: Sequence[Stage],
    config: ConfigDict,
    load_data: Callable[[], Any],
    shared: Shared,
) -> None:
    """Trains one stage for many runs. Its parents must be in `shared` already."""
    keys = identities(stages, config, input_fingerprints(config))
    [stage] = [stage for stage in stages if stage.name == name]
    folder = shared.outcome_path(keys[name]).parent
    with folders.locked(folder):
        if not _recall(folder / OUTCOME):
            parents = {parent: shared.outcome_path(keys[parent]) for parent in stage.parents}
            _run_stage(stage, config, load_data, parents, folder, lambda log, records: None)
        remove_checkpoints(folder)


def _recall(path: Path) -> Outcome | None:
    if not path.exists():
        return None
    try:
        saved = storage.load(path)
    except storage.DamagedFileError as error:
        _LOG.warning("%s Running its stage again.", error)
        return None
    return Outcome(saved["output"], json.loads(saved["logs"]))


def _run_stage(
    stage: Stage,
    config: ConfigDict,
    load_data: Callable[[], Any],
    parents: Mapping[str, Path],
    folder: Path,
    on_records: OnRecords,
) -> Outcome:
    started = time.monotonic()
    # Parents always come from the disk, so a resumed run sees exactly what an unbroken one does.
    outputs = {name: storage.load(path)["output"] for name, path in parents.items()}
    built = stage.build(Context(stage.name, stage.visible(config), load_data, outputs))
    if isinstance(built, Training):
        outcome = fit(built, name=stage.name, folder=folder, on_records=on_records)
    else:
        outcome = Outcome(built, {})
    storage.save(folder / OUTCOME, {"output": outcome.output, "logs": json.dumps(outcome.logs)})
    _LOG.info("%s: done in %.0f s", stage.name, time.monotonic() - started)
    return outcome
