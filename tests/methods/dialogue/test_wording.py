import jax
import numpy as np
from pytest import approx

from rlnlg.methods.dialogue import updates
from rlnlg.methods.dialogue.turns import State
from rlnlg.methods.dialogue.wording import topicality, wording_guide
from rlnlg.training.optimizer import Optimizer

EARLIER, MESSAGE, REPLY = [4, 2], [6, 7, 2], [7, 5, 2]


def choices(model, forward, source, prefix):
    tokens = range(model.size)
    return np.array([model.log_probs(forward, source, [*prefix, token])[-1] for token in tokens])


def test_the_guide_is_the_forward_model_times_the_exponential_of_the_rewards(model, scorers):
    state = State(np.array([[*EARLIER, 0]]), np.array([MESSAGE]))
    weights = {"specificity": 2.0, "relevance": 0.3, "novelty": 5.0, "fluency": 0.5, "guide": 1.0}
    scorers, reply = scorers._replace(topicality=np.arange(8.0)), np.array([REPLY])
    guide = wording_guide(model, scorers, weights, state, state.context(0, 6), reply)
    logits, earned = jax.device_get(guide.logits(guide.data, reply))
    for place, said in enumerate([[4], [4, 7], [4, 7, 5]]):
        in_context, alone = (
            choices(model, scorers.forward, source, REPLY[:place])
            for source in (EARLIER + MESSAGE, [2])
        )
        repeats = np.isin(range(model.size), [model.pad_id, *said])
        terms = {
            "specificity": np.minimum(in_context - alone, 3) * ~repeats,
            "relevance": np.array([0, 0, 0, 0, 0, 0, 6, 7 * (7 not in said)]),
            "novelty": -1.0 * repeats,
            "fluency": in_context,
        }
        rewards = sum(weights[name] * term for name, term in terms.items())
        assert logits[0, place] == approx(in_context + rewards, abs=1e-4)
        for name, term in terms.items():
            assert earned[f"reward/{name}"][0, place] == approx(term[REPLY[place]], abs=1e-4)


def test_the_policy_reaches_the_distribution_that_the_weights_define(model, scorers):
    """With fluency alone at a weight of one, that is the forward model's probabilities, squared."""
    weights, optimizer = {"fluency": 1.0, "guide": 1.0}, Optimizer(learning_rate=0.05)
    game = updates.Game(model, 2, 8, (), scorers, weights, optimizer, temperature=0.5)
    message, learner = np.array([[6]]), optimizer.init(scorers.forward)
    for _ in range(300):
        inputs = State(0 * message, message), 0 * message, jax.random.key(0)
        learner, _ = updates.mutual_information_step(game, learner, *inputs)
    wanted = jax.nn.softmax(2 * choices(model, scorers.forward, [6], []))
    assert np.exp(choices(model, learner.params, [6], [])) == approx(np.asarray(wanted), abs=5e-3)


def test_only_tokens_rarer_than_function_words_are_topical():
    tokens = np.repeat([0, 1, 2], [99_000 - 1, 960 - 1, 39 - 1])  # One is added to each count.
    assert np.asarray(topicality(tokens, 4)) == approx([0, 0, np.log(400 / 39), 4], abs=1e-4)
