"""The keys of a pruned table that have no row of their own.

An `md` pipeline keeps 20,000 rows, and points each of its other keys at the nearest of them. Such
an alias is offered through that row: it is often an inflection or a rarer synonym of its word.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

NEAREST_ROWS, PLACES = 16, 16  # rows whose aliases are tried, and those that join a shortlist


@dataclass(frozen=True)
class Aliases:
    """Candidates from row `start` on, which the index has no vectors for."""

    start: int
    owners: np.ndarray
    """For each, the row whose vector it borrows."""

    def vector_rows(self, rows: np.ndarray) -> np.ndarray:
        if not len(self.owners):
            return rows
        return np.where(rows < self.start, rows, self.owners[np.maximum(rows - self.start, 0)])

    def likeliest(
        self, rows: np.ndarray, scores: np.ndarray, words: np.ndarray, latin: np.ndarray
    ) -> np.ndarray:
        """(n, PLACES) aliases of each word's nearest rows, padded with −1.

        Those come first whose row scores well, that are frequent, and that are spelt like the word.
        `words` and `latin` are the transliterations of the n words and of all the candidates.
        """
        rows, (by_owner, starts) = rows[:, :NEAREST_ROWS], self._grouped
        first, counts = starts[rows].ravel(), np.diff(starts)[rows].ravel()
        cell = np.repeat(np.arange(rows.size), counts)
        aliases = by_owner[np.arange(len(cell)) - (np.cumsum(counts) - counts - first)[cell]]
        word, scorer = cell // rows.shape[1], Levenshtein.normalized_similarity
        likeness = process.cpdist(words[word].tolist(), latin[aliases].tolist(), scorer=scorer)
        promise = 10 * scores[:, :NEAREST_ROWS].ravel()[cell] + 4 * likeness - np.log(aliases) / 2
        order = np.lexsort((-promise, word))
        place = np.arange(len(word)) - np.searchsorted(word, word)
        best, kept = np.full((len(rows), PLACES), -1), place < PLACES
        best[word[kept], place[kept]] = aliases[order[kept]]
        return best

    @cached_property
    def _grouped(self) -> tuple[np.ndarray, np.ndarray]:
        """The aliases' rows in the order of their owners, and where each owner's begin."""
        order = np.argsort(self.owners, kind="stable")
        return self.start + order, np.searchsorted(self.owners[order], np.arange(self.start + 1))
