"""Runs a list of stages in a run folder, doing only what is missing."""

import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rlnlg.training import folders, hosts, storage, tensorboard
from rlnlg.training.checkpoints import remove_checkpoints
from rlnlg.training.loop import OnRecords, Outcome, fit
from rlnlg.training.run import OUTCOME, Record, Run, input_fingerprints
from rlnlg.training.sharing import Shared
from rlnlg.training.stage import Context, Stage, Training, identities

_LOG = logging.getLogger(__name__)


def run_stages(
    run: Run, stages: Sequence[Stage], load_data: Callable[[], Any], shared: Shared | None = None
) -> None:
    """Leaves every stage's output in the folder, and the logs as one unbroken run writes them.

    With `shared`, takes from it the stages that it holds, and gives it the others.
    """
    keys = identities(stages, run.config, run.fingerprints)
    with _fresh_logs(run) as on_records:
        for stage in stages:
            path = run.outcome_path(stage.name)
            held = shared is not None and shared.holds(keys[stage.name])
            if shared and held:
                storage.link(shared.outcome_path(keys[stage.name]), path)
            parents = {name: run.outcome_path(name) for name in stage.parents}
            output = _finish(stage, run.config, load_data, parents, path.parent, on_records)
            if shared and not held:
                storage.link(path, shared.outcome_path(keys[stage.name]))
            if isinstance(output, dict) and "tokenizer" in output:
                storage.write_text(run.folder / "tokenizer.json", output["tokenizer"])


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
    parents = {parent: shared.outcome_path(keys[parent]) for parent in stage.parents}
    with folders.locked(folder):
        _finish(stage, config, load_data, parents, folder, lambda log, records: None)


@contextmanager
def _fresh_logs(run: Run) -> Iterator[OnRecords]:
    run.begin()
    if os.environ.get("RLNLG_TENSORBOARD", "0") in ("", "0") or not hosts.is_first():
        yield run.append
        return
    with tensorboard.event_writer(run) as write_events:

        def append(log: str, records: list[Record]) -> None:
            run.append(log, records)
            write_events(records if log == "metrics" else [])

        yield append


def _finish(
    stage: Stage,
    config: ConfigDict,
    load_data: Callable[[], Any],
    parents: Mapping[str, Path],
    folder: Path,
    on_records: OnRecords,
) -> Any:
    """The stage's output. It is trained, or resumed, unless its folder has that already."""
    if saved := storage.first_whole(folder.glob(OUTCOME)):
        outcome = Outcome(saved["output"], json.loads(saved["logs"]))
        for log, records in outcome.logs.items():
            on_records(log, records)
    else:
        # Parents always come from the disk, so a resumed run sees just what an unbroken one does.
        outputs = {name: storage.load(path)["output"] for name, path in parents.items()}
        context = Context(stage.name, stage.visible(config), load_data, outputs)
        outcome = _run_stage(stage, context, folder, on_records)
    remove_checkpoints(folder)
    return outcome.output


def _run_stage(stage: Stage, context: Context, folder: Path, on_records: OnRecords) -> Outcome:
    started = time.monotonic()
    built = stage.build(context)
    if isinstance(built, Training):
        outcome = fit(built, name=stage.name, folder=folder, on_records=on_records)
    else:
        outcome = Outcome(built, {})
    storage.save(folder / OUTCOME, {"output": outcome.output, "logs": json.dumps(outcome.logs)})
    _LOG.info("%s: done in %.0f s", stage.name, time.monotonic() - started)
    return outcome
