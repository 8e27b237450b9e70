import jax
import numpy as np
from pytest import approx

from rlnlg.decoding.restricted import Restricted
from rlnlg.decoding.scoring import score
from rlnlg.decoding.stepwise import sample
from rlnlg.nn.seq2seq import Seq2Seq


def test_what_is_drawn_and_what_is_scored_share_out_the_banned_probability():
    model, key = Seq2Seq(vocabulary_size=6, embedding_size=4, hidden_size=4), jax.random.key(0)
    policy, source, every = Restricted(model, (0, 3)), np.array([[4, 2]]), np.arange(6)[:, None]

    @jax.jit
    def probe():
        params = model.init(key)
        scores = [score(m, params, source, every, mask=every >= 0)[:, 0] for m in (model, policy)]
        return *scores, sample(policy, params, source, key, max_length=1, samples=50)

    free, restricted, drawn = jax.device_get(probe())
    allowed = np.exp(free) * [0, 1, 1, 0, 1, 1]
    assert np.exp(restricted) == approx(allowed / allowed.sum(), abs=1e-6)
    assert set(drawn.tokens[:, 0]) == {1, 2, 4, 5}
    assert drawn.log_probs == approx(restricted[drawn.tokens], abs=1e-5)
