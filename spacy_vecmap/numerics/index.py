"""Unit vectors laid out so that the search can skip most of their dimensions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spacy_vecmap.numerics.search import Neighbours, Rows, top_k
from spacy_vecmap.numerics.threads import thread_map

GRID = 2.0**-11
"""Unit vectors rounded to this step have products that float32 holds exactly. The order of a sum
then cannot matter, so answers do not depend on the batch, the threads or the BLAS library."""
BLOCK = 4096  # rows at a time, so that temporary arrays stay small
WIDTHS = (80, 96, 104, 112, 128, 160, 192, 256)  # of the head, tried in turn
OVERSAMPLING = 5  # rows whose tails are added, for each row that is wanted
RECALL = 0.993  # of the exact top 10, on the probes; the promise to users is 0.99


def on_grid(vectors: np.ndarray, step: float = GRID) -> np.ndarray:
    return (np.rint(vectors / step) * step).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Index:
    """A row scores its product with the query plus its bias.

    The search scans the head, and only a shortlist has its tail added. With no tail it is exact.
    """

    head: np.ndarray  # (rows, 1 + head width), float32; the first column is the bias
    tail: np.ndarray  # (rows, tail width), int8
    tail_step: float

    @classmethod
    def build(
        cls, raw: Rows, project: Callable[[np.ndarray], np.ndarray], head_width: int | None = None
    ) -> "Index":
        sample = project(raw[:BLOCK])
        split = min(head_width or sample.shape[1], sample.shape[1])
        largest = np.abs(sample[:, split:]).max(initial=127 * GRID)
        step = float(2 ** np.ceil(np.log2(largest / 127)))
        head = np.zeros((len(raw), 1 + split), np.float32)
        tail = np.empty((len(raw), sample.shape[1] - split), np.int8)

        def fill(start: int) -> None:
            block = slice(start, start + BLOCK)
            vectors = project(raw[block]) if start else sample
            head[block, 1:] = on_grid(vectors[:, :split]) if head_width else vectors
            tail[block] = np.rint(vectors[:, split:] / step).clip(-127, 127)

        thread_map(fill, range(0, len(raw), BLOCK))
        return cls(head, tail, step)

    def __len__(self) -> int:
        return len(self.head)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        """Whole rows: the bias, then the vector."""
        tail = self.tail[rows] * np.float32(self.tail_step)
        return np.concatenate([self.head[rows], tail], axis=-1)

    def with_bias(self, bias: np.ndarray) -> "Index":
        head = self.head.copy()
        head[:, 0] = bias
        return replace(self, head=head)

    def vectors(self, rows: slice | np.ndarray) -> np.ndarray:
        return self[rows][..., 1:]

    def products(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(n, k): the product of each of n queries with its own k rows, without the bias."""
        extended, split = _extended(queries, 0), self.head.shape[1]
        head = _gathered_products(self.head, rows, extended[:, :split])
        return head + self._tail_products(extended[:, split:], rows)

    def _tail_products(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return _gathered_products(self.tail, rows, queries) * np.float32(self.tail_step)

    def search(self, queries: np.ndarray, k: int, shortlist: int | None = None) -> Neighbours:
        extended, split = _extended(queries), self.head.shape[1]
        if not self.tail.size:
            return top_k(extended, self.head, k)
        near = top_k(extended[:, :split], self.head, shortlist or OVERSAMPLING * k)
        return near.best(near.scores + self._tail_products(extended[:, split:], near.rows), k)

    def exact_search(self, queries: np.ndarray, k: int) -> Neighbours:
        return top_k(_extended(queries), self, k)

    def widened_for(self, probes: np.ndarray, k: int) -> "Index":
        """This index with the narrowest head at which a search for k keeps the exact top 10.

        A row of that ten is kept if few enough others score more in the head. The rows that could
        are looked for only among each probe's best by the narrowest head, and by the whole.
        """
        if not self.tail.size:
            return self
        extended, depth = _extended(probes), OVERSAMPLING * k
        exact = self.exact_search(probes, 2 * depth).rows
        narrow = top_k(extended[:, : self.head.shape[1]], self.head, 2 * depth).rows
        kept = np.zeros(len(WIDTHS))
        for probe, best, others in zip(extended, exact, narrow, strict=True):
            rows = np.r_[best, np.setdiff1d(others, best)]
            scores = self[rows] @ (probe[:, None] * (np.arange(len(probe))[:, None] <= WIDTHS))
            kept += ((scores[:, None] > scores[:10]).sum(axis=0) < depth).mean(axis=0)
        enough = np.flatnonzero(kept >= RECALL * len(probes))
        return self._widened(WIDTHS[enough[0]] if len(enough) else probes.shape[1])

    def _widened(self, width: int) -> "Index":
        moved = width + 1 - self.head.shape[1]
        if moved <= 0:
            return self
        head = np.hstack([self.head, self.tail[:, :moved] * np.float32(self.tail_step)])
        return replace(self, head=head, tail=self.tail[:, moved:].copy())


def _extended(queries: np.ndarray, bias_weight: float = 1) -> np.ndarray:
    return np.concatenate([np.full((len(queries), 1), bias_weight, np.float32), queries], axis=1)


def _gathered_products(table: np.ndarray, rows: np.ndarray, queries: np.ndarray) -> np.ndarray:
    products = np.empty(rows.shape, np.float32)
    step = max(1, 1024 // rows.shape[1])  # so that the gathered rows stay in cache
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        gathered = table.take(rows[block], axis=0).astype(np.float32, copy=False)
        products[block] = (gathered @ queries[block, :, None])[..., 0]
    return products
