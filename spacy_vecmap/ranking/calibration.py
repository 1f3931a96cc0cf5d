"""From the ranker's order to the chance that each candidate is right."""

from dataclasses import dataclass

import numpy as np

from spacy_vecmap.ranking.features import Evidence
from spacy_vecmap.ranking.ranker import Ranker, softmax

SIGNALS = ("cosine", "margin", "edit", "borrowed")


@dataclass(frozen=True)
class Ordered:
    """Shortlists in the ranker's order, with case variants of one meaning merged."""

    order: np.ndarray  # (n, k) places on the shortlist
    valid: np.ndarray  # (n, k)
    signals: np.ndarray  # (n, k, 2 + len(SIGNALS))

    @classmethod
    def by(cls, ranker: Ranker, evidence: Evidence) -> "Ordered":
        p = np.where(evidence.valid, softmax(ranker.logits(evidence)), 0)
        words = np.arange(len(p))[:, None]
        by_share = np.argsort(-p, axis=1, kind="stable") + words * p.shape[1]
        meanings = (evidence.same + (words << 32)).ravel()[by_share.ravel()]
        _, first, group = np.unique(meanings, return_index=True, return_inverse=True)
        shares = np.zeros(p.shape, np.float32)  # a meaning's whole share goes to its best variant
        shares.ravel()[by_share.ravel()[first]] = np.bincount(group, p.ravel()[by_share.ravel()])
        shares = np.where(evidence.valid & (shares > 0), shares.clip(1e-12, 0.9995), 0)
        order = np.argsort(-shares, axis=1, kind="stable")
        log_odds = np.log(shares + 1e-12) - np.log1p(-shares)
        signals = np.stack(
            [np.ones_like(shares), log_odds, *map(evidence.feature, SIGNALS)], axis=2
        )
        return cls(order, shares[words, order] > 0, signals[words, order])

    def arrange(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.order, axis=1)


@dataclass(frozen=True)
class Calibration:
    """Logistic regressions on held-out words.

    Those include words with no right candidate, so a word's scores need not add up to one.
    """

    weights: np.ndarray  # for the first candidate and for the rest: constant, log-odds, SIGNALS
    ceiling: float

    def scores(self, ordered: Ordered) -> np.ndarray:
        """(n, k), never rising along a row."""
        logits = (ordered.signals * self.weights[1]).sum(axis=2)
        logits[:, 0] = (ordered.signals[:, 0] * self.weights[0]).sum(axis=1)
        return np.minimum.accumulate(self.ceiling * sigmoid(logits), axis=1).astype(np.float32)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2
