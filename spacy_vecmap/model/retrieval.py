"""The candidates in the shared space, and the nearest of them to any source word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spacy_vecmap.inputs.space import Word
from spacy_vecmap.model.vocabulary import NO_ROW, Spellings, TargetVocab
from spacy_vecmap.numerics.index import Index, on_grid
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.search import CSLS_NEIGHBOURS, Neighbours, csls

REFERENCE = 10_000  # frequent source words that compete for the candidates
SHORTLIST = 32  # candidates for the ranker; longer lists seldom add the answer
SAME_SPELLING = 2  # further places on a shortlist, for the word's own spelling in either case
RIVALS = 3  # source words nearest to a candidate: enough for its hubness and its best competitor
INVERTED_AMONG, INVERTED_DEPTH = 256, 64  # candidates and ranks that bound `inverted_rank`'s work


@dataclass(frozen=True)
class Shortlist:
    """n source words with k candidates each."""

    words: Sequence[Word]
    spellings: Spellings  # (n,)
    queries: np.ndarray  # (n, shared)
    rows: np.ndarray  # (n, k) in the vocab
    indexed: np.ndarray  # (n, k) in the index, which differs for an alias
    valid: np.ndarray  # (n, k): false for padding and repeats
    rivals: Neighbours  # (n, k, depth): the frequent source words nearest to each candidate
    index: Index
    places: np.ndarray  # (n, k) in that index, which may hold only these candidates


@dataclass(frozen=True)
class Retriever:
    linear: LinearMap
    index: Index
    reference: Index
    """The frequent source words."""
    approximate: bool
    rivals: Neighbours | None = None
    """Each candidate's nearest reference words, if they have been found for all in advance."""
    prior: float = 0.0
    """The cosine that the search takes off for each factor e in a candidate's rarity."""

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Raw source vectors as queries. Double precision hides how the batch was summed."""
        queries = self.linear.source(vectors.astype(np.float64))
        return on_grid(queries) if self.approximate else queries.astype(np.float32)

    def first(self, count: int) -> "Retriever":
        """Among the first candidates only."""
        return replace(self, index=self.index.first(count))

    def rough(self) -> "Retriever":
        """A quicker one that loses a few neighbours, for training."""
        return replace(self, index=self.index.rough())

    def search(self, retrieval: str, queries: np.ndarray, k: int) -> Neighbours:
        """The k best candidates by one of the three retrievals that look at vectors alone."""
        if retrieval == "cosine":
            return self.index.search(queries, k)
        if retrieval == "csls":  # the candidate's hubness is in the index already, as its bias
            near = self.index.search(queries, max(k, CSLS_NEIGHBOURS))
            cosines = self.index.products(queries, near.rows[:, :CSLS_NEIGHBOURS])
            return near.best(2 * csls(near.scores, cosines.mean(axis=1, keepdims=True)), k)
        # The cosine minus the number of source words that are nearer (Dinu et al. 2015).
        near = self.index.search(queries, max(k, INVERTED_AMONG))
        cosines = self.index.products(queries, near.rows)
        rivals = self._rivals(near.rows, INVERTED_DEPTH).scores
        nearer = (rivals > cosines[..., None] + 1e-5).sum(axis=2, dtype=np.float32)
        return near.best(cosines - nearer, k)

    def shortlist(
        self, words: Sequence[Word], vocab: TargetVocab, k: int, queries: np.ndarray | None = None
    ) -> Shortlist:
        """The k nearest candidates, their likeliest aliases, and those spelt like the word."""
        if queries is None:
            queries = self.project(np.array([word.vector for word in words]))
        near, keys = self.index.search(queries, k), [word.key for word in words]
        rows, spellings = near.rows, Spellings.of(keys)
        if len(vocab.aliases.owners):
            aliases = vocab.aliases.likeliest(
                rows, near.scores, spellings.latin, vocab.spellings.latin
            )
            rows = np.hstack([rows, aliases])
        alike = np.full((len(words), SAME_SPELLING), NO_ROW)
        for places, key in zip(alike, keys, strict=True):
            variants = sorted(vocab.lexicon.variants(key))[:SAME_SPELLING]
            places[: len(variants)] = variants
        alike[(alike[:, :, None] == rows[:, None]).any(axis=2)] = NO_ROW
        rows = np.hstack([rows, alike])
        indexed = vocab.aliases.vector_rows(rows)
        valid = (rows != NO_ROW) & (indexed < len(self.index))
        rows, indexed = rows * valid, indexed * valid
        rivals = self.rivals[indexed] if self.rivals else self._rivals(indexed, RIVALS)
        return Shortlist(
            words, spellings, queries, rows, indexed, valid, rivals, self.index, indexed
        )

    def _rivals(self, rows: np.ndarray, depth: int) -> Neighbours:
        """(*rows.shape, depth): the reference words nearest to each of these candidates."""
        distinct, inverse = np.unique(rows, return_inverse=True)
        found = self.reference.search(self.index.vectors(distinct), depth, 2 * depth)
        return found[inverse.reshape(rows.shape)]
