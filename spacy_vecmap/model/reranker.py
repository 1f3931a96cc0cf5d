"""Ordering a shortlist by its features, and scoring the chance that each candidate is right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spacy_vecmap.inputs.space import Word
from spacy_vecmap.model.features import ENDING_SLOTS, NAMES, Features
from spacy_vecmap.model.retrieval import Retriever
from spacy_vecmap.model.vocabulary import NO_ROW, TargetVocab
from spacy_vecmap.numerics.network import EXCLUDED, Network, sigmoid, softmax
from spacy_vecmap.numerics.search import Neighbours

GEOMETRY_WEIGHT = 30.0  # logits for each unit of CSLS, before anything is learned
SIGNALS = ("constant", "log_odds", "stem_odds", "cosine", "margin", "edit", "borrowed")
"""What the calibration reads: the ranker's verdict on a candidate and on all its forms together,
and features that a softmax hides. A share that is split among inflections is safe; one split
between Donnerstag and Dienstag is not."""


@dataclass(frozen=True)
class Ranker:
    """A small listwise ranker: a network over the features, and a weight for pairs of endings."""

    network: Network
    endings: np.ndarray  # (ENDING_SLOTS,)

    @classmethod
    def geometric(cls, weight: float = GEOMETRY_WEIGHT) -> "Ranker":
        """The ranker that has learned nothing, and follows CSLS."""
        linear = np.array([weight * (name == "behind_best") for name in NAMES], np.float32)
        return cls(Network.without_units(linear), np.zeros(ENDING_SLOTS, np.float32))

    def __add__(self, other: "Ranker") -> "Ranker":
        return Ranker(self.network + other.network, self.endings + other.endings)

    def __mul__(self, factor: float) -> "Ranker":
        linear, hidden, bias, output = self.network
        return Ranker(
            Network(linear * factor, hidden, bias, output * factor), self.endings * factor
        )

    def logits(self, features: Features) -> np.ndarray:
        logits = self.network(features.values) + self.endings[features.endings].sum(axis=2)
        return np.where(features.valid, logits, EXCLUDED)

    def order(self, features: Features) -> "Ranking":
        p = np.where(features.valid, softmax(self.logits(features)), 0)
        words = np.arange(len(p))[:, None]
        by_share = (np.argsort(-p, axis=1, kind="stable") + words * p.shape[1]).ravel()
        groups = (features.canonical + (words << 32)).ravel()[by_share]
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        shares = np.zeros(p.shape, np.float32)  # case variants give their shares to the best one
        shares.ravel()[by_share[first]] = np.bincount(group, p.ravel()[by_share])
        shares = np.where(features.valid & (shares > 0), shares.clip(1e-12, 0.9995), 0)
        order = np.argsort(-shares, axis=1, kind="stable")
        of_stem = ((features.stems[:, :, None] == features.stems[:, None]) * shares[:, None]).sum(2)
        odds = (np.log(a + 1e-12) - np.log1p(-a) for a in (shares, np.minimum(of_stem, 0.9995)))
        signals = np.stack([np.ones_like(shares), *odds, *map(features.named, SIGNALS[3:])], axis=2)
        return Ranking(order, shares[words, order] > 0, signals[words, order])


@dataclass(frozen=True)
class Ranking:
    """Shortlists in the ranker's order, with case variants of one meaning merged."""

    order: np.ndarray  # (n, k) places on the shortlist
    valid: np.ndarray  # (n, k)
    signals: np.ndarray  # (n, k, len(SIGNALS))

    def arrange(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.order, axis=1)


@dataclass(frozen=True)
class Calibration:
    """Logistic regressions on held-out words.

    Those include words with no right candidate, so a word's scores need not add up to one.
    """

    weights: np.ndarray  # (2, len(SIGNALS)): for the first candidate, and for the rest
    ceiling: float
    borrowed_ceiling: float
    """For a word that has only another word's vector."""

    def scores(self, signals: np.ndarray) -> np.ndarray:
        """(n, k), never rising along a row."""
        logits = (signals * self.weights[1]).sum(axis=2)
        logits[:, 0] = (signals[:, 0] * self.weights[0]).sum(axis=1)
        lower = min(self.ceiling, self.borrowed_ceiling)
        ceiling = np.where(signals[..., SIGNALS.index("borrowed")], lower, self.ceiling)
        return np.minimum.accumulate(ceiling * sigmoid(logits), axis=1).astype(np.float32)


@dataclass(frozen=True)
class Reranker:
    ranker: Ranker
    calibration: Calibration
    reference: np.ndarray
    """Transliterated spellings of the retriever's frequent source words."""

    def rank(
        self, retriever: Retriever, vocab: TargetVocab, words: Sequence[Word], length: int
    ) -> Neighbours:
        """Each word's shortlist of this length in its new order, padded with NO_ROW."""
        shortlist = retriever.shortlist(words, vocab, length)
        return self.ranked(Features.of(shortlist, vocab, self.reference))

    def ranked(self, features: Features) -> Neighbours:
        ranking = self.ranker.order(features)
        rows = np.where(ranking.valid, ranking.arrange(features.canonical), NO_ROW)
        return Neighbours(rows, self.calibration.scores(ranking.signals))
