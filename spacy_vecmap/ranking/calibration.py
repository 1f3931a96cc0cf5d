"""From the ranker's order to the chance that each candidate is right."""

from dataclasses import dataclass

import numpy as np

from spacy_vecmap.ranking.features import Evidence
from spacy_vecmap.ranking.ranker import Ranker, minimise, softmax

SIGNALS = ("cosine", "margin", "edit", "borrowed")
PRIOR = np.array([[-1.5, 0.5, 0, 0, 0, -2], [-1.5, 0.7, 0, 0, 0, -2]])
"""Cautious weights for the first candidate and for the rest: constant, log-odds, `SIGNALS`."""
PRIOR_STRENGTH = np.array([0.1, 4, 0.1, 0.1, 0.5, 1])
CALIBRATED_PLACES = 10


@dataclass(frozen=True)
class Ordered:
    """Shortlists in the ranker's order, with case variants of one meaning merged."""

    order: np.ndarray  # (n, k) places on the shortlist
    valid: np.ndarray  # (n, k)
    signals: np.ndarray  # (n, k, 2 + len(SIGNALS))

    @classmethod
    def by(cls, ranker: Ranker, evidence: Evidence) -> "Ordered":
        p = np.where(evidence.valid, softmax(ranker.logits(evidence)), 0)
        same = evidence.same[:, :, None] == evidence.same[:, None]
        shares = np.einsum("nij,nj->ni", same, p, dtype=np.float32)
        is_best_variant = (same * p[:, None]).argmax(axis=2) == np.arange(p.shape[1])
        shares = np.where(evidence.valid & is_best_variant, shares.clip(1e-12, 0.9995), 0)
        order = np.argsort(-shares, axis=1, kind="stable")
        log_odds = np.log(shares + 1e-12) - np.log1p(-shares)
        signals = np.stack(
            [np.ones_like(shares), log_odds, *map(evidence.feature, SIGNALS)], axis=2
        )
        words = np.arange(len(order))[:, None]
        return cls(order, shares[words, order] > 0, signals[words, order])

    def arrange(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.order, axis=1)


@dataclass(frozen=True)
class Calibration:
    """Logistic regressions on held-out words.

    Those include words with no right candidate, so a word's scores need not add up to one.
    """

    weights: np.ndarray  # as PRIOR
    ceiling: float

    @classmethod
    def cautious(cls) -> "Calibration":
        """What `fit` gives with no word to learn from."""
        return cls(PRIOR, 1 / 3)

    @classmethod
    def fit(cls, ordered: Ordered, right: np.ndarray, trust: float = 1.0) -> "Calibration":
        """`trust` is the chance that an answer which counts as right really is."""
        right = ordered.arrange(right)
        weights = []
        for places, prior in zip((slice(1), slice(1, CALIBRATED_PLACES)), PRIOR, strict=True):
            valid = ordered.valid[:, places]
            weights.append(
                _logistic(ordered.signals[:, places][valid], right[:, places][valid], prior)
            )
        hits = int(right[:, 0].sum())
        # A few successes cannot vouch for a high score.
        return cls(np.array(weights), trust * (hits + 1) / (hits + 3))

    def scores(self, ordered: Ordered) -> np.ndarray:
        """(n, k), never rising along a row."""
        logits = (ordered.signals * self.weights[1]).sum(axis=2)
        logits[:, 0] = (ordered.signals[:, 0] * self.weights[0]).sum(axis=1)
        return np.minimum.accumulate(self.ceiling * _sigmoid(logits), axis=1).astype(np.float32)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


def _logistic(x: np.ndarray, y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, pull = x @ weights, PRIOR_STRENGTH * (weights - prior)
        loss = (np.logaddexp(0, logits) - y * logits).sum() + pull @ (weights - prior) / 2
        return loss, x.T @ (_sigmoid(logits) - y) + pull

    return minimise(objective, prior)
