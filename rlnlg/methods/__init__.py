"""The table of methods, and what can be done with any of them.

A method is a package with these modules, which are imported only when they are needed:

    config.get_config(preset) -> ConfigDict
    config.PUBLISHED                       the paper's figures, in the form of results.json
    data.load(config) -> data
    train.stages(config) -> list[Stage]
    evaluate.evaluate(run, data) -> Evaluation
    use.load(run, system) -> what users call; `system` is a row of the results, or None
"""

import functools
import importlib
import logging
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from rlnlg.training.run import Results, Run, as_saved, fingerprint
from rlnlg.training.settings import check_ranges, require_choice
from rlnlg.training.sharing import Shared

if TYPE_CHECKING:
    from rlnlg.training.stage import Stage

METHODS = {
    "editor": "a Q-network that revises sentences (Guo, 2015)",
    "dialogue": "dialogue by self-play (Li et al., 2016)",
    "wayfinding": "route directions by hierarchical RL (Dethlefs and Cuayáhuitl, 2010)",
    "qa": "question answering from few labels (Yang et al., 2017)",
    "seq2seq": "your own pairs and rewards",
}

_LOG = logging.getLogger(__name__)


def module(method: str, name: str) -> ModuleType:
    require_choice("The method", method, METHODS)
    return importlib.import_module(f"{__name__}.{method}.{name}")


def get_config(method: str, preset: str = "cpu") -> ConfigDict:
    """A method's locked config. The presets are `smoke`, `demo`, `cpu` and `paper`."""
    return module(method, "config").get_config(preset)


def stages(config: ConfigDict) -> list[Stage]:
    check_ranges(config)
    return module(config.method, "train").stages(config)


def train(config: ConfigDict, workdir: Path | str, *, shared: Shared | None = None) -> Results:
    """Trains and tests in a run folder, or finishes what an earlier call left undone."""
    from rlnlg.training.pipeline import run_stages

    its_stages = stages(config)
    with Run.for_training(Path(workdir), config) as run:
        if run.finished and all(run.holds(stage.name) for stage in its_stages):
            return run.results()
        load_data = _data_loader(run.config, shared)
        load_data()  # Bad data should fail before anything trains.
        run_stages(run, its_stages, load_data, shared)
        _LOG.info("Testing")
        results, samples = module(config.method, "evaluate").evaluate(run, load_data())
        run.append("samples", ({"stage": "test", **sample} for sample in samples))
        run.finish(results)
        return run.results()


def train_shared_stage(config: ConfigDict, name: str, shared: Shared) -> None:
    """Trains one stage, for every run that will ask `shared` for it."""
    from rlnlg.training.pipeline import run_shared_stage

    saved = as_saved(config)
    run_shared_stage(name, stages(config), saved, _data_loader(saved, shared), shared)


def evaluate(folder: Path | str, data: Path | str | None = None, **data_settings: Any) -> Results:
    """A run's results on its own test part, or on other data.

    Of other data, the files named as its test part are used, or all if there are none.
    `data_settings` replace keys of `config.data`, such as `source` and `encoding`.
    """
    run = Run(folder)
    if data is None:
        return run.results()
    config = ConfigDict(run.config.to_dict()).lock()
    config.inputs.data = str(data)
    # The run's own data is split as it was for training, so that nothing seen is tested.
    config.data.only_test = fingerprint(str(data)) != run.fingerprints["data"]
    config.data.update(data_settings)
    examples = module(config.method, "data").load(config)
    return module(config.method, "evaluate").evaluate(run, examples).results


def load(folder: Path | str, system: str | None = None) -> Any:
    """A trained run, ready to use. `system` picks a row of its results."""
    run = Run(folder)
    return module(run.config.method, "use").load(run, system)


def _data_loader(config: ConfigDict, shared: Shared | None) -> Callable[[], Any]:
    load = module(config.method, "data").load
    return functools.cache(lambda: shared.data(config, load) if shared else load(config))
