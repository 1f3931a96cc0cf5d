"""Labelled shortlists, for the ranker to learn from.

A map fits its own pairs too well to teach from: it would make geometry look infallible. So each
fold's shortlists come from a map that has not seen the fold.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.space import Selection
from spacy_vecmap.model.features import GEOMETRY, NAMES, Features
from spacy_vecmap.model.retrieval import SAME_SPELLING, SHORTLIST, Retriever
from spacy_vecmap.model.vocabulary import TargetVocab
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.training.data import Fold, TrainingData, rank_agreement
from spacy_vecmap.training.mapping import MapConfig

FREQUENCY_PRIOR = 0.03  # cosine for each factor e in rank, if partners' ranks agreed perfectly


class LabelledShortlists(NamedTuple):
    features: Features
    right: np.ndarray  # (n, k)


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
        retriever = Retriever.for_retrieval(retrieval, linear, data.source_words, selection, prior)
        return cls(data, config, selection, TargetVocab.of(selection, limit), retriever)

    def retriever_of(self, linear: LinearMap) -> Retriever:
        """A retriever like this one, for another map.

        Candidates that only the dictionary brought in are left out: new words will not have theirs.
        """
        frequent, own = Selection(self.selection.space, self.selection.count), self.retriever
        other = Retriever.build(linear, self.data.source_words, frequent, own.approximate)
        return replace(other, index=other.index.with_bias(own.index.head[: len(frequent), 0]))

    def labelled(self, fold: Fold, linear: LinearMap) -> LabelledShortlists:
        retriever, reference = self.retriever_of(linear), self.data.reference_spellings
        shortlist = retriever.shortlist(fold.words, self.vocab, SHORTLIST)
        features = Features.of(shortlist, retriever.index, self.vocab, reference)
        if self.data.are_same_keys and len(self.config.known):
            # Two versions of one vocabulary: spelling and rank would give every answer away.
            values = features.values * np.isin(NAMES, (*GEOMETRY, "borrowed", "alias"))
            by_geometry = features.valid & (
                np.arange(values.shape[1]) < values.shape[1] - SAME_SPELLING
            )
            features = replace(
                features, values=values, endings=0 * features.endings, valid=by_geometry
            )
        right = fold.label(shortlist.rows, self.vocab.keys) & features.valid
        return LabelledShortlists(features, right)

    def out_of_fold(self, folds: list[Fold], seed: int = 0) -> list[LabelledShortlists]:
        return thread_map(lambda f: self.labelled(f, self.config.solve(self.data, seed, f)), folds)
