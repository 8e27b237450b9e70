"""One entry point for each paper, which prints its table with ours beside it."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Before JAX loads, as the command line does.
