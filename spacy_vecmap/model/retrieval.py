"""The candidates in the shared space, and the nearest of them to any source word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spacy_vecmap.inputs.space import Selection, Word
from spacy_vecmap.model.vocabulary import NO_ROW, Spellings, TargetVocab
from spacy_vecmap.numerics.index import BLOCK, WIDTHS, Index, on_grid
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.search import CSLS_NEIGHBOURS, Neighbours, csls
from spacy_vecmap.numerics.threads import thread_map

REFERENCE = 10_000  # frequent source words that compete for the candidates
SHORTCUT_FROM = 30_000  # candidates; fewer are searched whole at little cost
NEGLIGIBLE = 0.0002  # of the variance: the weakest dimensions of a large table are not stored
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

    @classmethod
    def build(
        cls, linear: LinearMap, source: Selection, target: Selection, approximate: bool
    ) -> "Retriever":
        """A retriever by plain cosine. An approximate one is turned to its principal axes."""
        frequent, width = source[:REFERENCE], None
        if approximate:
            linear = on_principal_axes(linear, source, target)
            width = WIDTHS[0] if len(target) >= SHORTCUT_FROM else linear.target.matrix.shape[1]
        index = Index.build(target, linear.target, width)
        reference = Index.build(frequent, linear.source, width and min(width, WIDTHS[0]))
        return cls(linear, index, reference, approximate)

    @classmethod
    def for_retrieval(
        cls, retrieval: str, linear: LinearMap, source: Selection, target: Selection, prior: float
    ) -> "Retriever":
        retriever = cls.build(linear, source, target, retrieval == "reranked")
        if retrieval != "reranked":
            return retriever._biased(CSLS_NEIGHBOURS, 0) if retrieval == "csls" else retriever
        retriever, space = retriever._biased(RIVALS, prior), source.space
        # Probe the whole table, as rare words are the hardest for the shortcut.
        ranks = np.unique(np.linspace(0, 1, 300) ** 2 * (len(space) - 1)).astype(int)
        probes = retriever.project(space.vectors(ranks) if len(space) else source[:300])
        return replace(retriever, index=retriever.index.widened_for(probes, SHORTLIST))

    def _biased(self, depth: int, prior: float) -> "Retriever":
        """Find every candidate's rivals, and bias the search against hubs and rare words."""
        blocks = [slice(start, start + BLOCK) for start in range(0, len(self.index), BLOCK)]
        found = Neighbours.joined(thread_map(lambda rows: self._nearest(rows, depth), blocks))
        bias = csls(0, found.hubness) - prior * np.log(np.arange(len(self.index)) / 100 + 1)
        index = self.index.with_bias(on_grid(bias) if self.approximate else bias)
        rivals = Neighbours(found.rows.astype(np.int16), found.scores)
        return replace(self, index=index, rivals=rivals, prior=prior)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Raw source vectors as queries. Double precision hides how the batch was summed."""
        queries = self.linear.source(vectors.astype(np.float64))
        return on_grid(queries) if self.approximate else queries.astype(np.float32)

    def cut(self, count: int) -> "Retriever":
        """Among the first candidates only."""
        index = replace(self.index, head=self.index.head[:count], tail=self.index.tail[:count])
        return replace(self, index=index)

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
        if self.rivals:
            rivals = Neighbours(self.rivals.rows[indexed], self.rivals.scores[indexed])
        else:
            rivals = self._rivals(indexed, RIVALS)
        return Shortlist(
            words, spellings, queries, rows, indexed, valid, rivals, self.index, indexed
        )

    def _rivals(self, rows: np.ndarray, depth: int) -> Neighbours:
        """(*rows.shape, depth): the reference words nearest to each of these candidates."""
        distinct, inverse = np.unique(rows, return_inverse=True)
        found, inverse = self._nearest(distinct, depth), inverse.reshape(rows.shape)
        return Neighbours(found.rows[inverse], found.scores[inverse])

    def _nearest(self, rows: slice | np.ndarray, depth: int) -> Neighbours:
        return self.reference.search(self.index.vectors(rows), depth, 2 * depth)


def on_principal_axes(linear: LinearMap, source: Selection, target: Selection) -> LinearMap:
    count = min(len(target.space), SHORTCUT_FROM)
    sample = target.space.vectors(slice(0, count, count // BLOCK + 1))
    return linear.principal(source[:BLOCK], sample, NEGLIGIBLE * (len(target) >= SHORTCUT_FROM))
