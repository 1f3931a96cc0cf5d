"""Which case variants of a word mean the same: Tisch and tisch do, Essen and essen do not."""

from functools import cached_property

import numpy as np

from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.numerics.linear import MEAN_OVER, Cloud


class Variants:
    def __init__(self, space: Space) -> None:
        self.space = space

    def mean_the_same(
        self, vectors: np.ndarray, ranks: np.ndarray, is_lower: np.ndarray
    ) -> np.ndarray:
        """For n pairs, commoner first: vectors (2, n, width), ranks (2, n) and the rarer's case.

        They differ if they lie apart and both are common. A far rarer one is a slip, or one of
        the hundred commonest words opening a sentence. In a table with many slips into lower case,
        those all lie the same way from their words, which tells them better than their distance.
        """
        common, rare = self._cloud.centre(vectors)
        cosines, rarer = np.einsum("ij,ij->i", common, rare), (ranks[1] + 1) / (ranks[0] + 1)
        opens_sentences = (ranks[0] < 100) & (rarer >= 10) & (len(self.space) > 5000)
        alike = opens_sentences | (cosines + 0.2 * np.log(np.minimum(rarer, 20)) >= 0.85)
        if (slip := self._slip) is None:
            return alike
        return np.where(
            is_lower, ((rare - common) @ slip >= 0.9 * slip @ slip) | (cosines > 0.9), alike
        )

    def usual(self, word: Word) -> Word:
        """The word's most frequent variant if that means the same, or else the word itself."""
        position = min(self.space.lexicon.variants(word.key), default=None)
        if position is None or self.space.keys[position] == word.key:
            return word
        common = self.space.at(position)
        is_slip = str(word.typed).islower() and word.rank + 20 >= 10 * (common.rank + 20)
        vectors, ranks = [[common.vector], [word.vector]], [[common.rank], [word.rank]]
        is_alike = (
            is_slip
            or self.mean_the_same(
                np.array(vectors), np.array(ranks), np.array([str(word.key).islower()])
            )[0]
        )
        return common if is_alike else word

    def meant(self, word: Word) -> Word:
        """What a dictionary means by a word. Capitals are deliberate; lower case may not be."""
        if not str(word.typed).islower():
            return word
        usual = self.usual(word)
        return usual._replace(typed=usual.key)

    @cached_property
    def _slip(self) -> np.ndarray | None:
        """The mean step from a frequent word to a lower-case form that is ten times as rare."""
        space, positions = self.space, self.space.lexicon.positions
        capitalised = (key for key in space.words(MEAN_OVER) if str(key).istitle())
        pairs = np.array(
            [(positions[key], positions.get(str(key).lower(), 0)) for key in capitalised], int
        ).reshape(-1, 2)
        rows = space.rows[pairs[pairs[:, 1] >= 10 * (pairs[:, 0] + 1)].T]
        rows = rows[:, rows[0] != rows[1]]
        if rows.shape[1] < 1000:  # too few for a steady mean
            return None
        usual, slips = self._cloud.centre(space.table[rows].astype(np.float32))
        return (slips - usual).mean(axis=0)

    @cached_property
    def _cloud(self) -> Cloud:
        return Cloud(self.space.vectors(slice(MEAN_OVER)))
