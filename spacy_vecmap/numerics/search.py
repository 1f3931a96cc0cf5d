"""The one top-k search: exact, blocked, and in memory that the table's size does not change."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spacy_vecmap.numerics.threads import thread_map

CSLS_NEIGHBOURS = 10  # as in the paper
QUERIES_PER_BLOCK = 1024  # enough for BLAS to run at full speed, on a part of them too
KEPT_PER_BLOCK = 1 << 18  # so that a score's query and position fit beside it in 64 bits
SCORES_PER_TILE = 1 << 19  # 2 MB, which stays in the processor's cache
MAX_ROWS_PER_TILE = 1 << 18  # bounds the copy that a table may make of a tile


class Rows(Protocol):
    """Vectors that can be read a run at a time."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Neighbours:
    rows: np.ndarray  # (queries, k), best first; the lower row wins a tie
    scores: np.ndarray  # (queries, k)

    @classmethod
    def joined(cls, parts: list["Neighbours"]) -> "Neighbours":
        return cls(np.vstack([p.rows for p in parts]), np.vstack([p.scores for p in parts]))

    def __getitem__(self, queries: np.ndarray) -> "Neighbours":
        return Neighbours(self.rows.take(queries, axis=0), self.scores.take(queries, axis=0))

    @property
    def hubness(self) -> np.ndarray:
        """Each query's mean score with its neighbours."""
        return self.scores.mean(axis=-1)

    def best(self, scores: np.ndarray, k: int) -> "Neighbours":
        """The k of these rows that other scores put first."""
        order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        return Neighbours(*(np.take_along_axis(a, order, axis=1) for a in (self.rows, scores)))


def top_k(queries: np.ndarray, table: Rows, k: int) -> Neighbours:
    """The k rows of the table with the largest product with each of the queries (n, width)."""
    return by_blocks(lambda block: Scan(block, table, k, len(table)).best(), queries, k)


def by_blocks(
    search: Callable[[np.ndarray], Neighbours], queries: np.ndarray, k: int
) -> Neighbours:
    size = max(min(QUERIES_PER_BLOCK, KEPT_PER_BLOCK // k), 1)
    blocks = np.array_split(queries, -(-len(queries) // size))
    return Neighbours.joined(thread_map(search, blocks))


class Scan:
    """The k best of the rows that have been read, starting with those before `stop`.

    Only scores above a floor that k rows are known to reach are kept, and it rises as we go. Few
    pass, so nearly all the work is one product and one comparison.
    """

    def __init__(self, queries: np.ndarray, table: Rows, k: int, stop: int) -> None:
        self.queries, self.table, self.k = np.ascontiguousarray(queries), table, min(k, stop)
        self._found: list[tuple[np.ndarray, ...]] = []  # queries, rows and scores
        self._count = 0
        self._buffer = np.empty(max(SCORES_PER_TILE, self.k * len(queries)), np.float32)
        self.read(0, stop, np.arange(len(queries)))

    def read(self, start: int, stop: int, asking: np.ndarray) -> None:
        """Score a later run of rows, for the queries at these places."""
        queries, n = self.queries.take(asking, axis=0).T, len(asking)
        step = max(min(SCORES_PER_TILE // n, MAX_ROWS_PER_TILE), self.k)
        for first in range(start, stop, step):
            tile = self.table[first : min(first + step, stop)]
            scores = np.matmul(tile, queries, out=self._buffer[: len(tile) * n].reshape(-1, n))
            if first == 0:
                self._floor = _first_floor(scores, self.k)
            passed = (scores > self._floor[asking]).ravel().nonzero()[0]
            rows = passed // n
            self._found.append((asking[passed - rows * n], rows + first, self._buffer[passed]))
            self._count += len(passed)
            if self._count > 3 * self.k * len(self.queries):
                self.best()

    def best(self) -> Neighbours:
        """By one sort of integers that pack query, score and position. The rest is forgotten."""
        queries, rows, scores = map(np.concatenate, zip(*self._found, strict=True))
        bits = (scores + np.float32(0)).view(np.int32)
        descending = (bits ^ (~bits >> 31 & 0x7FFFFFFF)).view(np.uint32)
        shift = len(scores).bit_length()
        packed = np.sort((queries << 32 | descending) << shift | np.arange(len(scores)))
        starts = np.searchsorted(packed, np.arange(len(self.queries)) << 32 + shift)
        kept = packed[starts[:, None] + np.arange(self.k)] & (1 << shift) - 1
        best = Neighbours(rows[kept], scores[kept])
        self._found = [(queries[kept].ravel(), best.rows.ravel(), best.scores.ravel())]
        self._count, self._floor = kept.size, best.scores[:, -1].copy()
        return best


def _first_floor(scores: np.ndarray, k: int) -> np.ndarray:
    """Just under the k-th largest of the maxima of groups of rows."""
    groups = min(len(scores), max(4 * k, 32))
    whole = scores[: len(scores) // groups * groups]
    maxima = np.ascontiguousarray(whole.reshape(-1, groups, scores.shape[1]).max(axis=0).T)
    return np.nextafter(np.partition(maxima, -k, axis=1)[:, -k], np.float32(-np.inf))


def csls(cosines: np.ndarray | float, hubness: np.ndarray) -> np.ndarray:
    """Cosines corrected for one side's hubness. Done for both, it is half of Conneau et al.'s CSLS.

    The query's own hubness changes no order, so a search can leave it out.
    """
    return cosines - hubness / 2


def top_k_by_csls(queries: np.ndarray, table: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each query's ten nearest rows, reordered by their hubness among the reference vectors."""
    near = top_k(queries, table, CSLS_NEIGHBOURS)
    distinct, inverse = np.unique(near.rows, return_inverse=True)
    hubness = top_k(table[distinct], reference, CSLS_NEIGHBOURS).hubness
    return near.best(csls(near.scores, hubness[inverse.reshape(near.rows.shape)]), 10).rows
