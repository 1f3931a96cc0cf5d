"""Where a fit starts when there is no dictionary."""

from dataclasses import replace

import numpy as np

from spacy_vecmap.inputs.matching import Matches
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.numerics.self_learning import self_learn
from spacy_vecmap.numerics.structure import seeds_from_structure
from spacy_vecmap.ranking.problem import Problem
from spacy_vecmap.ranking.recipes import (
    CLOSED_FORMS,
    Recipe,
    best_closed_form,
)

MIN_SHARED = 12
SAME_KEYS_AMONG = 2000
MEANINGFUL = 0.02  # mean reciprocal rank above chance, from which shared keys are of use


def judge_shared_keys(
    problem: Problem, shared: Matches, source: Space, target: Space, rng: np.random.Generator
) -> str:
    """`same`: the keys name the same things. `hints`: some do. `none`: they are of no use."""
    frequent = sum(max(a.rank, b.rank) < SAME_KEYS_AMONG for a, b in shared.pairs)
    mostly_shared = 2 * frequent > min(len(source), len(target), SAME_KEYS_AMONG)
    if len(shared.pairs) < MIN_SHARED:
        return "same" if mostly_shared else "none"
    score = best_closed_form(problem, "procrustes", problem.folds(problem.pairs, rng))[1]
    if score < min(0.5, MEANINGFUL + 2 * 3 / len(problem.target)):  # chance is about 3 / candidates
        return "none"
    return "same" if mostly_shared else "hints"


def induced_recipe(
    problem: Problem, method: str, use_shared: bool, rng: np.random.Generator
) -> tuple[Recipe, bool]:
    """A recipe whose pairs are all induced, and whether they can be believed."""
    if use_shared:
        recipe = best_closed_form(problem, method, problem.folds(problem.pairs, rng))[0]
        seeds, found = problem.pairs, True
    else:
        name, solver = CLOSED_FORMS[method][min(1, len(CLOSED_FORMS[method]) - 1)]
        recipe = Recipe(name, solver, problem.pairs[:0])
        seeds, found = seeds_from_structure(problem.source, problem.target, rng)
    if found:
        seeds = self_learn(recipe.closed_form, problem.source, problem.target, seeds, False)
    # `auto` stays with the closed form: training would only learn the induced pairs' mistakes.
    method = "contrastive" if method == "contrastive" else recipe.method
    return replace(recipe, method=method, induced=seeds), found
