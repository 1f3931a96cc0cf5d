"""A small listwise ranker: linear, with one hidden layer where there are pairs enough for it."""

from dataclasses import dataclass, replace

import numpy as np

from spacy_vecmap.ranking.features import ENDING_SLOTS, NAMES, Evidence

GEOMETRY_WEIGHT = 30.0  # logits for each unit of CSLS, before anything is learned
EXCLUDED = np.float32(-1e4)


@dataclass(frozen=True)
class Ranker:
    linear: np.ndarray  # (features,)
    hidden: np.ndarray  # (features, units)
    hidden_bias: np.ndarray  # (units,)
    output: np.ndarray  # (units,)
    endings: np.ndarray  # (ENDING_SLOTS,)

    @classmethod
    def geometric(cls, weight: float = GEOMETRY_WEIGHT) -> "Ranker":
        """The ranker that has learned nothing, and follows CSLS."""
        linear = np.array([weight * (name == "behind_best") for name in NAMES], np.float32)
        none = np.zeros(0, np.float32)
        return cls(linear, none.reshape(len(NAMES), 0), none, none, np.zeros(ENDING_SLOTS, "f"))

    def __add__(self, other: "Ranker") -> "Ranker":
        return Ranker(
            self.linear + other.linear,
            np.hstack([self.hidden, other.hidden]),
            np.r_[self.hidden_bias, other.hidden_bias],
            np.r_[self.output, other.output],
            self.endings + other.endings,
        )

    def averaged_with(self, other: "Ranker") -> "Ranker":
        """The ranker whose logits are the mean of the two's."""
        both = self + other
        return replace(
            both, linear=both.linear / 2, output=both.output / 2, endings=both.endings / 2
        )

    def logits(self, evidence: Evidence) -> np.ndarray:
        logits = evidence.values @ self.linear + self.endings[evidence.endings].sum(axis=2)
        logits += np.maximum(evidence.values @ self.hidden + self.hidden_bias, 0) @ self.output
        return np.where(evidence.valid, logits, EXCLUDED)

    def loss(self, evidence: Evidence, right: np.ndarray) -> float:
        """Cross-entropy over the words that have a right candidate."""
        chances = (softmax(self.logits(evidence)) * right).sum(axis=1)[right.any(axis=1)]
        return float(-np.log(chances + 1e-9).sum())


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))
    return powers / powers.sum(axis=1, keepdims=True)
