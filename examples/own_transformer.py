"""Tunes a Flax Transformer of your own on a reward of your own: write the source backwards."""

import flax.linen as nn
import jax
import jax.numpy as jnp

import rlnlg

WORDS, LENGTH, DRAWS, WIDTH = 8, 4, 8, 32


class Transformer(nn.Module):
    @nn.compact
    def __call__(self, source, written):
        tokens = jnp.concatenate([source, written], axis=1)
        x = nn.Embed(WORDS, WIDTH)(tokens) + nn.Embed(2 * LENGTH, WIDTH)(jnp.arange(2 * LENGTH))
        x += nn.MultiHeadAttention(4)(nn.LayerNorm()(x), mask=nn.make_causal_mask(tokens))
        x += nn.Dense(WIDTH)(nn.gelu(nn.Dense(2 * WIDTH)(nn.LayerNorm()(x))))
        return nn.Dense(WORDS)(x[:, LENGTH:])


class Model:
    """The four functions that rlnlg asks of a model. The carry is the tokens read so far."""

    pad_id, bos_id, eos_id = 0, 1, 2

    def encode(self, params, source):
        return source, (jnp.zeros_like(source), jnp.zeros(len(source), int))

    def step(self, params, source, carry, token):
        rows, (read, place) = jnp.arange(len(token)), carry
        read = read.at[rows, place].set(token)
        return Transformer().apply(params, source, read)[rows, place], (read, place + 1)

    def unroll(self, params, source, target, key=None):
        return Transformer().apply(params, source, rlnlg.shift_right(target, self.bos_id))

    def project(self, params, features):
        return features


model, optimizer = Model(), rlnlg.Optimizer(learning_rate=3e-3)


@jax.jit
def step(learner, key):
    source_key, draw_key = jax.random.split(key)
    source = jax.random.randint(source_key, (16, LENGTH), 3, WORDS)
    drawn = rlnlg.sample(model, learner.params, source, draw_key, max_length=LENGTH, samples=DRAWS)
    rewards = (drawn.tokens.reshape(-1, DRAWS, LENGTH) == source[:, None, ::-1]).mean(axis=-1)
    rollout = rlnlg.Rollout(source, drawn, rlnlg.baselines.group_advantages(rewards).ravel())
    return rlnlg.policy_step(model, optimizer, learner, rollout)[0], rewards.mean()


blank = jnp.zeros((1, LENGTH), int)
learner = optimizer.init(jax.jit(Transformer().init)(jax.random.key(0), blank, blank))
for number in range(301):
    learner, reward = step(learner, jax.random.key(number))
    if number % 100 == 0:
        print(f"step {number}: reward {reward:.2f}")
