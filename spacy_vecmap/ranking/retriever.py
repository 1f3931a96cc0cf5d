"""The candidates in the shared space, and the shortlist of them for any source word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, Lexicon
from spacy_vecmap.inputs.space import Selection, Word
from spacy_vecmap.numerics.index import BLOCK, WIDTHS, Index, on_grid
from spacy_vecmap.numerics.linear import Cloud, LinearMap
from spacy_vecmap.numerics.search import Neighbours
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking.spelling import CAPITAL, Spellings

REFERENCE = 10_000  # frequent source words that compete for the candidates
SHORTCUT_FROM = 30_000  # candidates; fewer are searched whole at little cost
NEGLIGIBLE = 0.0002  # of the variance: the weakest dimensions of a large table are not stored
SHORTLIST = 32
SAME_SPELLING = 2  # places on a shortlist for candidates that are spelt like the source word
RIVALS = 3
CSLS_NEIGHBOURS = 10
SAME_MEANING, OPENING_WORDS = 0.85, 100


@dataclass(frozen=True)
class Shortlist:
    """n source words with k candidates each."""

    words: Sequence[Word]
    queries: np.ndarray  # (n, shared)
    rows: np.ndarray  # (n, k)
    valid: np.ndarray  # (n, k): false for padding and repeats
    cosines: np.ndarray  # (n, k)
    rivals: Neighbours  # (n, k, depth): the frequent source words nearest to each candidate


@dataclass(frozen=True)
class Candidates:
    """The target words that answers are drawn from."""

    keys: list[Key]
    spellings: Spellings
    meanings: np.ndarray
    """For each word, the row of its most frequent case variant of like meaning: mostly its own."""

    @classmethod
    def of(cls, selection: Selection, target: Cloud) -> "Candidates":
        spellings, keys = Spellings.of(selection.keys), selection.keys
        positions = dict(zip(keys, range(selection.count), strict=False))
        capitalised = np.flatnonzero(spellings.has(CAPITAL)[: selection.count]).tolist()
        variants = [
            sorted((row, positions[form]))
            for row in capitalised
            for form in {str(keys[row]).lower(), str(keys[row]).title()} - {keys[row]}
            if form in positions
        ]
        meanings = np.arange(len(keys), dtype=np.int32)
        for start in range(0, len(variants), BLOCK):
            rows = np.array(variants[start : start + BLOCK]).T
            a, b = (target.centre(selection.space.vectors(side)) for side in rows)
            alike = _mean_the_same(np.einsum("ij,ij->i", a, b), rows, len(keys))
            np.minimum.at(meanings, rows[1, alike], rows[0, alike])
        return cls(keys, spellings, meanings[meanings])

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.keys)


def _mean_the_same(cosines: np.ndarray, ranks: np.ndarray, size: int) -> np.ndarray:
    """Case variants differ in meaning if they lie apart and both are common: Essen and essen.

    A far rarer one is a slip (hund), or a function word that opens a sentence (Und).
    """
    rarer = (ranks[1] + 1) / (ranks[0] + 1)
    opens_sentences = (ranks[0] < OPENING_WORDS) & (rarer >= 10) & (size > 50 * OPENING_WORDS)
    return opens_sentences | (cosines + 0.2 * np.log(np.minimum(rarer, 20)) >= SAME_MEANING)


@dataclass(frozen=True)
class Retriever:
    linear: LinearMap
    index: Index
    reference: Index
    """The frequent source words."""
    approximate: bool
    rivals: Neighbours | None = None
    """Each candidate's nearest reference words, if they have been found for all in advance."""

    @classmethod
    def build(
        cls, linear: LinearMap, source: Cloud, target: Cloud, raw: Selection, approximate: bool
    ) -> "Retriever":
        frequent = source.raw[:REFERENCE]
        width = None
        if approximate:
            is_large, sample = len(raw) >= SHORTCUT_FROM, target.raw[:: len(target) // 4000 + 1]
            linear = linear.principal(frequent[:4000], sample, NEGLIGIBLE if is_large else 0)
            width = WIDTHS[0] if is_large else max(source.width, target.width)
        index = Index.build(raw, linear.target, width)
        return cls(linear, index, Index.build(frequent, linear.source, width), approximate)

    def prepared(self, depth: int, frequency_prior: float) -> "Retriever":
        """Find every candidate's rivals, and bias the search against hubs and rare words.

        The bias is written into the index in place, to spare a copy of it.
        """
        blocks = [slice(start, start + BLOCK) for start in range(0, len(self.index), BLOCK)]
        found = Neighbours.joined(
            side_by_side(lambda block: self._nearest_sources(block, depth), blocks)
        )
        rarity = np.log(np.arange(len(self.index)) / 100 + 1)
        bias = -found.hubness / 2 - frequency_prior * rarity
        self.index.head[:, 0] = on_grid(bias) if self.approximate else bias
        return replace(self, rivals=Neighbours(found.rows.astype(np.int16), found.scores))

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Raw source vectors as queries. Double precision hides how the batch was summed."""
        queries = self.linear.source(vectors.astype(np.float64))
        return on_grid(queries) if self.approximate else queries.astype(np.float32)

    def rivals_of(self, rows: np.ndarray, depth: int, reference: Index | None = None) -> Neighbours:
        """(*rows.shape, depth): the source words nearest to each of these candidates."""
        if self.rivals and reference is None:
            return Neighbours(self.rivals.rows[rows], self.rivals.scores[rows])
        distinct, inverse = np.unique(rows, return_inverse=True)
        found = self._nearest_sources(distinct, depth, reference)
        inverse = inverse.reshape(rows.shape)
        return Neighbours(found.rows[inverse], found.scores[inverse])

    def _nearest_sources(
        self, rows: slice | np.ndarray, depth: int, reference: Index | None = None
    ) -> Neighbours:
        return (reference or self.reference).search(self.index.vectors(rows), depth, 2 * depth)

    def shortlist(self, words: Sequence[Word], candidates: Candidates, k: int) -> Shortlist:
        """The k nearest candidates, and those spelt like the word wherever they lie."""
        queries = self.project(np.array([word.vector for word in words]))
        nearest = self.index.search(queries, k).rows
        alike = np.full((len(words), SAME_SPELLING), -1)
        for places, word in zip(alike, words, strict=True):
            variants = sorted(candidates.lexicon.variants(word.key))[:SAME_SPELLING]
            places[: len(variants)] = variants
        is_new = (alike >= 0) & (alike < len(self.index))
        is_new &= ~(alike[:, :, None] == nearest[:, None]).any(axis=2)
        rows = np.hstack([nearest, np.where(is_new, alike, 0)])
        valid = np.hstack([np.ones(nearest.shape, bool), is_new])
        cosines = self.index.products(queries, rows)
        return Shortlist(words, queries, rows, valid, cosines, self.rivals_of(rows, RIVALS))
