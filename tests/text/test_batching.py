import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rlnlg.text.batching import NO_ROW, Batches, Sequences, bucket_edges, by_length

LENGTHS = np.random.default_rng(0).integers(1, 40, size=300)
SEQUENCES = Sequences.of([row + 1] * length for row, length in enumerate(LENGTHS))


def test_an_epoch_has_every_example_once_in_the_declared_shapes():
    batches = Batches([SEQUENCES], batch_size=8, buckets=3, seed=0)
    epoch = [batches(step) for step in range(batches.steps_per_epoch)]
    rows = np.concatenate([batch.rows for batch in epoch])
    assert sorted(rows[rows != NO_ROW]) == list(range(300))
    assert {(batch.columns[0].shape[1],) for batch in epoch} == set(batches.shapes)
    assert len(batches.shapes) == 3
    for rows, (tokens,) in epoch:
        assert np.array_equal(tokens[:, 0], rows + 1)
        assert np.array_equal((tokens > 0).sum(axis=1), np.where(rows == NO_ROW, 0, LENGTHS[rows]))


def test_a_batch_depends_only_on_the_seed_and_the_step():
    used, fresh, other = (Batches([SEQUENCES], batch_size=8, seed=seed) for seed in (0, 0, 1))
    first_epoch = used(3).rows
    used(500)
    later = 3 + used.steps_per_epoch
    assert np.array_equal(used(later).rows, fresh(later).rows)
    assert not np.array_equal(used(later).rows, first_epoch)
    assert not np.array_equal(other(3).rows, first_epoch)


def test_by_length_covers_every_example_in_few_shapes():
    batches = list(by_length([SEQUENCES], batch_size=64))
    assert {batch.columns[0].shape for batch in batches} == {(64, 16), (64, 32), (64, 64)}
    assert {*np.concatenate([batch.rows for batch in batches])} == {NO_ROW, *range(300)}


def test_one_very_long_text_widens_no_other():
    batches = list(by_length([Sequences.of([[5] * 300] + [[4] * 10] * 99)], batch_size=64))
    assert [batch.columns[0].shape for batch in batches] == [(64, 16), (64, 16), (8, 16), (1, 512)]
    rows = np.concatenate([batch.rows for batch in batches])
    assert rows[rows != NO_ROW].tolist() == [*range(1, 100), 0]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=30), st.integers(1, 4))
def test_bucket_edges_leave_the_least_padding(lengths, count):
    def tokens(edges):
        return sum(min(edge for edge in edges if edge >= length) for length in lengths)

    others = itertools.combinations_with_replacement(set(lengths), count - 1)
    edges = bucket_edges(np.array(lengths), count)
    assert len(edges) <= count
    assert tokens(edges) == min(tokens([*edges, max(lengths)]) for edges in others)
