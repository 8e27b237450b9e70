"""What a run folder keeps of a pretrained model, so that it opens without the original."""

import hashlib
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

import jax

from rlnlg.errors import UserError
from rlnlg.nn.protocol import Tree
from rlnlg.nn.t5 import T5, FrozenWeights
from rlnlg.text.tokenizer import Tokenizer, some_characters
from rlnlg.training.devices import replicate
from rlnlg.training.pretrained.loading import load
from rlnlg.training.settings import require_choice

MOST_UNSPELLABLE = 0.02  # Of the training text's characters.

# By digest. Every stage and run that has the same frozen weights gets the same copy.
_FROZEN: WeakValueDictionary[str, FrozenWeights] = WeakValueDictionary()


def describe(name: str, *, adapter_rank: int, dtype: str, dropout: float) -> dict[str, Any]:
    """The tokenizer stage's output. Weights that will never change are saved here, once."""
    require_choice("pretrained.dtype", dtype, ("float32", "bfloat16"))
    tokenizer, model, params = load(name)
    if not 0 <= adapter_rank <= model.width:
        raise UserError(f"pretrained.adapter_rank must be from 0 to {model.width} for {name}.")
    fields = vars(model) | {"adapter_rank": adapter_rank, "dtype": dtype, "dropout": dropout}
    if adapter_rank:
        fields["frozen"] = {"weights": params, "digest": _digest(params)}
    return {"tokenizer": tokenizer.serialized, "t5": fields}


def rebuild(fields: dict[str, Any]) -> T5:
    if (saved := fields["frozen"]) is None:
        return T5(**fields)
    frozen = _FROZEN.get(saved["digest"]) or FrozenWeights(replicate(saved["weights"]))
    _FROZEN[saved["digest"]] = frozen
    fields = fields | {"frozen": frozen}
    return T5(**fields)


def require_spellable(tokenizer: Tokenizer, texts: Iterable[str]) -> None:
    """A few unknown characters only get a warning. With many, training would learn nothing."""
    texts = list(texts)
    lacking = tokenizer.unspellable(texts)
    share = lacking.total() / max(1, sum(map(len, texts)))
    if share > MOST_UNSPELLABLE:
        characters = some_characters([character for character, _ in lacking.most_common()])
        raise UserError(
            f"The model's tokenizer cannot spell {share:.0%} of the training text: {characters}. "
            "Start from a model that knows this script, such as mT5, or from nothing."
        )


def _digest(weights: Tree) -> str:
    digest = hashlib.sha256()
    for weight in jax.tree.leaves(weights):
        digest.update(weight.tobytes())
    return digest.hexdigest()
