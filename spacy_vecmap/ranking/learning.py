"""Training the ranker and its calibration on marked shortlists."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from spacy_vecmap.numerics.threads import one_thread
from spacy_vecmap.ranking.calibration import Calibration, Ordered, sigmoid
from spacy_vecmap.ranking.features import ENDING_SLOTS, NAMES, Evidence
from spacy_vecmap.ranking.ranker import Ranker, softmax

HIDDEN_UNITS, HIDDEN_FROM = 16, 1500  # words to learn from
PENALTY, HIDDEN_PENALTY, ENDING_PENALTY = 8.0, 8.0, 7.0
ITERATIONS = 35

PRIOR = np.array([[-1.5, 0.5, 0, 0, 0, -2], [-1.5, 0.7, 0, 0, 0, -2]])
"""Cautious weights for the first candidate and for the rest: constant, log-odds, `SIGNALS`."""
PRIOR_STRENGTH = np.array([0.1, 4, 0.1, 0.1, 0.5, 1])
CALIBRATED_PLACES = 10
REFIT_SHARPNESS, REFIT_LIFT = 1.15, 0.1
CAUTIOUS = Calibration(PRIOR, 1 / 3)
"""What `calibrate` gives with no word to learn from."""

Marked = tuple[Evidence, np.ndarray]
"""Shortlists, and which of their candidates (n, k) are right."""


def learn(
    prior: Ranker,
    parts: Sequence[Marked],
    rng: np.random.Generator,
    features: Collection[str] = NAMES,
    hidden: bool = True,
) -> Ranker:
    """Add to the prior what makes the right candidates likely under a softmax.

    Every new weight is pulled to zero, so evidence that means nothing leaves the prior as it is.
    """
    if not any(right.any() for _, right in parts):
        return prior
    evidence, right = Evidence.joined([e for e, _ in parts]), np.vstack([r for _, r in parts])
    answerable = np.flatnonzero(right.any(axis=1))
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
    a, w, b, v, e = unpack(_minimise(objective, start))
    by_slot = np.zeros(ENDING_SLOTS, np.float32)
    by_slot[slots] = e
    return prior + Ranker(a * scale, (w * scale).T, b - (w * scale) @ mean, v, by_slot)


def calibrate(ordered: Ordered, right: np.ndarray, trust: float = 1.0) -> Calibration:
    """`trust` is the chance that an answer which counts as right really is."""
    right, weights = ordered.arrange(right), []
    for places, prior in zip((slice(1), slice(1, CALIBRATED_PLACES)), PRIOR, strict=True):
        valid = ordered.valid[:, places]
        weights.append(_logistic(ordered.signals[:, places][valid], right[:, places][valid], prior))
    hits = int(right[:, 0].sum())  # a few successes cannot vouch for a high score
    return Calibration(np.array(weights), trust * (hits + 1) / (hits + 3))


def after_refit(calibration: Calibration) -> Calibration:
    """The final ranker, and as a rule the map, learn from the examined words too.

    They are right more often at the same signals. The size of that was measured on training splits.
    """
    weights = REFIT_SHARPNESS * calibration.weights
    weights[0, 0] += REFIT_LIFT
    return Calibration(weights, calibration.ceiling)


def _logistic(x: np.ndarray, y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, pull = x @ weights, PRIOR_STRENGTH * (weights - prior)
        loss = (np.logaddexp(0, logits) - y * logits).sum() + pull @ (weights - prior) / 2
        return loss, x.T @ (sigmoid(logits) - y) + pull

    return _minimise(objective, prior)


def _minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray
) -> np.ndarray:
    with one_thread():  # or NumPy's and SciPy's BLAS threads spin against each other
        options = {"maxiter": ITERATIONS}
        return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
