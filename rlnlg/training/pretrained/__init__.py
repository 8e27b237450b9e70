"""T5 models in the files of the transformers library: finding, reading and writing them."""

from rlnlg.training.run import Run


def holds_t5(run: Run) -> bool:
    if "pretrained" not in run.config:
        return False
    return bool(run.config.inputs.pretrained) or "t5" in run.output("tokenizer")
