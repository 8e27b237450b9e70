"""A stage in mid-training, saved so that it can go on as if it had never stopped."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import jax
from flax import serialization

from rlnlg.nn.protocol import Tree
from rlnlg.training import devices, storage
from rlnlg.training.run import BEST, Record, saved_checkpoints


@dataclass
class History:
    """What the loop knows, beside the state. The logs are here so that they rewind with it."""

    step: int = 0
    best_score: float | None = None
    stale_validations: int = 0
    unlogged: list[dict[str, float]] = field(default_factory=list)
    logs: dict[str, list[Record]] = field(default_factory=lambda: {"metrics": [], "samples": []})


@dataclass
class Checkpoint:
    state: Tree
    best: Tree = None
    history: History = field(default_factory=History)

    def save(self, folder: Path) -> None:
        """Keeps the checkpoint before this one too, in case this one is ever damaged."""
        saved = {
            "state": serialization.to_state_dict(devices.to_host(self.state)),
            "best": self.best,
            "history": json.dumps(vars(self.history)),
        }
        path = folder / f"step-{self.history.step:09d}{storage.SUFFIX}"
        storage.save(path, saved)
        # Any later ones are damaged, or training would have gone on from them.
        kept = [other for other in saved_checkpoints(folder) if other <= path][:2]
        storage.remove(other for other in saved_checkpoints(folder) if other not in kept)

    @classmethod
    def newest(cls, folder: Path, first_state: Tree) -> Checkpoint:
        """The newest checkpoint that is whole, or a start from `first_state`."""
        saved = storage.first_whole(saved_checkpoints(folder))
        if saved is None:
            return cls(first_state)
        state = jax.device_put(serialization.from_state_dict(first_state, saved["state"]))
        return cls(state, saved["best"], History(**json.loads(saved["history"])))

    def save_best(self, folder: Path) -> None:
        """For when the state is beyond saving."""
        storage.save(folder / BEST, {"best": self.best})


def remove_checkpoints(folder: Path) -> None:
    """Those that a kill left half written go too."""
    storage.remove([*folder.glob("step-*"), *folder.glob(f"{BEST}*")])
