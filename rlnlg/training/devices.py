"""Choosing devices, and preparing a process to use them well."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import jax
import numpy as np
import platformdirs
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.training import hosts

DEVICES = {"cpu": "cpu", "gpu": "cuda", "tpu": "tpu"}  # To JAX's names of platforms.

_ACROSS_HOSTS = ContextVar("across_hosts", default=False)

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def prepare(device: str | None = None) -> str:
    """Sets the process up for speed, before its first array, and names the devices.

    With no `device`, JAX takes the best that it finds. One that is asked for must be there.
    """
    _keep_freed_memory()
    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        cache = platformdirs.user_cache_path("rlnlg") / "compiled"
        jax.config.update("jax_compilation_cache_dir", str(cache))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if device:
        jax.config.update("jax_platforms", DEVICES[device])
    hosts.join()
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
    devices = jax.devices() if _ACROSS_HOSTS.get() else jax.local_devices()
    if len(devices) == 1:
        return tree
    mesh = Mesh(devices, ("rows",), axis_types=(AxisType.Auto,))

    def place(leaf: np.ndarray) -> jax.Array:
        even = np.ndim(leaf) > 0 and len(leaf) % mesh.size == 0
        sharding = NamedSharding(mesh, PartitionSpec(*["rows"] * even))
        if sharding.is_fully_addressable or isinstance(leaf, jax.Array):
            return jax.device_put(leaf, sharding)
        # Every host has the whole batch. `device_put` would send it round to check that.
        return jax.make_array_from_callback(np.shape(leaf), sharding, np.asarray(leaf).__getitem__)

    return jax.tree.map(place, tree)


def replicate(tree: Tree) -> Tree:
    """Frozen weights on every device, so that no step has to copy them there."""
    if hosts.several():  # They will meet both this host's batches and everyone's.
        return jax.device_put(tree)
    return jax.device_put(tree, shard_rows(jax.numpy.zeros(())).sharding)


def to_host(tree: Tree) -> Tree:
    """`jax.device_get`, which also fetches the rows that other hosts hold."""

    def gather(leaf: jax.Array) -> jax.Array:
        here = not isinstance(leaf, jax.Array) or leaf.is_fully_addressable
        return leaf if here or leaf.is_fully_replicated else process_allgather(leaf, tiled=True)

    return jax.device_get(jax.tree.map(gather, tree))


@contextmanager
def across_hosts() -> Iterator[None]:
    """Within it, `shard_rows` uses every host's devices. Elsewhere each host works by itself."""
    token = _ACROSS_HOSTS.set(True)
    try:
        yield
    finally:
        _ACROSS_HOSTS.reset(token)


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
