import jax
import numpy as np
import pytest
from pytest import approx

from rlnlg.decoding.stepwise import Decoded
from rlnlg.methods.dialogue.rewards import information_flow, rarity, reward_terms
from rlnlg.methods.dialogue.turns import State
from rlnlg.text.batching import Sequences

# The speaker's earlier turn, the message and the reply.
EXCHANGES = [
    ([4, 5, 2], [6, 7, 2], [7, 4, 7, 2]),
    ([], [3, 2], [5, 2]),
    ([6, 5, 2], [4, 2], [6, 5, 2]),
    ([7, 2], [4, 2], [2]),
]


@pytest.fixture(scope="module")
def terms(model):
    @jax.jit
    def compiled(scorers, state, reply):
        return reward_terms(model, scorers, state, state.context(0, 10), reply)

    def terms(scorers, exchanges=EXCHANGES):
        earlier, message, reply = (Sequences.of(c) for c in zip(*exchanges, strict=True))
        tokens = reply.padded(width=5)
        state = State(earlier.padded(width=5), message.padded(width=5))
        return jax.device_get(
            compiled(scorers, state, Decoded(tokens, -1.0 * (tokens > 0), reply.lengths))
        )

    return terms


def test_each_row_matches_the_papers_formulas(model, scorers, dull_ids, terms):
    found, given = terms(scorers), np.asarray(scorers.forward["given"])
    for row, (earlier, message, reply) in enumerate(EXCHANGES):
        dull = [model.log_probs(scorers.forward, reply, ids).mean() for ids in dull_ids]
        assert found["ease"][row] == approx(-np.mean(dull), rel=1e-4)

        forward = model.log_probs(scorers.forward, earlier + message, reply)
        backward = model.log_probs(scorers.backward, reply, message)
        assert found["coherence"][row] == approx(forward.mean() + backward.mean(), rel=1e-4)

        if earlier:
            a, b = given[earlier].sum(axis=0), given[reply].sum(axis=0)
            cosine = a @ b / np.linalg.norm(a) / np.linalg.norm(b)
            assert found["flow"][row] == approx(-np.log(max(cosine, 1e-3)), abs=1e-4)


def test_a_first_turn_and_a_repeat_have_no_flow(scorers, terms):
    assert terms(scorers)["flow"][1:3] == approx([0, 0], abs=1e-6)


def test_uniform_scorers_give_the_log_of_the_vocabulary(model, scorers, terms):
    uniform = model.init(0, scale=0)
    found = terms(scorers._replace(forward=uniform, backward=uniform))
    assert found["ease"] == approx(np.log(8))
    assert found["coherence"] == approx(-2 * np.log(8))


def test_flow_is_finite_at_any_angle():
    replies = np.array([[1, 3**0.5], [-1, 0], [0, 0], [5, 0]])
    flow = information_flow(np.array([[2.0, 0]] * 4), replies, 1e-3)
    assert np.asarray(flow) == approx([0.6931, 6.9078, 6.9078, 0], abs=1e-4)


def test_rarity_counts_the_other_replies_that_share_a_pair_of_tokens(model):
    tokens = np.array([[4, 5, 2], [4, 6, 2], [4, 5, 2], [7, 5, 2]])
    found = np.asarray(rarity(model, Decoded(tokens, 0.0 * tokens, np.full(4, 3))))
    others = np.array([[2, 1], [2, 0], [2, 1], [0, 0]])
    words = -np.log1p(others * 128 / 4)
    assert found[:, :2] == approx(words)
    assert found[:, 2] == approx(words.mean())
