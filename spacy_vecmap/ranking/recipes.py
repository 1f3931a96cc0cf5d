"""Choosing how to fit the map, by how well each way finds partners that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from spacy_vecmap.numerics import contrastive, solvers
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.search import csls
from spacy_vecmap.numerics.self_learning import united
from spacy_vecmap.numerics.solvers import Solver
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking.evaluation import reciprocal_ranks
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.ranker import Ranker

WHITENINGS = (
    partial(solvers.whitened, ridge=2.0, reweight=0.5, dewhiten=0.2),
    partial(solvers.whitened, ridge=2.0, reweight=0.5, dewhiten=1.0),
    partial(solvers.whitened, ridge=0.001, reweight=0.5, dewhiten=0.0),
)
"""For two languages; for noisy spaces such as baskets; for spaces that match almost exactly."""
CLOSED_FORMS: dict[str, list[tuple[str, Solver]]] = {
    "least_squares": [("least_squares", solvers.least_squares)],
    "sgd": [("sgd", solvers.least_squares)],  # its optimum stands in for it on held-out words
    "procrustes": [("procrustes", solvers.procrustes)],
    "whitened": [("whitened", solver) for solver in WHITENINGS],
}
CLOSED_FORMS["contrastive"] = CLOSED_FORMS["whitened"]
CLOSED_FORMS["auto"] = [
    m for name in ("whitened", "least_squares", "procrustes") for m in CLOSED_FORMS[name]
]

TRIAL_CANDIDATES, TRIAL_REFERENCE, TRIAL_WORDS = 10_000, 4000, 700
CONTRASTIVE_FROM = 200  # pairs
TOLERANCE = 0.01  # of mean reciprocal rank: about the noise between two equal recipes
NOISE = 0.5  # over the root of a quiz's words: two standard errors of a difference between maps
RANKERS_GAIN = 0.1  # of the errors: a trial by CSLS underrates a trained map by about this much
SHARPNESS = 1.25  # the power of the singular values at the start of training


@dataclass(frozen=True)
class Recipe:
    method: str
    closed_form: Solver
    induced: np.ndarray
    """Pairs that self-learning found, to train on beside the given ones."""
    prior: Ranker = field(default_factory=Ranker.geometric)
    """What the ranker knows before it sees the given pairs."""

    def solve(self, problem: Problem, pairs: np.ndarray, rng: np.random.Generator) -> LinearMap:
        data = problem.source, problem.target, pairs
        if self.method == "sgd":
            return solvers.sgd(*data, rng)
        if self.method == "contrastive":
            # A sharper start leaves the shared space with few strong dimensions, for the search.
            start = partial(self.closed_form, reweight=SHARPNESS)  # type: ignore[call-arg]
            return contrastive.refine(start(*data), *data, rng)
        return self.closed_form(*data)


def trial(problem: Problem, linear: LinearMap, quiz: Quiz) -> float:
    """Mean reciprocal rank by CSLS among frequent candidates: quick, and good for comparing."""
    reference = linear.source(problem.source.raw[:TRIAL_REFERENCE])
    search = partial(csls, reference=reference)
    return reciprocal_rank(
        problem, quiz, linear.source, linear.target, lambda x, z: search(x, z).rows
    )


def reciprocal_rank(
    problem: Problem,
    quiz: Quiz,
    project_source: Callable[[np.ndarray], np.ndarray],
    project_target: Callable[[np.ndarray], np.ndarray],
    search: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> float:
    """The quiz's mean reciprocal rank among the frequent candidates and its own answers."""
    partners = problem.pairs[np.isin(problem.pairs[:, 0], quiz.rows), 1]
    pool = np.union1d(np.arange(min(TRIAL_CANDIDATES, len(problem.target))), partners)
    queries = project_source(problem.source.raw[quiz.rows])
    found = pool[search(queries, project_target(problem.target.raw[pool]))]
    ranks = reciprocal_ranks(quiz.mark(found, problem.target_words.keys))
    return float(ranks[quiz.fair].mean()) if quiz.fair.any() else 0.0


def best_closed_form(problem: Problem, method: str, folds: list[Quiz]) -> tuple[Recipe, float]:
    """The method's best closed form, and its score. The first of equals wins."""
    quizzes = folds[::-1][: -(-TRIAL_WORDS // len(folds[0]))] if folds else []

    def score(solve: Solver) -> float:
        maps = (
            solve(problem.source, problem.target, quiz.unseen(problem.pairs)) for quiz in quizzes
        )
        return sum(map(partial(trial, problem), maps, quizzes)) / max(len(quizzes), 1)

    scores = side_by_side(score, [solve for _, solve in CLOSED_FORMS[method]])
    best = int(np.argmax(scores))
    return Recipe(*CLOSED_FORMS[method][best], problem.pairs[:0]), float(scores[best])


def does_no_harm(problem: Problem, recipe: Recipe, quiz: Quiz) -> bool:
    """Whether the quiz's words are found as well with the recipe's induced pairs as without."""
    seen = quiz.unseen(problem.pairs)
    before, after = (
        trial(problem, recipe.closed_form(problem.source, problem.target, pairs), quiz)
        for pairs in (seen, united(seen, recipe.induced))
    )
    return after >= before - max(2 * TOLERANCE, NOISE / np.sqrt(len(quiz)))


def trained(
    problem: Problem,
    recipe: Recipe,
    method: str,
    known: np.ndarray,
    quiz: Quiz,
    rng: np.random.Generator,
) -> tuple[Recipe, LinearMap]:
    """The recipe with contrastive training, if that is asked for or does no harm on the quiz.

    Also returns the map that the recipe gives without the quiz's known pairs.
    """
    pairs = united(quiz.unseen(known), recipe.induced)
    contrasted = replace(recipe, method="contrastive")
    if method == "contrastive":
        return contrasted, contrasted.solve(problem, pairs, rng)
    linear = recipe.closed_form(problem.source, problem.target, pairs)
    if method == "auto" and recipe.method == "whitened" and len(pairs) >= CONTRASTIVE_FROM:
        refined = contrasted.solve(problem, pairs, rng)
        score = trial(problem, linear, quiz)
        allowance = max(TOLERANCE, RANKERS_GAIN * (1 - score))
        if trial(problem, refined, quiz) >= score - allowance:
            return contrasted, refined
    return recipe, linear
