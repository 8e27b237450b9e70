"""T5 (Raffel et al., 2020), in its original form and the gated one of v1.1, Flan-T5 and mT5."""

from rlnlg.nn.t5.layers import Architecture
from rlnlg.nn.t5.model import T5, FrozenWeights, merge_adapters

__all__ = ["T5", "Architecture", "FrozenWeights", "merge_adapters"]
