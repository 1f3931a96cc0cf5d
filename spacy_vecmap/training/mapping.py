"""Choosing how to fit the map, by how well each way finds partners that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from spacy_vecmap.model.evaluation import reciprocal_ranks
from spacy_vecmap.model.reranker import Ranker
from spacy_vecmap.numerics import contrastive, solvers
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.search import top_k, top_k_by_csls
from spacy_vecmap.numerics.self_learning import united
from spacy_vecmap.numerics.solvers import Solver
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.training.data import TESTABLE, Fold, TrainingData, gain

WHITENINGS: list[tuple[str, Solver]] = [
    ("whitened", partial(solvers.whitened, ridge=2.0, dewhiten=0.2)),  # two languages
    ("whitened", partial(solvers.whitened, ridge=2.0, dewhiten=1.0)),  # noisy spaces, as baskets
    ("whitened", partial(solvers.whitened, ridge=0.001, dewhiten=0.0)),  # an almost exact match
]
CLOSED_FORMS: dict[str, list[tuple[str, Solver]]] = {
    "least_squares": [("least_squares", solvers.least_squares)],
    "sgd": [("sgd", solvers.least_squares)],  # its optimum stands in for it on held-out words
    "procrustes": [("procrustes", solvers.procrustes)],
    "whitened": WHITENINGS,
    "contrastive": WHITENINGS,
}
CLOSED_FORMS["auto"] = WHITENINGS + CLOSED_FORMS["least_squares"] + CLOSED_FORMS["procrustes"]

TRIAL_CANDIDATES, TRIAL_REFERENCE, TRIAL_WORDS = 6000, 2500, 700  # enough to compare two maps
LEAST_TRIAL_WORDS, FIRST_TRIAL_WORDS = 100, 200  # these tell a map that is clearly worse
ENOUGH_TRIAL_WORDS = 420  # a further fold would seldom change the choice
SOUND = 0.5  # a mean reciprocal rank in a trial, far above those of maps that get a warning
NEARLY_PERFECT = 0.995  # a mean reciprocal rank that leaves nothing to try for
SHARPNESS = 1.5
"""The power of the singular values that leaves the shared space with few strong dimensions. The
search then scans half as many, and the ranker makes up for the blunter cosines."""


@dataclass(frozen=True)
class MapConfig:
    """How to fit the map, and on which pairs."""

    method: str
    closed_form: Solver
    known: np.ndarray
    """Pairs that are taken as true."""
    induced: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))
    """Pairs that self-learning found."""
    prior: Ranker = field(default_factory=Ranker.geometric)
    """What the ranker knows before it sees the known pairs."""

    def pairs(self, without: Fold | None = None) -> np.ndarray:
        pairs = united(self.known, self.induced)
        return without.others(pairs) if without else pairs

    def solve(self, data: TrainingData, seed: int, without: Fold | None = None) -> LinearMap:
        given, rng = (data.source, data.target, self.pairs(without)), np.random.default_rng(seed)
        if self.method == "sgd" and without is None:
            return solvers.sgd(*given, rng)
        if self.method == "contrastive":
            return contrastive.refine(self.sharpened().closed_form(*given), *given, rng)
        return self.closed_form(*given)

    def sharpened(self) -> "MapConfig":
        if self.method not in ("whitened", "contrastive"):
            return self
        sharper = partial(self.closed_form, reweight=SHARPNESS)  # type: ignore[call-arg]
        return replace(self, closed_form=sharper)


def trial(data: TrainingData, linear: LinearMap, fold: Fold) -> np.ndarray:
    """The fold's reciprocal ranks by CSLS: quick, and good for comparing."""
    reference = linear.source(data.source.raw[:TRIAL_REFERENCE])
    return ranks_of(
        data, fold, lambda x, z: top_k_by_csls(linear.source(x), linear.target(z), reference)
    )


def ranks_of(
    data: TrainingData, fold: Fold, search: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """The fair words' reciprocal ranks among the frequent candidates and the fold's own answers."""
    partners = data.pairs[np.isin(data.pairs[:, 0], fold.rows), 1]
    pool = np.union1d(np.arange(min(TRIAL_CANDIDATES, len(data.target))), partners)
    found = pool[search(data.source.raw[fold.rows], data.target.raw[pool])]
    return reciprocal_ranks(fold.label(found, data.target_words.keys))[fold.fair]


def best_closed_form(data: TrainingData, method: str, folds: list[Fold]) -> tuple[MapConfig, float]:
    """The method's best closed form, and its mean reciprocal rank.

    The first is usually the best, so another must beat it by a standard error. One that has fallen
    behind by as much is tried no further.
    """
    configs = [MapConfig(name, solver, data.pairs) for name, solver in CLOSED_FORMS[method]]
    ranks = {i: np.zeros(0) for i in range(len(configs))}

    def extend(fold: Fold, i: int) -> None:
        ranks[i] = np.append(ranks[i], trial(data, configs[i].solve(data, 0, fold), fold))

    for fold in reversed(folds):
        fold = fold.sample(TRIAL_WORDS - len(ranks[0]) if len(ranks[0]) else FIRST_TRIAL_WORDS)
        thread_map(partial(extend, fold), list(ranks))
        if len(first := ranks[0]) < LEAST_TRIAL_WORDS:
            continue
        ranks = {i: own for i, own in ranks.items() if gain(first, own) > -1}
        if len(ranks) == 1 or len(first) > ENOUGH_TRIAL_WORDS or first.mean() >= NEARLY_PERFECT:
            break
    means = {i: own.sum() / max(len(own), 1) for i, own in ranks.items()}
    best = max((i for i in ranks if not i or gain(ranks[0], ranks[i]) > 1), key=means.__getitem__)
    return configs[best], float(means[best])


def looks_sound(data: TrainingData, config: MapConfig, folds: list[Fold]) -> bool:
    """A quick look at a few held-out words, among too few candidates to estimate accuracy by."""
    if not folds:
        return False
    fold = folds[0].sample(LEAST_TRIAL_WORDS)
    linear = config.solve(data, 0, fold)
    ranks = ranks_of(data, fold, lambda x, z: top_k(linear.source(x), linear.target(z), 10).rows)
    return len(ranks) >= TESTABLE and ranks.mean() >= SOUND


def gain_on(fold: Fold, data: TrainingData, before: MapConfig, after: MapConfig) -> float:
    """How much better the second config finds the fold's partners, in standard errors."""
    return gain(*thread_map(lambda c: trial(data, c.solve(data, 0, fold), fold), (before, after)))
