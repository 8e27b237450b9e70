"""T5 models in the files of the transformers library: finding, reading and writing them."""

from rlnlg.training.run import Run


def holds_t5(run: Run) -> bool:
    return "generator" in run.config and "t5" in run.output("tokenizer")
