import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlnlg.nn.packing import Packing, multiply, packing_pays

pytestmark = pytest.mark.skipif(not packing_pays(), reason="only one CPU device packs")


def test_a_packed_product_has_the_values_and_gradients_of_a_plain_one():
    random = np.random.default_rng(0)
    tokens, matrix = random.normal(size=(12, 40, 5)), random.normal(size=(5, 3))
    mask = np.arange(40) < random.integers(0, 41, (12, 1))
    assert 128 < mask.sum() < 384  # More than one chunk, and fewer than all.

    def packed(tokens, matrix):
        packing = Packing.of(mask)
        return jnp.sin(packing.unpack(multiply(packing.pack(tokens), matrix, packing.real))).sum()

    def plain(tokens, matrix):
        return jnp.sin(tokens @ matrix * mask[..., None]).sum()

    ours, theirs = (jax.jit(jax.value_and_grad(f, (0, 1)))(tokens, matrix) for f in (packed, plain))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), ours, theirs)
