"""Groups of like vectors, so that a search can leave out what lies far away."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.numerics.search import Neighbours
from spacy_vecmap.numerics.threads import thread_map

SIZE, MAX_CLUSTERS = 600, 1024  # smaller clusters fit closer, but each costs a few calls
SAMPLE, ROUNDS = 40, 5  # vectors for each cluster, and rounds of k-means on those
ROUGH_FROM = 5000  # words; fewer are searched whole at little cost
NEARBY, AT_LEAST = 0.5, 1200
"""The share of a table's rows that is read, over the fourth root of the number of clusters, as more
of them fit closer. Reading more made no map more accurate."""


class Clusters(NamedTuple):
    labels: np.ndarray  # (vectors,)
    centres: np.ndarray  # (clusters, width), of unit length

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Clusters":
        """Spherical k-means, fitted on a sample."""
        count = min(len(vectors) // SIZE + 1, MAX_CLUSTERS)
        sample = vectors[:: max(len(vectors) // (count * SAMPLE), 1)].copy()
        centres = sample[:: len(sample) // count][:count]
        for _ in range(ROUNDS):
            centres = unit(cls._around(centres, sample).means(sample))
        return cls._around(centres, vectors)

    @classmethod
    def _around(cls, centres: np.ndarray, vectors: np.ndarray) -> "Clusters":
        blocks = np.array_split(vectors, len(vectors) // 1024 + 1)
        return cls(np.hstack(thread_map(lambda x: (x @ centres.T).argmax(1), blocks)), centres)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.centres))

    def means(self, values: np.ndarray) -> np.ndarray:
        """(clusters, ...): of each cluster's members, or zero."""
        shares, n = (1 / self.sizes[self.labels]).astype(np.float32), len(self.labels)
        return csr_array((shares, (self.labels, np.arange(n))), (len(self.centres), n)) @ values

    def search_nearby(
        self, table: np.ndarray, search: Callable[[np.ndarray, np.ndarray], Neighbours]
    ) -> Neighbours:
        """Rough neighbours for all the vectors, each looked for near its cluster's centre.

        `search` takes the places of some vectors, and the rows of the table to look among.
        """
        share = NEARBY / len(self.centres) ** 0.25
        count = min(max(int(share * len(table)), AT_LEAST), len(table))
        order = np.argsort(self.labels, kind="stable")

        def of_members(members: np.ndarray) -> Neighbours:
            scores = table @ self.centres[self.labels[members[0]]]
            rows = np.argpartition(-scores, count - 1)[:count]
            found = search(members, rows)
            return Neighbours(rows[found.rows], found.scores)

        groups = np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)
        return Neighbours.joined(thread_map(of_members, groups))[np.argsort(order)]
