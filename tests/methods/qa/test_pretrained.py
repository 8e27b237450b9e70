import jax
import numpy as np
import pytest

from rlnlg import methods
from rlnlg.methods.qa.crops import Corpus, Spans
from rlnlg.methods.qa.lexicon import Lexicon
from rlnlg.methods.qa.pretrained import PretrainedGenerator, lay_out
from rlnlg.text.offsets import cut_into_words
from rlnlg.training.pretrained.loading import load
from rlnlg.training.run import Run
from tests import tiny_t5


@pytest.fixture
def folder(tmp_path):
    tiny_t5.write_model(tmp_path / "t5")
    return tmp_path / "t5"


def test_long_words_lose_their_ends_before_any_word_is_lost():
    pieces = np.array([[[1, 2, 3], [0, 0, 0], [4, 0, 0], [5, 6, 7]]])
    assert lay_out(pieces, 8).tokens.tolist() == [[1, 2, 3, 4, 5, 6, 7, 0]]
    tokens, first, last = lay_out(pieces, 6)
    assert tokens.tolist() == [[1, 2, 4, 5, 6, 0]]
    assert (first[0, 2:].tolist(), last[0, 2:].tolist()) == ([2, 3], [2, 4])


def test_the_generator_reads_and_learns_what_the_tokenizer_would_give(folder):
    tokenizer, t5, _ = load(folder)
    texts = cut_into_words(["In 1901, the co-op shut.", "Who's the co-op?", "Who?"])
    corpus = Corpus(texts, Lexicon.count([texts], min_count=1, size=9), tokenizer)
    generator = PretrainedGenerator(**vars(t5), prompt=((), (3,)), unk_id=2)
    crop = corpus.crop(Spans.of([(0, 4, 6)] * 2), 32)
    source = jax.jit(generator.source)(None, None, crop)
    assert tokenizer.decode(source)[0] == "co-op In 1901, the co-op shut."

    target = jax.jit(generator.target)(None, source, corpus.window(np.array([1, 2]), 24))
    np.testing.assert_array_equal(target, tokenizer.encode(texts.strings[1:]).padded(width=24))
    written = generator.words(None, source, target)
    assert jax.jit(generator.contains_answer)(crop, written).tolist() == [True, False]


def test_gdan_trains_both_from_one_t5_and_exports_the_generator(rlnlg, folder, tmp_path):
    run = tmp_path / "run"
    rlnlg(
        *("train", "qa", "--preset=smoke", "--workdir", run, "--pretrained", folder),
        *("--config.systems=gdan", "--config.pretrained.adapter_rank=2"),
    )
    weights = Run(run).output("gdan")
    adapter = weights["reader"]["params"]["t5"]["encoder"]["feed_forward_0"]["out"]
    assert adapter["up"].any() and "kernel" not in adapter
    tuned, first = (
        x["decoder"]["feed_forward_0"]["out"]["up"]
        for x in (weights["generator"], Run(run).output("generator"))
    )
    assert first.any() and (tuned != first).any()
    for_people = methods.load(run).generator.params["decoder"]["feed_forward_0"]["out"]["up"]
    np.testing.assert_array_equal(for_people, first)

    text = "Quinros Belmar was born in Tamulven in 1791."
    assert methods.load(run).library(text).best("When was Quinros born?")[0].answer in text
    rlnlg("export", run, tmp_path / "out")
    assert load(tmp_path / "out").model.gated
