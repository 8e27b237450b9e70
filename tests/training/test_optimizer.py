import chex
import jax
import jax.numpy as jnp
import optax
import pytest

from rlnlg.training.optimizer import Optimizer

REFERENCES = {
    "adam": optax.adamw(0.1, b2=0.98, weight_decay=0.01),
    "adagrad": optax.chain(
        optax.add_decayed_weights(0.01), optax.adagrad(0.1, initial_accumulator_value=0.0)
    ),
    "sgd": optax.chain(optax.add_decayed_weights(0.01), optax.sgd(0.1)),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_agrees_with_optax(name):
    ours = Optimizer(name, learning_rate=0.1, clip=2.0, weight_decay=0.01, steps=3)
    reference = optax.chain(optax.clip_by_global_norm(2.0), REFERENCES[name])
    params = jnp.array([1.0, -2.0])
    learner, state = ours.init(params), reference.init(params)
    for gradient in jnp.array([[3.0, 4.0], [0.1, -0.2], [-1.0, 0.5]]):
        learner = jax.jit(Optimizer.update)(ours, learner, gradient)
        updates, state = jax.jit(reference.update)(gradient, state, params)
        params += updates
    chex.assert_trees_all_close(learner.params, params, atol=1e-6)


def test_the_rate_climbs_holds_and_falls():
    rates = Optimizer(learning_rate=1.0, warmup=0.2, decay=0.4, steps=10).rate(jnp.arange(10))
    assert rates.tolist() == pytest.approx([0.5, 1, 1, 1, 1, 1, 1, 0.75, 0.5, 0.25])
