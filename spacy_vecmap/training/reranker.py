"""Training the ranker, calibrating its scores, and estimating how often it is right."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from spacy_vecmap.model.evaluation import CUTOFFS, Evaluation, calibration_error
from spacy_vecmap.model.features import ENDING_SLOTS, NAMES, Features
from spacy_vecmap.model.reranker import SIGNALS, Calibration, Ranker, Reranker
from spacy_vecmap.numerics.lbfgs import minimise
from spacy_vecmap.numerics.network import Network, listwise_loss, sigmoid
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.training.data import FOLDS, Fold, gain
from spacy_vecmap.training.shortlists import LabelledShortlists, Shortlister

HIDDEN_UNITS = 32  # in all the rankers that are averaged
HIDDEN_FROM = 500  # words; with fewer to learn from, a hidden layer overfits
PENALTY = 16.0  # on every weight's square; tuned on splits of the training dictionaries
AVERAGED_PENALTY = 11.0  # as averaging steadies rankers too; each gets its words' share of it
LEARNED_FROM = 30  # words; the penalty would leave the prior as it is with fewer
HALVES_FROM = 3000  # words; half of so many teach a ranker almost as well as all
ITERATIONS = 35  # of L-BFGS; held-out accuracy has settled by then
CAUTIOUS = np.array([[-1.5, 0.5, 0, 0, 0, 0, -2], [-1.5, 0.7, 0, 0, 0, 0, -2]], np.float32)
"""The calibration's weights before any word is seen."""
CAUTION = np.array([0.1, 4, 4, 0.1, 0.1, 0.5, 1])  # how hard each weight is pulled back to those
USUAL = Calibration(
    np.array([[-2.6, 0.55, 0, 2.8, 0, 0, 0], [-1.6, 0.55, 0, 0, 0, 0, 0]], "f"), 0.9, 0.1
)
"""For a map with no pair to test on: what held-out training words gave for several such maps."""


def fit_reranker(
    shortlister: Shortlister, folds: list[Fold], seed: int
) -> tuple[Reranker, Evaluation | None]:
    """Cross-validation: each fold is ranked by a ranker that learned from the other folds.

    The mean of those rankers is the final one.
    """
    prior, reference = shortlister.config.prior, shortlister.data.reference_spellings
    if not folds:
        has_few_pairs = len(shortlister.config.known) or not len(shortlister.config.induced)
        return Reranker(
            prior, Calibration(CAUTIOUS, 1 / 3, 0.1) if has_few_pairs else USUAL, reference
        ), None
    parts = shortlister.out_of_fold(folds, seed)
    words = sum(len(fold.rows) for fold in folds)
    turns, teaching = 2 if words >= HALVES_FROM else len(parts), parts * (words >= LEARNED_FROM)

    def taught(turn: int) -> Ranker:
        others = [part for i, part in enumerate(teaching) if i % turns != turn]
        penalty = AVERAGED_PENALTY * (1 - 1 / turns)
        return learn(prior, others, seed + turn, units=HIDDEN_UNITS // turns, penalty=penalty)

    steps = thread_map(taught, range(turns))
    ranker = sum((step * (1 / turns) for step in steps), prior)
    rankers = [prior + steps[i % turns] for i in range(len(parts))]
    if gain(-_losses([prior] * len(parts), parts), -_losses(rankers, parts)) <= 0:
        ranker, rankers = prior, [prior] * len(parts)

    signals, valid, right = map(np.concatenate, zip(*map(_ranked, rankers, parts), strict=True))
    calibration = calibrate(signals, valid, right)
    reranker, fair = Reranker(ranker, calibration, reference), np.hstack([f.fair for f in folds])
    if not fair.any():
        return reranker, None
    scores = calibration.scores(signals)[:, 0]
    held_out = Evaluation.of(right[fair], scores[fair], int(fair.sum()), calibrated=False)
    # A calibration fits its own words, so its error too is measured out of fold.
    for fold in np.split(np.arange(len(fair)), np.cumsum([len(f.fair) for f in folds])[:-1]):
        others = calibrate(*(np.delete(a[:, :1], fold, axis=0) for a in (signals, valid, right)))
        scores[fold] = others.scores(signals[fold])[:, 0]
    error = calibration_error(scores[fair], right[fair, 0])
    return reranker, replace(held_out, calibration_error=error)


def _ranked(ranker: Ranker, part: LabelledShortlists) -> tuple[np.ndarray, ...]:
    """The signals of each word's first ten places, which are filled, and which are right."""
    ranking = ranker.order(part.features)
    arrays = ranking.signals, ranking.valid, ranking.arrange(part.right) & ranking.valid
    return tuple(array[:, : max(CUTOFFS)] for array in arrays)


def _losses(rankers: Sequence[Ranker], parts: Sequence[LabelledShortlists]) -> np.ndarray:
    logits = np.vstack([r.logits(part.features) for r, part in zip(rankers, parts, strict=True)])
    right = np.vstack([part.right for part in parts])
    return listwise_loss(logits[right.any(axis=1)], right[right.any(axis=1)])[0]


def learn(
    prior: Ranker,
    parts: Sequence[LabelledShortlists],
    seed: int,
    names: Collection[str] = NAMES,
    units: int = 0,
    penalty: float = PENALTY,
) -> Ranker:
    """What to add to the prior, to make the right candidates likely under a softmax.

    Every new weight is pulled to zero, so features that mean nothing leave the prior as it is.
    """
    if not any(part.right.any() for part in parts):
        return Ranker.geometric(0)
    right = np.vstack([part.right for part in parts])
    answerable = np.flatnonzero(right.any(axis=1))
    features = Features.joined([part.features for part in parts])[answerable]
    x = features.values.reshape(-1, len(NAMES))
    mean, scale = x.mean(axis=0), np.isin(NAMES, list(names)) / (x.std(axis=0) + np.float32(0.01))
    is_used = np.bincount(features.endings.ravel(), minlength=ENDING_SLOTS) > 0
    columns = (np.cumsum(is_used, dtype=np.int32) - 1)[features.endings]
    starts = np.arange(0, columns.size + 1, features.endings.shape[2], dtype=np.int32)
    endings = csr_array((np.ones(columns.size, np.float32), columns.ravel(), starts))

    units *= len(answerable) >= HIDDEN_FROM
    loss = RankerLoss(
        (x - mean) * scale, endings, prior.logits(features), right[answerable], units, penalty
    )
    start = np.random.default_rng(seed).normal(0, np.repeat([0, 0.1, 0.1, 0.1, 0], loss.sizes))
    network, weights = loss.unpack(minimise(loss, start.astype(np.float32), ITERATIONS))
    by_slot = np.zeros(ENDING_SLOTS, np.float32)
    by_slot[is_used] = weights
    return Ranker(network.on_raw_features(mean, scale), by_slot)


class RankerLoss:
    """The penalised listwise loss and its gradient, by all of a ranker's weights in one vector."""

    def __init__(
        self,
        x: np.ndarray,
        endings: csr_array,
        offset: np.ndarray,
        right: np.ndarray,
        units: int,
        penalty: float,
    ) -> None:
        self.x, self.endings, self.offset, self.right = x, endings, offset, right
        self.sizes = [x.shape[1], x.shape[1] * units, units, units, endings.shape[1]]
        self.penalties = np.repeat(penalty * np.array([1, 1, 0, 1, 1], x.dtype), self.sizes)

    def unpack(self, weights: np.ndarray) -> tuple[Network, np.ndarray]:
        a, w, b, v, e = np.split(weights, np.cumsum(self.sizes)[:-1])
        return Network(a, w.reshape(len(a), len(b)), b, v), e

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        network, by_ending = self.unpack(weights)
        units = network.units(self.x)
        logits = self.x @ network.linear + units @ network.output + self.endings @ by_ending
        losses, d = listwise_loss(self.offset + logits.reshape(self.right.shape), self.right)
        parts = *network.gradient(self.x, units, d.ravel()), d.ravel() @ self.endings
        pull = self.penalties * weights
        return losses.sum(dtype=float) + pull @ weights / 2, np.concatenate(parts, None) + pull


def calibrate(signals: np.ndarray, valid: np.ndarray, right: np.ndarray) -> Calibration:
    weights = [
        _logistic(signals[:, places][valid[:, places]], right[:, places][valid[:, places]], prior)
        for places, prior in zip((slice(1), slice(1, None)), CAUTIOUS, strict=True)
    ]
    # A few successes cannot vouch for a high score, and the folds' maps share most of their pairs.
    hits = int(right[:, 0].sum()) / FOLDS
    borrowed = float(signals[right[:, 0], 0, SIGNALS.index("borrowed")].sum()) / FOLDS
    ceilings = (hits + 1) / (hits + 3), (borrowed + 0.3) / (borrowed + 3)  # one in ten, untested
    return Calibration(np.array(weights, np.float32), *ceilings)


def _logistic(x: np.ndarray, y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, pull = x @ weights, CAUTION * (weights - prior)
        loss = (np.logaddexp(0, logits) - y * logits).sum() + pull @ (weights - prior) / 2
        return loss, x.T @ (sigmoid(logits) - y) + pull

    return minimise(objective, prior.astype(float), ITERATIONS)
