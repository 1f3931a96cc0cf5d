"""Where a fit starts: from a dictionary, from the keys that the sides share, or from structure."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.self_learning import self_learn, united
from spacy_vecmap.numerics.structure import seeds_from_structure
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.recipes import CLOSED_FORMS, Recipe, best_closed_form, improved

MIN_SHARED = 12
SAME_KEYS_AMONG = 2000
MEANINGFUL = 0.02  # mean reciprocal rank above chance, from which shared keys are of use


@dataclass(frozen=True)
class Start:
    name: str
    recipe: Recipe
    known: np.ndarray
    """Pairs that are taken as true."""
    folds: list[Quiz] = field(default_factory=list)
    unseen_map: LinearMap | None = None
    """What the recipe gives without the first fold."""
    is_believable: bool = True

    @cached_property
    def pairs(self) -> np.ndarray:
        return united(self.known, self.recipe.induced)


def from_dictionary(problem: Problem, method: str, rng: np.random.Generator) -> Start:
    folds, unseen_map = problem.folds(problem.all_pairs, rng), None
    recipe = best_closed_form(problem, method, folds)[0]
    if folds:
        recipe, unseen_map = improved(problem, recipe, method, folds[0], rng)
    return Start("dictionary", recipe, problem.pairs, folds, unseen_map)


def from_nothing(problem: Problem, method: str, rng: np.random.Generator) -> Start:
    """The problem's pairs are the shared keys, which may mean everything, something or nothing."""
    folds, none = problem.folds(problem.pairs, rng), problem.pairs[:0]
    smallest = min(problem.source_words.count, problem.target_words.count, SAME_KEYS_AMONG)
    mostly_shared = 2 * (problem.pairs < SAME_KEYS_AMONG).all(axis=1).sum() > smallest
    if len(problem.pairs) < MIN_SHARED:
        are_useful = mostly_shared
    else:
        chance = 3 / len(problem.target)
        score = best_closed_form(problem, "procrustes", folds)[1]
        are_useful = score >= min(0.5, MEANINGFUL + 2 * chance)

    if are_useful and mostly_shared:
        return replace(from_dictionary(problem, method, rng), name="shared keys")
    if are_useful:
        recipe, seeds, found = best_closed_form(problem, method, folds)[0], problem.pairs, True
    else:
        forms = CLOSED_FORMS[method]  # the second whitening is the one for noisy pairs
        recipe = Recipe(*forms[min(1, len(forms) - 1)], none)
        seeds, found = seeds_from_structure(problem.source, problem.target, rng)
    if found:
        seeds = self_learn(recipe.closed_form, problem.source, problem.target, seeds, False)
    # `auto` stays with the closed form: training would only learn the induced pairs' mistakes.
    recipe = replace(
        recipe, induced=seeds, method=method if method == "contrastive" else recipe.method
    )
    return Start("shared keys" if are_useful else "structure", recipe, none, is_believable=found)
