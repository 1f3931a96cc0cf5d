"""Which case variants of a word mean the same: Tisch and tisch do, Essen and essen do not."""

from functools import cached_property

import numpy as np

from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.numerics.linear import MEAN_OVER, Cloud


class Variants:
    def __init__(self, space: Space) -> None:
        self.space = space

    def mean_the_same(self, vectors: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """For n pairs, the commoner word first: vectors (2, n, width) and ranks (2, n).

        They differ if they lie apart and both are common. A far rarer one is a slip, or one of
        the hundred commonest words opening a sentence.
        """
        cosines = np.einsum("ij,ij->i", *self._cloud.centre(vectors))
        rarer = (ranks[1] + 1) / (ranks[0] + 1)
        opens_sentences = (ranks[0] < 100) & (rarer >= 10) & (len(self.space) > 5000)
        return opens_sentences | (cosines + 0.2 * np.log(np.minimum(rarer, 20)) >= 0.85)

    def usual(self, word: Word) -> Word:
        """The word's most frequent variant if that means the same, or else the word itself."""
        position = min(self.space.lexicon.variants(word.key), default=None)
        if position is None or self.space.keys[position] == word.key:
            return word
        common = self.space.at(position)
        is_slip = str(word.typed).islower() and word.rank + 20 >= 10 * (common.rank + 20)
        vectors, ranks = [[common.vector], [word.vector]], [[common.rank], [word.rank]]
        is_alike = is_slip or self.mean_the_same(np.array(vectors), np.array(ranks))[0]
        return common if is_alike else word

    def meant(self, word: Word) -> Word:
        """What a dictionary means by a word. Capitals are deliberate; lower case may not be."""
        if not str(word.typed).islower():
            return word
        usual = self.usual(word)
        return usual._replace(typed=usual.key)

    @cached_property
    def _cloud(self) -> Cloud:
        return Cloud(self.space.vectors(slice(MEAN_OVER)))
