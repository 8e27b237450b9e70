"""Several hosts as one run. All run the same program on a shared folder, and the first writes.

On one host every function here does the obvious thing, and JAX is not imported.
"""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from rlnlg.errors import UserError

_SETTINGS = ("RLNLG_COORDINATOR", "RLNLG_HOSTS", "RLNLG_HOST")


def join() -> None:
    """Connects the hosts if RLNLG_COORDINATOR is set. JAX's own detection probes the network."""
    coordinator, count, index = (os.environ.get(name, "") for name in _SETTINGS)
    if not coordinator or _joined():
        return
    import jax

    # Its handler would take SIGTERM away from the training loop.
    jax.config.update("jax_enable_preemption_service", False)
    if coordinator == "auto":
        jax.distributed.initialize()
    elif count.isdecimal() and index.isdecimal() and int(index) < int(count):
        jax.distributed.initialize(
            coordinator,
            int(count),
            int(index),
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator,
        )
    else:
        raise UserError(
            "RLNLG_COORDINATOR needs RLNLG_HOSTS, their number, and RLNLG_HOST, from 0 to one less."
        )


def several() -> bool:
    return _joined() and sys.modules["jax"].process_count() > 1


def is_first() -> bool:
    return not several() or sys.modules["jax"].process_index() == 0


def each_value(value: float) -> list[float]:
    """Every host's value, in their order, once all have come this far."""
    if not several():
        return [value]
    import numpy as np
    from jax.experimental.multihost_utils import process_allgather

    # As two 32-bit words, because JAX would round a double.
    return process_allgather(np.array([value], float).view(np.uint32)).view(float).ravel().tolist()


def first_only[**Arguments](change: Callable[Arguments, Any]) -> Callable[Arguments, None]:
    """Makes a change to the disk happen once. The other hosts wait for it, and fail if it does."""

    @functools.wraps(change)
    def once(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        each_value(0)  # Nobody may still be reading what is about to change.
        worked = False
        try:
            if is_first():
                change(*args, **kwargs)
            worked = True
        finally:
            outcomes = each_value(worked)
        if not all(outcomes):
            raise UserError("The first host could not write. Its log says why.")

    return once


def _joined() -> bool:
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()
