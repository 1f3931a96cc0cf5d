"""The one top-k search: exact, blocked, and in memory that the table's size does not change."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spacy_vecmap.numerics.threads import thread_map

CSLS_NEIGHBOURS = 10  # as in the paper
QUERIES_PER_BLOCK = 512  # enough for BLAS to run at full speed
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
    k = min(k, len(table))
    blocks = np.array_split(queries, -(-len(queries) // QUERIES_PER_BLOCK))
    return Neighbours.joined(thread_map(lambda block: _top_k_of_block(block, table, k), blocks))


def _top_k_of_block(queries: np.ndarray, table: Rows, k: int) -> Neighbours:
    """Keep only the scores above a floor that k rows are known to reach, and raise it as we go.

    Few scores pass, so nearly all the work is one product and one comparison.
    """
    n = len(queries)
    step = max(min(SCORES_PER_TILE // n, MAX_ROWS_PER_TILE), k)
    buffer = np.empty((min(step, len(table)), n), np.float32)
    cells: list[np.ndarray] = []  # row · n + query
    values: list[np.ndarray] = []
    for start in range(0, len(table), step):
        tile = table[start : start + step]
        scores = np.matmul(tile, queries.T, out=buffer[: len(tile)])
        if start == 0:
            floor = _first_floor(scores, k)
        passed = np.flatnonzero(scores > floor)
        cells.append(passed + start * n)
        values.append(scores.ravel()[passed])
        if sum(map(len, cells)) > 3 * k * n or start + step >= len(table):
            kept, kept_values = _keep_best(np.concatenate(cells), np.concatenate(values), n, k)
            cells, values, floor = [kept.ravel()], [kept_values.ravel()], kept_values[:, -1].copy()
    return Neighbours(kept // n, kept_values)


def _first_floor(scores: np.ndarray, k: int) -> np.ndarray:
    """Just under the k-th largest of the maxima of groups of rows."""
    groups = min(len(scores), max(4 * k, 32))
    whole = scores[: len(scores) // groups * groups]
    maxima = np.ascontiguousarray(whole.reshape(-1, groups, scores.shape[1]).max(axis=0).T)
    return np.nextafter(np.partition(maxima, -k, axis=1)[:, -k], np.float32(-np.inf))


def _keep_best(
    cells: np.ndarray, values: np.ndarray, n: int, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's k best cells, by one sort of integers that pack query, score and position."""
    bits = (values + np.float32(0)).view(np.int32).astype(np.int64)
    descending = np.where(bits < 0, bits + (1 << 32), (1 << 31) - 1 - bits)
    query, shift = cells % n, len(cells).bit_length()
    packed = np.sort((query << 32 | descending) << shift | np.arange(len(cells)))
    counts = np.bincount(query, minlength=n)
    best = packed[(np.cumsum(counts) - counts)[:, None] + np.arange(k)] & (1 << shift) - 1
    return cells[best], values[best]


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
