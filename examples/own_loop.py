"""Uses rlnlg's beam search and BLEU in a training loop that owes nothing else to rlnlg."""

import jax
import jax.numpy as jnp
import optax

import rlnlg

PAD, START, END, WORDS, LENGTH = 0, 1, 2, 20, 8


def logits_of(params, source_word, previous_word):
    """A toy translator: each word depends on one source word and on the word before."""
    return params["source"][source_word] + params["previous"][previous_word]


def batch(key):
    """A cipher: each word stands for the next in the vocabulary."""
    source = jax.random.randint(key, (32, LENGTH), 3, WORDS - 1).at[:, -1].set(END)
    return source, jnp.where(source == END, END, source + 1)


@jax.jit
def train_step(params, state, key):
    source, target = batch(key)

    def loss(params):
        logits = logits_of(params, source, jnp.roll(target, 1, axis=1).at[:, 0].set(START))
        return optax.softmax_cross_entropy_with_integer_labels(logits, target).mean()

    updates, state = optimizer.update(jax.grad(loss)(params), state)
    return optax.apply_updates(params, updates), state


class Decoder:
    """Decoding needs only these two functions. The carry is the source that is left."""

    pad_id, bos_id, eos_id = PAD, START, END

    def encode(self, params, source):
        return None, source

    def step(self, params, memory, left, token):
        return logits_of(params, left[:, 0], token), jnp.roll(left, -1, axis=1)


@jax.jit
def validate(params):
    source, target = batch(jax.random.key(1000))
    beams = rlnlg.beam_search(Decoder(), params, source, width=4, max_length=12, length_penalty=1)
    return rlnlg.sentence_bleu(beams.tokens[:, 0], target, eos_id=END).mean()


params = {"source": jnp.zeros((WORDS, WORDS)), "previous": jnp.zeros((WORDS, WORDS))}
optimizer = optax.adam(0.1)
state = optimizer.init(params)
for step in range(41):
    if step % 10 == 0:
        print(f"step {step}: BLEU {validate(params):.2f}")
    params, state = train_step(params, state, jax.random.key(step))
