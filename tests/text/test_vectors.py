import numpy as np
import pytest

from rlnlg.errors import UserError
from rlnlg.text.vectors import learn_vectors, read_vectors


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_glove_and_word2vec_text_are_read(tmp_path, header):
    (tmp_path / "v.txt").write_text(f"{header}the 1 -2.5 \n\n1999 3 4\n. . . 5 6e-1\n")
    vectors = {word: x.tolist() for word, x in read_vectors(tmp_path / "v.txt").items()}
    assert vectors == {"the": [1, -2.5], "1999": [3, 4], ". . .": [5, pytest.approx(0.6)]}


@pytest.mark.parametrize("line", ["b 1", "b 1 2 3", "b 1 nan", "b 1,5 2,5"])
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "v.txt").write_text(f"a 1 2\n{line}\n")
    with pytest.raises(UserError, match="line 2: expected a word and 2"):
        read_vectors(tmp_path / "v.txt")


def test_words_that_keep_the_same_company_get_like_vectors():
    random = np.random.default_rng(0)
    kinds = random.integers(3, size=600)  # each kind has three nouns and its own two neighbours
    nouns = 6 + 3 * kinds + random.integers(3, size=600)
    words = np.stack([2 * kinds, nouns, 2 * kinds + 1], axis=1).ravel()
    vectors = learn_vectors(words, np.arange(len(words)) // 3, vocabulary=16, size=16)
    alike = (vectors[6:15] @ vectors[6:15].T > 1.5).astype(int)
    np.testing.assert_array_equal(alike, np.kron(np.eye(3), np.ones((3, 3))))
    assert not vectors[15].any()  # never seen
