"""A small listwise ranker: linear, with one hidden layer where there are pairs enough for it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from spacy_vecmap.ranking.features import ENDING_SLOTS, NAMES, Evidence

GEOMETRY_WEIGHT = 30.0  # logits for each unit of CSLS, before anything is learned
HIDDEN_UNITS, HIDDEN_FROM = 16, 1500  # words to learn from
PENALTY, HIDDEN_PENALTY, ENDING_PENALTY = 2.0, 4.0, 5.0
ITERATIONS = 60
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


def learn(
    prior: Ranker,
    evidence: Evidence,
    right: np.ndarray,
    rng: np.random.Generator,
    features: Collection[str] = NAMES,
    hidden: bool = True,
) -> Ranker:
    """Add to the prior what makes the right candidates (n, k) likely under a softmax.

    Every new weight is pulled to zero, so evidence that means nothing leaves the prior as it is.
    """
    from scipy.sparse import csr_array

    answerable = np.flatnonzero(right.any(axis=1))
    if not len(answerable):
        return prior
    evidence, right = evidence[answerable], right[answerable]
    offset, x = prior.logits(evidence), evidence.values.reshape(-1, len(NAMES))
    mean = x.mean(axis=0)
    scale = np.isin(NAMES, list(features)) / (x.std(axis=0) + np.float32(0.01))
    x = ((x - mean) * scale).T.copy()
    slots, columns = np.unique(evidence.endings, return_inverse=True)
    starts = np.arange(0, columns.size + 1, evidence.endings.shape[2])
    endings = csr_array((np.ones(columns.size, np.float32), columns.ravel(), starts))

    units = HIDDEN_UNITS if hidden and len(answerable) >= HIDDEN_FROM else 0
    sizes = [len(NAMES), units * len(NAMES), units, units, len(slots)]
    penalties = np.repeat([PENALTY, HIDDEN_PENALTY, 0, HIDDEN_PENALTY, ENDING_PENALTY], sizes)

    def unpack(weights: np.ndarray) -> list[np.ndarray]:
        a, w, b, v, e = np.split(weights.astype(np.float32), np.cumsum(sizes)[:-1])
        return [a, w.reshape(units, len(NAMES)), b, v, e]

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        a, w, b, v, e = unpack(weights)
        h = np.maximum(w @ x + b[:, None], 0)
        p = softmax(offset + (a @ x + v @ h + endings @ e).reshape(right.shape))
        chances = (p * right).sum(axis=1, keepdims=True)
        d = (p - p * right / chances).ravel()
        dh = (h > 0) * d
        gradient = np.r_[
            x @ d, (v[:, None] * (dh @ x.T)).ravel(), v * dh.sum(axis=1), h @ d, d @ endings
        ]
        loss = -np.log(chances).sum(dtype=float) + penalties @ weights**2 / 2
        return loss, gradient + penalties * weights

    start = rng.normal(0, 0.1, sum(sizes)) * np.repeat([0, 1, 1, 1, 0], sizes)
    a, w, b, v, e = unpack(minimise(objective, start))
    by_slot = np.zeros(ENDING_SLOTS, np.float32)
    by_slot[slots] = e
    return prior + Ranker(a * scale, (w * scale).T, b - (w * scale) @ mean, v, by_slot)


def minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray
) -> np.ndarray:
    from scipy.optimize import minimize

    # NumPy and SciPy each bring a BLAS, and the two sets of threads would spin against each other.
    with threadpool_limits(1):
        return minimize(
            objective, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}
        ).x
