"""Vectors composed from character n-grams, for words that a table has no row for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

BATCH = 2048  # floret gathers about fifty rows a word before it averages them


@dataclass(frozen=True)
class Subwords:
    kind: Literal["fasttext", "floret"]
    buckets: np.ndarray
    settings: dict[str, Any]

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """(words, width): the mean of each word's n-gram vectors, or zeros if it has none."""
        vectors = np.zeros((len(words), self.buckets.shape[1]), np.float32)
        if self.kind == "floret":
            for start in range(0, len(words), BATCH):
                vectors[start : start + BATCH] = self._floret.get_batch(
                    words[start : start + BATCH]
                )
            return vectors

        from gensim.models.fasttext import ft_ngram_hashes

        for vector, word in zip(vectors, words, strict=True):
            rows = ft_ngram_hashes(word, num_buckets=len(self.buckets), **self.settings)
            if rows:
                vector[:] = self.buckets[rows].mean(axis=0)
        return vectors

    @cached_property
    def _floret(self) -> Any:
        from spacy.vectors import Vectors

        return Vectors(data=self.buckets, mode="floret", **self.settings)
