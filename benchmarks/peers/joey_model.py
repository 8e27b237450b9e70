"""Joey NMT's model, batch, loss and search, on lists of our token ids without end tokens."""

from types import SimpleNamespace

import torch
from joeynmt.batch import Batch
from joeynmt.model import build_model
from joeynmt.search import search
from joeynmt.vocabulary import Vocabulary
from torch.nn.utils.rnn import pad_sequence

# Joey orders the special tokens differently. Every other id is the same as ours.
_SPECIALS = ("unk", "pad", "bos", "eos")


def new_model(architecture, vocabulary_size, label_smoothing):
    specials = SimpleNamespace(lang_tags=[], sep_token=None, sep_id=None)
    for position, name in enumerate(_SPECIALS):
        setattr(specials, f"{name}_token", f"<{name}>")
        setattr(specials, f"{name}_id", position)
    vocabulary = Vocabulary([str(id) for id in range(len(_SPECIALS), vocabulary_size)], specials)
    model = build_model(architecture, vocabulary, vocabulary)
    model.loss_function = ("crossentropy", label_smoothing)
    return model


def update(model, optimizer, pairs):
    """One step on a batch. Gives its loss for a token."""
    batch = _batch(model, *zip(*pairs, strict=True))
    batch.sort_by_src_length()
    loss = model(return_type="loss", **vars(batch))[0] / batch.ntokens
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
    optimizer.step()
    return loss.detach()


def translate(model, sources, *, beam, max_length):
    batch = _batch(model, sources)
    original_order = batch.sort_by_src_length()
    outputs = search(model, batch, max_length, beam, 1.0)[0][original_order].tolist()
    ended = (row[: [*row, model.eos_index].index(model.eos_index)] for row in outputs)
    return [[id for id in row if id >= len(_SPECIALS)] for row in ended]


def _batch(model, sources, targets=None):
    def padded(rows, first=()):
        tensors = [torch.tensor([*first, *row, model.eos_index]) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=model.pad_index)

    return Batch(
        src=padded(sources),
        src_length=torch.tensor([len(row) + 1 for row in sources]),
        src_prompt_mask=None,
        trg=targets and padded(targets, [model.bos_index]),
        trg_prompt_mask=None,
        indices=torch.arange(len(sources)),
        device=next(model.parameters()).device,
        pad_index=model.pad_index,
        eos_index=model.eos_index,
    )
