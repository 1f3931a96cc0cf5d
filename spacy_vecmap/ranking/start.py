"""Where a fit starts: from a dictionary, from the keys that the sides share, or from structure."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.self_learning import united
from spacy_vecmap.numerics.structure import seeds_from_structure
from spacy_vecmap.ranking.induction import self_taught
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.recipes import (
    CLOSED_FORMS,
    Recipe,
    best_closed_form,
    does_no_harm,
    trained,
)

SELF_LEARNING_BELOW = 2500  # pairs
TOO_FEW_TO_RETRAIN = 0.04  # of the pairs, induced ones included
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

    def final_map(self, problem: Problem, rng: np.random.Generator) -> LinearMap:
        """The recipe on all the pairs. Training is not repeated for a negligible few more."""
        held_out = len(self.known) - len(self.folds[0].unseen(self.known)) if self.folds else 0
        is_nearly_all = held_out < TOO_FEW_TO_RETRAIN * len(self.pairs)
        if self.unseen_map and self.recipe.method == "contrastive" and is_nearly_all:
            return self.unseen_map
        return self.recipe.solve(problem, self.pairs, rng)


def from_dictionary(problem: Problem, method: str, rng: np.random.Generator) -> Start:
    folds = problem.folds(problem.all_pairs, rng)
    recipe = best_closed_form(problem, method, folds)[0]
    if not folds:
        return Start("dictionary", recipe, problem.pairs)
    if method in ("auto", "contrastive") and len(problem.pairs) < SELF_LEARNING_BELOW:
        grown = self_taught(problem, recipe, folds[0].unseen(problem.pairs), folds[1:], rng)
        recipe = grown if does_no_harm(problem, grown, folds[0]) else recipe
    recipe, unseen_map = trained(problem, recipe, method, problem.pairs, folds[0], rng)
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

    if not are_useful:
        return _from_structure(problem, method, rng)
    if mostly_shared:
        return replace(from_dictionary(problem, method, rng), name="shared keys")
    recipe = best_closed_form(problem, method, folds)[0]
    recipe = self_taught(problem, recipe, problem.pairs, [], rng)
    recipe, linear = trained(problem, recipe, method, none, folds[0], rng)
    return Start("shared keys", recipe, none, unseen_map=linear)


def _from_structure(problem: Problem, method: str, rng: np.random.Generator) -> Start:
    seeds, found = seeds_from_structure(problem.source, problem.target, rng)
    forms = CLOSED_FORMS[method]  # the second whitening is the one for noisy pairs
    recipe = Recipe(*forms[min(1, len(forms) - 1)], seeds)
    if found:
        recipe = self_taught(problem, recipe, seeds, [], rng)
    if method == "contrastive":  # `auto` has no pair here on which to check that training helps
        recipe = replace(recipe, method=method)
    return Start("structure", recipe, seeds[:0], is_believable=found)
