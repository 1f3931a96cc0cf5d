"""The words of a space that a fit works on, or that a map offers."""

from collections.abc import Iterable

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, casefold
from spacy_vecmap.inputs.space import Space, Word


class Selection:
    """A space's `count` most frequent words, followed by any further words that are wanted."""

    def __init__(self, space: Space, count: int | None, wanted: Iterable[Word] = ()) -> None:
        self.space, self.keys = space, space.words(count)
        self.count = len(self.keys)
        self._further = {word.key: word for word in wanted if not self._is_frequent(word)}
        self._positions = {key: self.count + i for i, key in enumerate(self._further)}
        self.keys += self._further

    def _is_frequent(self, word: Word) -> bool:
        return word.rank < self.count and self.keys[word.rank] == word.key

    def __len__(self) -> int:
        return len(self.keys)

    def position(self, word: Word) -> int:
        return word.rank if self._is_frequent(word) else self._positions[word.key]

    def word(self, position: int) -> Word:
        key = self.keys[position]
        return self._further.get(key) or self.space.own(key)

    def aliases(self, limit: int | None) -> dict[Key, int]:
        """Keys that borrow these words' vectors, each with its lender's position.

        They fill the selection up to `limit`, the most frequent first and in one case only.
        """
        space, room = self.space, None if limit is None else max(limit - len(self), 0)
        if room == 0 or len(space.keys) == len(space):
            return {}
        lenders, seen = space.rank_of_row[space.rows].tolist(), set(map(casefold, self.keys))
        found: dict[Key, int] = {}
        for key, lender in zip(space.keys, lenders, strict=True):
            if lender < self.count and (folded := casefold(key)) not in seen and len(found) != room:
                seen.add(folded)
                found[key] = lender
        return found

    def vectors(self, positions: np.ndarray) -> np.ndarray:
        if not self.count:  # a floret table may list no word
            return np.array([self.word(position).vector for position in positions.tolist()])
        vectors = self.space.vectors(np.minimum(positions, self.count - 1))
        for i in np.flatnonzero(positions >= self.count).tolist():
            vectors[i] = self.word(positions[i]).vector
        return vectors

    def __getitem__(self, span: slice) -> np.ndarray:
        """The raw vectors of a run of the words."""
        return self.vectors(np.arange(*span.indices(len(self))))
