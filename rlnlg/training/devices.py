"""Choosing devices, and preparing a process to use them well."""

import ctypes
import os
import platform

import jax
import numpy as np
import platformdirs
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree

DEVICES = {"cpu": "cpu", "gpu": "cuda", "tpu": "tpu"}  # To JAX's names of platforms.

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def prepare(device: str | None = None) -> str:
    """Sets the process up for speed, before its first array, and names the devices.

    With no `device`, JAX takes the best that it finds. One that is asked for must be there.
    """
    _keep_freed_memory()
    # jaxlib 0.10 logs a page of false alarms about CPU features for each cached program it loads.
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        cache = platformdirs.user_cache_path("rlnlg") / "compiled"
        jax.config.update("jax_compilation_cache_dir", str(cache))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if device:
        jax.config.update("jax_platforms", DEVICES[device])
    try:
        devices = jax.devices(device)
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"JAX finds no {device}. It needs the hardware and a JAX build for it, such as "
            "`pip install 'jax[cuda13]'` or `pip install 'jax[tpu]'`."
        ) from error
    return f"{len(devices)} x {devices[0].device_kind}"


def shard_rows(tree: Tree) -> Tree:
    """Spreads a batch's rows over the devices. `jit` then makes the step data-parallel."""
    if jax.device_count() == 1:
        return tree
    mesh = jax.make_mesh((jax.device_count(),), ("rows",), axis_types=(AxisType.Auto,))

    def place(leaf: np.ndarray) -> jax.Array:
        even = np.ndim(leaf) > 0 and len(leaf) % mesh.size == 0
        return jax.device_put(leaf, NamedSharding(mesh, PartitionSpec(*["rows"] * even)))

    return jax.tree.map(place, tree)


def _keep_freed_memory() -> None:
    """XLA's CPU backend allocates a step's buffers anew on every call.

    By default glibc hands large blocks straight back to the kernel, and faulting them in again can
    take a third of a training step.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
