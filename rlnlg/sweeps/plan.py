"""From a sweep to what it needs: each point's config, and the stages that points share."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ml_collections import ConfigDict

from rlnlg import methods
from rlnlg.errors import UserError
from rlnlg.sweeps.folder import Entry, SweepFolder
from rlnlg.sweeps.points import Point, Sweep
from rlnlg.sweeps.tasks import Task
from rlnlg.training.run import Run, fingerprint

_LONGEST_KEY = 80


class PlannedPoint(NamedTuple):
    name: str
    variant: str
    key: str
    config: ConfigDict
    identities: dict[str, str]  # Of its stages, in order.
    parents: dict[str, tuple[str, ...]]
    finished: bool


class Plan:
    """Checks every point, and changes nothing on the disk."""

    def __init__(self, config: ConfigDict, sweep: Sweep, folder: SweepFolder) -> None:
        if not sweep.points:
            raise UserError("The sweep has no points.")
        hashed = functools.cache(fingerprint)
        self.folder = folder
        self.points = [_plan_point(point, config, folder, hashed) for point in sweep.points]
        self.users = Counter(stage for point in self.points for stage in point.identities.values())
        self._refuse_twins()

    def shared(self, point: PlannedPoint) -> dict[str, str]:
        """The identities of the stages that some other point has too."""
        return {name: key for name, key in point.identities.items() if self.users[key] > 1}

    def entries(self) -> list[Entry]:
        return [Entry(p.name, p.variant, p.key, [*self.shared(p).values()]) for p in self.points]

    def tasks(self) -> list[Task]:
        """What is missing, with each task after those that it needs."""
        tasks: dict[str, Task] = {}
        for point in (point for point in self.points if not point.finished):
            shared = self.shared(point)
            for name, key in shared.items():
                title = f"{name}, for {self.users[key]} points"
                needs = tuple(shared[parent] for parent in point.parents[name])
                tasks.setdefault(key, Task(self.folder, key, title, needs, point.config, name))
            needs = tuple(shared.values())
            tasks[point.key] = Task(self.folder, point.key, point.name, needs, point.config)
        return [task for task in tasks.values() if not task.done]

    def _refuse_twins(self) -> None:
        # Some file systems ignore the case of a name.
        [(key, count)] = Counter(point.key.casefold() for point in self.points).most_common(1)
        if count > 1:
            raise UserError(f"{count} points of the sweep would have the same folder, {key}.")


def _plan_point(
    point: Point, base: ConfigDict, folder: SweepFolder, hashed: Callable[[str], str]
) -> PlannedPoint:
    from rlnlg.training.stage import identities

    config = point.configure(base)
    name = ", ".join([*point.labels, f"seed={config.seed}"])
    key = _file_name(name)
    fingerprints = {flag: hashed(value) for flag, value in config.inputs.items()}
    earlier = Run.begun(folder.run_folder(key))
    if earlier:
        earlier.refuse_changes(config, fingerprints)
    stages = methods.stages(config)
    return PlannedPoint(
        name=name,
        variant=point.variant,
        key=key,
        config=config,
        identities=identities(stages, config, fingerprints),
        parents={stage.name: stage.parents for stage in stages},
        finished=bool(earlier and earlier.finished),
    )


def _file_name(name: str) -> str:
    safe = re.sub(r"[^\w.=+-]+", "_", name).lstrip(".-")
    if len(safe.encode()) <= _LONGEST_KEY:
        return safe
    start = safe.encode()[:_LONGEST_KEY].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
