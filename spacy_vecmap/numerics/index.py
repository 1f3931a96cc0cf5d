"""Unit vectors laid out so that the search can skip most of their rows and dimensions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from spacy_vecmap.numerics.search import Neighbours, Rows, Scan, by_blocks, top_k
from spacy_vecmap.numerics.threads import thread_map

GRID = 2.0**-11
"""Unit vectors rounded to this step have products that float32 holds exactly. The order of a sum
then cannot matter, so answers do not depend on the batch, the threads or the BLAS library."""
BLOCK = 2048  # rows at a time, so that temporary arrays stay small
OVERSAMPLING, ROUGH_OVERSAMPLING = 5, 3  # rows whose tails are added, for each that is wanted
PROMISED = 10  # the best rows, nearly all of which a search keeps


def on_grid(vectors: np.ndarray, step: float = GRID) -> np.ndarray:
    return (np.rint(vectors / step) * step).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Lists:
    """An inverted file (Sivic and Zisserman 2003): the rows in clusters, each stored as one run.

    The rows before the first list and after the last are always read. A list is read if its
    centre's score, plus the slack, reaches that of the query's tenth best among the first rows.
    """

    order: np.ndarray  # the row at each place
    starts: np.ndarray  # (lists + 1,) places
    centres: np.ndarray  # (lists, 1 + width): the mean bias, and a unit vector
    slack: float
    rough_slack: float
    """For training, which can lose a few neighbours."""

    @cached_property
    def places(self) -> np.ndarray:
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        return places

    def shortfalls(self, queries: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(lists, n): the slack at which each query reads each list."""
        return levels - self.centres @ queries[:, : self.centres.shape[1]].T

    def search(self, head: np.ndarray, k: int, queries: np.ndarray) -> Neighbours:
        scan = Scan(queries, head, k, self.starts[0])
        levels = scan.best().scores[:, min(max(PROMISED, k // 16), k) - 1]
        for run in self._runs(self.shortfalls(queries, levels) <= self.slack):
            scan.read(*run)
        scan.read(self.starts[-1], len(head), np.arange(len(queries)))
        best = scan.best()
        return Neighbours(self.order[best.rows], best.scores)

    def _runs(self, reads: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """Neighbouring lists that the same queries read are one run."""
        firsts = np.flatnonzero(np.r_[True, (reads[1:] != reads[:-1]).any(axis=1)])
        bounds = self.starts[np.append(firsts, -1)].tolist()
        for i in np.flatnonzero(reads[firsts].any(axis=1)).tolist():
            yield bounds[i], bounds[i + 1], reads[firsts[i]].nonzero()[0]


@dataclass(frozen=True)
class Index:
    """A row scores its product with the query plus its bias.

    The search scans the head, and only a shortlist has its tail added. With no tail and no lists
    it is exact.
    """

    head: np.ndarray  # (rows, 1 + head width), float32; the first column is the bias
    tail: np.ndarray  # (rows, tail width), int8
    tail_step: float
    lists: Lists | None = None
    """If there are any, the head is stored in their order."""
    oversampling: int = OVERSAMPLING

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
            steps = vectors[:, split:] * np.float32(1 / step)
            tail[block] = np.rint(steps, out=steps).clip(-127, 127, out=steps)

        thread_map(fill, range(0, len(raw), BLOCK))
        return cls(head, tail, step)

    def __len__(self) -> int:
        return len(self.head)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        """Whole rows: the bias, then the vector."""
        tail = self.tail[rows] * np.float32(self.tail_step)
        return np.concatenate([self.head[self.places(rows)], tail], axis=-1)

    def places(self, rows: Any) -> Any:
        """Where the head has these rows."""
        return self.lists.places[rows] if self.lists else rows

    def among(self, rows: slice | np.ndarray) -> "Index":
        """An index of only these rows, with no lists."""
        return Index(self.head[self.places(rows)], self.tail[rows], self.tail_step)

    def first(self, count: int) -> "Index":
        if self.lists and count >= self.lists.starts[-1]:
            return replace(self, head=self.head[:count], tail=self.tail[:count])
        return self.among(slice(count))

    def narrowed(self, width: int) -> "Index":
        """One that scans only this many dimensions, unless this one has a shortcut already."""
        if self.lists or self.tail.size:
            return self
        index = Index.build(self.head[:, 1:], np.asarray, width)
        index.head[:, 0] = self.head[:, 0]
        return index

    def rough(self) -> "Index":
        lists = self.lists and replace(self.lists, slack=self.lists.rough_slack)
        return replace(self, lists=lists, oversampling=ROUGH_OVERSAMPLING)

    def vectors(self, rows: slice | np.ndarray) -> np.ndarray:
        return self[rows][..., 1:]

    def products(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(n, k): the product of each of n queries with its own k rows, without the bias."""
        extended, split = with_bias_weight(queries, 0), self.head.shape[1]
        head = _gathered_products(self.head, self.places(rows), extended[:, :split])
        return head + self._tail_products(extended[:, split:], rows)

    def _tail_products(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return _gathered_products(self.tail, rows, queries) * np.float32(self.tail_step)

    def search(self, queries: np.ndarray, k: int, shortlist: int | None = None) -> Neighbours:
        extended, split = with_bias_weight(queries), self.head.shape[1]
        if not self.tail.size:
            return self._scan(extended, k)
        near = self._scan(extended[:, :split], shortlist or self.oversampling * k)
        return near.best(near.scores + self._tail_products(extended[:, split:], near.rows), k)

    def _scan(self, queries: np.ndarray, k: int) -> Neighbours:
        if self.lists and k <= self.lists.starts[0]:
            return by_blocks(partial(self.lists.search, self.head, k), queries, k)
        near = top_k(queries, self.head, k)
        return Neighbours(self.lists.order[near.rows], near.scores) if self.lists else near

    def exact_search(self, queries: np.ndarray, k: int) -> Neighbours:
        return top_k(with_bias_weight(queries), self, k)


def with_bias_weight(queries: np.ndarray, weight: float = 1) -> np.ndarray:
    return np.concatenate([np.full((len(queries), 1), weight, np.float32), queries], axis=1)


def _gathered_products(table: np.ndarray, rows: np.ndarray, queries: np.ndarray) -> np.ndarray:
    products = np.empty(rows.shape, np.float32)
    step = max(1, 1024 // rows.shape[1])  # so that the gathered rows stay in cache
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        gathered = table.take(rows[block], axis=0).astype(np.float32, copy=False)
        products[block] = (gathered @ queries[block, :, None])[..., 0]
    return products
