"""Tuning an index to read as little as it can, and still find what an exact search would."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from spacy_vecmap.numerics.clusters import Clusters
from spacy_vecmap.numerics.index import (
    BLOCK,
    OVERSAMPLING,
    PROMISED,
    Index,
    Lists,
    on_grid,
    with_bias_weight,
)
from spacy_vecmap.numerics.search import top_k
from spacy_vecmap.numerics.threads import thread_map

WIDTHS = (80, 96, 104, 112, 120, 128, 144, 160, 192, 256)  # of the head, tried in turn
ALWAYS_READ = 1 / 10  # of the rows: the most frequent, which hold a third of the answers
RECALL = 0.9975  # on the probes, of the head and of the lists each; users are promised 0.99 of both
ROUGH_RECALL = 0.9  # the probes are rare words, and training's frequent ones lose far less


def with_shortcut(index: Index, clusters: Clusters, probes: np.ndarray, k: int) -> Index:
    """An index for searches of k, from one with no lists whose first rows have these clusters."""
    exact = index.exact_search(probes, OVERSAMPLING * k).rows
    queries = with_bias_weight(probes)
    moved = max(_narrowest(index, queries, exact) - index.head.shape[1], 0)
    lists = _lists(index, clusters)
    head = np.empty((len(index), index.head.shape[1] + moved), np.float32)

    def fill(start: int) -> None:
        rows = lists.order[start : start + BLOCK]
        parts = index.head[rows], index.tail[rows, :moved] * np.float32(index.tail_step)
        np.concatenate(parts, axis=1, out=head[start : start + BLOCK])

    thread_map(fill, range(0, len(index), BLOCK))
    lists = _with_slack(lists, head, queries[:, : head.shape[1]], exact[:, :PROMISED])
    return Index(head, np.ascontiguousarray(index.tail[:, moved:]), index.tail_step, lists)


def _narrowest(index: Index, queries: np.ndarray, exact: np.ndarray) -> int:
    """The fewest columns in which few enough rows outscore one of the exact best.

    The rows that could are looked for among each probe's best by the whole, and by today's head.
    """
    depth, columns = exact.shape[1], np.arange(queries.shape[1])[:, None] <= WIDTHS
    narrow = top_k(queries[:, : index.head.shape[1]], index.head, 2 * depth).rows
    kept = np.zeros(len(WIDTHS))
    for query, best, others in zip(queries, exact, narrow, strict=True):
        scores = (query[:, None] * columns).T @ index[np.union1d(best, others)].T
        wanted = (query[:, None] * columns).T @ index[best[:PROMISED]].T
        kept += (wanted >= np.sort(scores, axis=1)[:, -depth, None]).mean(axis=1)
    enough = np.flatnonzero(kept >= RECALL * len(queries))
    return min([len(columns), *(1 + WIDTHS[i] for i in enough)])


def _lists(index: Index, clusters: Clusters) -> Lists:
    """Like clusters are stored side by side, so that one query reads long runs."""
    end = len(clusters.labels)
    first, sequence = int(ALWAYS_READ * end), leaves_list(linkage(clusters.centres, "ward"))
    later = Clusters(np.argsort(sequence)[clusters.labels[first:]], clusters.centres[sequence])
    order = np.r_[:first, first + np.argsort(later.labels, kind="stable"), end : len(index)]
    centres = np.column_stack([later.means(index.head[first:end, 0]), later.centres])
    starts = first + np.r_[0, np.cumsum(later.sizes)]
    return Lists(order.astype(np.int32), starts, on_grid(centres), np.inf, np.inf)


def _with_slack(lists: Lists, head: np.ndarray, queries: np.ndarray, wanted: np.ndarray) -> Lists:
    levels = top_k(queries, head[: lists.starts[0]], PROMISED).scores[:, -1]
    shortfalls = np.pad(lists.shortfalls(queries, levels), ((1, 1), (0, 0)), constant_values=-2)
    own = np.searchsorted(lists.starts, lists.places[wanted], "right")
    needed = np.take_along_axis(shortfalls.T, own, axis=1)
    slack, rough_slack = np.quantile(needed, [RECALL, ROUGH_RECALL], method="higher").tolist()
    return replace(lists, slack=slack, rough_slack=rough_slack)
