from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from spacy_vecmap.numerics import search
from spacy_vecmap.numerics.index import WIDTHS, Index, on_grid
from spacy_vecmap.numerics.linear import unit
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


def vectors(count, decay, seed):
    return unit(
        np.random.default_rng(seed).normal(size=(count, 200)) * decay ** np.arange(200)
    ).astype("f")


@pytest.mark.parametrize("decay", [0.98, 0.99, 1.0])
def test_the_shortcut_keeps_the_exact_top_ten_whatever_the_spectrum(decay):
    table, queries = vectors(20_000, decay, 0), on_grid(vectors(300, decay, 1))
    index = Index.build(table, np.asarray, WIDTHS[0]).widened_for(
        on_grid(vectors(300, decay, 2)), 32
    )
    exact = np.argsort(-(queries @ table.T), axis=1)[:, :10]
    assert (exact[:, :, None] == index.search(queries, 32).rows[:, None]).any(axis=2).mean() >= 0.99
    assert (index.head.shape[1] <= 100) == (decay < 1)


def test_scores_on_the_grid_do_not_depend_on_the_batch():
    index, queries = (
        Index.build(vectors(5000, 0.98, 0), np.asarray, 80),
        on_grid(vectors(40, 0.98, 1)),
    )
    alone = [index.search(query[None], 10).scores[0] for query in queries]
    assert np.array_equal(index.search(queries, 10).scores, alone)


def test_working_thread_map_nests_and_restores_blas(two_threads):
    before = threadpool_info()
    assert thread_map(lambda a: thread_map(lambda b: a * b, [1, 2]), [3, 5]) == [
        [3, 6],
        [5, 10],
    ]
    assert threadpool_info() == before
