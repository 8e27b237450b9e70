"""Reinforcement learning for text generation.

The public names are those of `rlnlg.api`. They load on first use, so that importing this package,
as the command line does, costs nothing.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlnlg.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # `from rlnlg import methods` asks here before it looks for a module.
        public = name == "__all__" or (name.isidentifier() and not name.startswith("_"))
        if public and not importlib.util.find_spec(f"{__name__}.{name}"):
            api = importlib.import_module(f"{__name__}.api")
            if hasattr(api, name):
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
