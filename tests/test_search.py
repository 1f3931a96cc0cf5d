from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from spacy_vecmap.numerics import search
from spacy_vecmap.numerics.clusters import Clusters
from spacy_vecmap.numerics.index import Index, on_grid
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.numerics.shortcut import WIDTHS, with_shortcut
from spacy_vecmap.numerics.threads import thread_map


@given(
    st.integers(1, 40),
    st.integers(1, 400),
    st.integers(1, 50),
    st.integers(1, 2000),
    st.integers(0, 99),
    st.booleans(),
)
def test_blocked_search_equals_naive_search(queries, rows, k, tile, seed, ascending):
    rng = np.random.default_rng(seed)
    q, table = (rng.integers(-3, 4, (n, 4)).astype("f") for n in (queries, rows))  # many ties
    if ascending:  # the worst order: each row beats all before it
        table = table[np.argsort(table @ q[0])]
    with patch.multiple(search, SCORES_PER_TILE=tile, QUERIES_PER_BLOCK=16):
        found = search.top_k(q, table, k)
    naive = np.argsort(-(q @ table.T), axis=1, kind="stable")[:, :k]
    assert np.array_equal(found.rows, naive)
    assert np.array_equal(found.scores, np.take_along_axis(q @ table.T, naive, axis=1))


def test_many_queries_can_each_ask_for_many_rows():
    q, table = (on_grid(vectors(n, 0.9, n)[:, :8]) for n in (1024, 9000))
    best = -np.sort(-(q @ table.T), axis=1)[:, :2000]
    assert np.array_equal(search.top_k(q, table, 2000).scores, best)


def vectors(count, decay, seed):
    return unit(
        np.random.default_rng(seed).normal(size=(count, 200)) * decay ** np.arange(200)
    ).astype("f")


def clustered(count, decay, seed):
    """Around sixty topics, as words are."""
    topics = vectors(60, decay, 9)[np.random.default_rng(seed).integers(60, size=count)]
    return on_grid(unit(topics + vectors(count, decay, seed)))


def shortened(table, probes, listed=None):
    index = Index.build(table, np.asarray, WIDTHS[0])
    return with_shortcut(index, Clusters.of(index.head[:listed, 1:]), probes, 32)


def recall(index, table, queries):
    exact = np.argsort(-(queries @ table.T), axis=1)[:, :10]
    return (exact[:, :, None] == index.search(queries, 32).rows[:, None]).any(axis=2).mean()


@pytest.mark.parametrize("decay", [0.98, 0.99, 1.0])
def test_the_shortcut_keeps_the_exact_top_ten_whatever_the_spectrum(decay):
    table, queries = vectors(20_000, decay, 0), on_grid(vectors(300, decay, 1))
    index = shortened(table, on_grid(vectors(300, decay, 2)))
    assert recall(index, table, queries) >= 0.99
    assert (index.head.shape[1] <= 105) == (decay < 1)


@given(st.integers(1, 130), st.sampled_from([3, 50, 4000]), st.integers(1, 60))
@settings(max_examples=25)
def test_the_shortcut_takes_any_width_and_repeated_rows(width, distinct, probes):
    table = on_grid(unit(vectors(distinct, 1, 0)[:, :width]))[np.arange(4000) % distinct]
    queries = on_grid(unit(vectors(probes, 1, 1)[:, :width]))
    index = shortened(table, queries)
    found, exact = index.search(queries, 32), index.exact_search(queries, 10)
    assert np.mean(found.scores[:, :10] >= exact.scores - 1e-6) > 0.9


@pytest.fixture(scope="module")
def listed():
    table = clustered(20_000, 0.98, 0)
    return shortened(table, clustered(300, 0.98, 2), 19_000), table, clustered(200, 0.98, 1)


def test_far_clusters_are_not_read_and_the_top_ten_are_kept(listed):
    index, table, queries = listed
    assert recall(index, table, queries) >= 0.99
    assert 0.9 < recall(index.rough(), table, queries) < recall(index, table, queries)
    with patch.object(search.Scan, "read", autospec=True, side_effect=search.Scan.read) as read:
        index.search(queries, 32)
    scores = sum((c.args[2] - c.args[1]) * len(c.args[3]) for c in read.call_args_list)
    assert scores < 0.5 * len(table) * len(queries)


def test_lists_change_no_row(listed):
    index, table, queries = listed
    plain = Index.build(table, np.asarray, WIDTHS[0])
    assert np.array_equal(index[:], plain[:])
    for count in (100, 5000, 19_000):
        first = index.first(count)
        assert np.array_equal(first[np.arange(count)], plain[:count])
        assert first.search(queries, 10).rows.max() < count
    assert index.search(table[-1:], 1).rows.item() == len(table) - 1
    deep = index.search(queries[:2], 3000).rows  # more than the rows that are always read
    assert np.array_equal(deep[:, :5], plain.exact_search(queries[:2], 5).rows)


def test_answers_on_the_grid_do_not_depend_on_the_batch(listed):
    index, _, queries = listed
    together, alone = index.search(queries, 10), [index.search(q[None], 10) for q in queries]
    assert np.array_equal(together.scores, [found.scores[0] for found in alone])
    assert np.array_equal(together.rows, [found.rows[0] for found in alone])


def test_rough_neighbours_are_mostly_the_nearest():
    x, z = clustered(20_000, 0.98, 0), clustered(12_000, 0.98, 1)
    found = Clusters.of(x).search_nearby(z, lambda i, j: search.top_k(x[i], z[j], 1))
    assert np.mean(found.rows[::20, 0] == (x[::20] @ z.T).argmax(axis=1)) > 0.9


def test_working_thread_map_nests_and_restores_blas(two_threads):
    before = threadpool_info()
    assert thread_map(lambda a: thread_map(lambda b: a * b, [1, 2]), [3, 5]) == [
        [3, 6],
        [5, 10],
    ]
    assert threadpool_info() == before
