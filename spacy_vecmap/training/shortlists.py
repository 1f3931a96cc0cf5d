"""Labelled shortlists, for the ranker to learn from.

A map fits its own pairs too well to teach from: it would make geometry look infallible. So each
fold's shortlists come from a map that has not seen the fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.selection import Selection
from spacy_vecmap.model.aliases import Aliases
from spacy_vecmap.model.features import GEOMETRY, NAMES, Features
from spacy_vecmap.model.indexing import among_first, build_retriever, on_principal_axes
from spacy_vecmap.model.retrieval import (
    SAME_SPELLING,
    SHORTLIST,
    Retriever,
    Shortlist,
)
from spacy_vecmap.model.vocabulary import TargetVocab
from spacy_vecmap.numerics.clusters import ROUGH_FROM
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.linear import LinearMap, unit
from spacy_vecmap.numerics.search import QUERIES_PER_BLOCK, Neighbours
from spacy_vecmap.numerics.threads import even_blocks, thread_map
from spacy_vecmap.training.data import Fold, TrainingData, rank_agreement
from spacy_vecmap.training.mapping import MapConfig

FREQUENCY_PRIOR = 0.03  # cosine for each factor e in rank, if partners' ranks agreed perfectly
SCANNED = 96  # dimensions, in which a sure answer is already among the nearest
SURE_AMONG = 10  # an answer from beyond so many neighbours is never a sure one


class LabelledShortlists(NamedTuple):
    features: Features
    right: np.ndarray  # (n, k)


@dataclass(frozen=True)
class UnlabelledShortlists:
    """Of many words. They depend on no ranker, so every ranker can use them."""

    words: np.ndarray  # ascending rows of the source cloud
    blocks: list[Features]
    canonical: np.ndarray  # as the vocab has it

    @cached_property
    def _features(self) -> Features:
        return Features.joined(self.blocks)

    def labelled(self, pairs: np.ndarray) -> LabelledShortlists:
        """A list for each of the pairs whose word and answer are here."""
        is_here = np.isin(pairs[:, 0], self.words) & (pairs[:, 1] < len(self.canonical))
        words, answers = pairs[is_here].T
        features = self._features[self.words.searchsorted(np.asarray(words))]
        right = features.canonical == self.canonical[answers, None]
        return LabelledShortlists(features, right & features.valid)


@dataclass(frozen=True)
class Shortlister:
    """A map with its candidates, but no ranker yet."""

    data: TrainingData
    config: MapConfig
    selection: Selection
    vocab: TargetVocab
    retriever: Retriever

    @classmethod
    def of(
        cls,
        data: TrainingData,
        config: MapConfig,
        linear: LinearMap,
        selection: Selection | None = None,
        retrieval: str = "reranked",
        limit: int | None = 0,
    ) -> "Shortlister":
        """By default the candidates are the target cloud's frequent rows, so answers are pairs."""
        selection = selection or Selection(data.target_words.space, data.target_words.count)
        prior = FREQUENCY_PRIOR * rank_agreement(config.pairs())
        retriever = build_retriever(retrieval, linear, data.source_words, selection, prior)
        return cls(
            data, config, selection, TargetVocab.of(selection, data.variants, limit), retriever
        )

    def frequent(self) -> "Shortlister":
        """Among the target cloud's frequent rows."""
        count = self.data.target_words.count
        if self.selection.count < count or not self.retriever.approximate:
            return self.of(self.data, self.config, self.retriever.linear)
        vocab = self.vocab
        if len(vocab.aliases.owners):
            vocab = replace(vocab, aliases=Aliases(count, vocab.aliases.owners[:0]))
        selection = Selection(self.selection.space, count)
        retriever = among_first(self.retriever, self.data.source_words, count)
        return replace(self, selection=selection, vocab=vocab, retriever=retriever)

    def unlabelled(
        self, count: int, others: Sequence[int] | np.ndarray = ()
    ) -> UnlabelledShortlists:
        """Short lists under this map, for the most frequent source words and some others."""
        source, retriever = self.data.source_words, self.retriever
        if len(retriever.index) >= ROUGH_FROM:
            retriever = replace(retriever, index=retriever.index.narrowed(SCANNED))
        retriever = retriever.rough()
        words = np.union1d(np.arange(min(count, len(source))), others).astype(int)

        def features(block: slice) -> Features:
            asked = list(map(source.word, words[block].tolist()))
            return self._features(retriever.shortlist(asked, self.vocab, SURE_AMONG))

        found = thread_map(features, even_blocks(len(words), QUERIES_PER_BLOCK))
        return UnlabelledShortlists(words, found, self.vocab.canonical)

    def as_under(self, linear: LinearMap, fold: Fold) -> tuple[Retriever, np.ndarray]:
        """A retriever and queries that find what another map would, with no index of its own.

        Candidates that only the dictionary brought in are left out: new words will not have theirs.
        """
        carried = linear.target.matrix.T @ self._inverse
        queries = unit(linear.source(self.data.source.raw[fold.rows]) @ carried)
        return self.retriever.first(self.selection.count).rough(), queries

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.pinv(self.retriever.linear.target.matrix, 1e-4).T

    def _shortlist(self, fold: Fold, linear: LinearMap) -> Shortlist:
        """With every cosine as the other map has it."""
        retriever, queries = self.as_under(linear, fold)
        words = list(map(self.data.source_words.word, fold.rows.tolist()))
        found = retriever.shortlist(words, self.vocab, SHORTLIST, queries)
        linear = on_principal_axes(linear, self.data.source_words, self.selection)
        distinct, firsts, places = np.unique(found.indexed, return_index=True, return_inverse=True)
        places = places.reshape(found.indexed.shape)
        index = Index.build(self.selection.vectors(distinct), linear.target)
        rows = found.rivals.rows.reshape(places.size, -1)[firsts]
        used, own = np.unique(rows, return_inverse=True)
        reference = Index.build(self.data.source.raw[used], linear.source)
        scores = reference.products(index.head[:, 1:], own.reshape(rows.shape))
        rivals = Neighbours(rows, scores).best(scores, rows.shape[1])
        return replace(
            found,
            queries=linear.source(self.data.source.raw[fold.rows]),
            rivals=rivals[places],
            index=index,
            places=places,
        )

    def _features(self, shortlist: Shortlist) -> Features:
        features = Features.of(shortlist, self.vocab, self.data.reference_spellings)
        if not (self.data.are_same_keys and len(self.config.known)):
            return features
        # Two versions of one vocabulary: spelling and rank would give every answer away.
        values = features.values * np.isin(NAMES, (*GEOMETRY, "borrowed", "alias"))
        valid = features.valid & (np.arange(values.shape[1]) < values.shape[1] - SAME_SPELLING)
        return replace(features, values=values, endings=0 * features.endings, valid=valid)

    def labelled(self, fold: Fold, linear: LinearMap) -> LabelledShortlists:
        shortlist = self._shortlist(fold, linear)
        features = self._features(shortlist)
        right = fold.label(shortlist.rows, self.vocab.keys) & features.valid
        return LabelledShortlists(features, right)

    def out_of_fold(self, folds: list[Fold], seed: int) -> list[LabelledShortlists]:
        return thread_map(lambda f: self.labelled(f, self.config.solve(self.data, seed, f)), folds)
