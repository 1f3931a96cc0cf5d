"""Self-learning in which the ranker chooses the pairs, among each side's frequent words.

Mutual neighbours repeat the map's own mistakes. The ranker also weighs spelling and frequency, so
its surest answers teach a map something that it did not know.
"""

from dataclasses import replace

import numpy as np

from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.self_learning import united
from spacy_vecmap.ranking.assembly import build_retriever
from spacy_vecmap.ranking.examiner import MIN_INDUCED, Examiner, taught
from spacy_vecmap.ranking.guessing import surest_guesses
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.recipes import Recipe
from spacy_vecmap.ranking.retriever import Candidates

ASKED_WORDS, KEPT_SHARE = 22_000, 0.4


class Induction:
    def __init__(self, problem: Problem, linear: LinearMap, pairs: np.ndarray) -> None:
        self.problem, self.pool = problem, problem.target_words
        self.candidates = Candidates.of(self.pool, problem.target)
        self.retriever = build_retriever(problem, linear, self.pool, "reranked", pairs)

    def pairs(self, ranker: Ranker, at_least: int = 0) -> np.ndarray:
        asked = np.arange(min(ASKED_WORDS, len(self.problem.source)))
        count = max(at_least, int(KEPT_SHARE * min(len(asked), len(self.pool))))
        return surest_guesses(self.problem, self.retriever, self.candidates, ranker, asked, count)


def reinduced(
    problem: Problem, recipe: Recipe, known: np.ndarray, folds: list[Quiz], rng: np.random.Generator
) -> Recipe:
    """The recipe with the ranker's pairs in place of its own, and with what its own could teach."""
    if len(recipe.induced) < MIN_INDUCED:
        return recipe
    pairs = united(known, recipe.induced)
    step = Induction(problem, recipe.closed_form(problem.source, problem.target, pairs), pairs)
    examiner = Examiner(problem, recipe, pairs, step.pool, step.candidates, step.retriever, rng)
    prior = examiner.lessons_of_induced_pairs()
    ranker = taught(prior, examiner.sit(folds), rng)
    return replace(recipe, induced=step.pairs(ranker, len(recipe.induced)), prior=prior)
