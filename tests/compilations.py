from collections import Counter
from contextlib import contextmanager

from jax import monitoring


@contextmanager
def compiled_at_most(**shapes):
    """Checks how often each named function is compiled within it, whatever the disk has cached."""
    counts = Counter()

    def count(event, seconds, fun_name="", **_):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            counts[fun_name.removeprefix("jit(").removesuffix(")")] += 1

    monitoring.register_event_duration_secs_listener(count)
    try:
        yield
    finally:
        monitoring.unregister_event_duration_listener(count)
    assert any(counts[name] for name in shapes), counts
    for name, most in shapes.items():
        assert counts[name] <= most, f"{name} was compiled {counts[name]} times"
