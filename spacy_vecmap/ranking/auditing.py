"""Ranking a dictionary's own pairs by how unlikely a map finds them."""

from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.dictionary import WordPairs
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.matching import match, shared_keys
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.sides import Side, as_space
from spacy_vecmap.numerics.search import csls
from spacy_vecmap.ranking.problem import FOLDS, Problem
from spacy_vecmap.ranking.recipes import TRIAL_REFERENCE, best_closed_form

SUGGESTIONS = 3


class Finding(NamedTuple):
    source: Key
    target: Key
    similarity: float
    """The pair's cosine under a map that was not fitted on its source word."""
    suggestions: list[Key]


def audit(
    source: Side, target: Side, word_pairs: WordPairs | None = None, *, encoding: str | None = None
) -> list[Finding]:
    """The pairs, least likely first. With none given, the frequent keys that both sides share:
    then the first are those whose meaning has drifted most."""
    source, target = as_space(source), as_space(target)
    if word_pairs is None:
        matches = shared_keys(source, target)
    else:
        matches = match(word_pairs, source, target, encoding)
    if len({left.key for left, _ in matches.pairs}) < 2 * FOLDS:
        raise ValueError(
            f"An audit judges each pair by the others, and {len(matches.pairs)} are too few: give "
            f"pairs for at least {2 * FOLDS} words."
        )
    problem, rng = Problem(source, target, matches.pairs), np.random.default_rng(0)
    recipe = best_closed_form(problem, "auto", problem.folds(problem.all_pairs, rng))[0]
    sources, targets, findings = problem.source_words.keys, problem.target_words.keys, []
    for quiz in progress(problem.folds(problem.all_pairs, rng, len(problem.all_pairs)), "Auditing"):
        linear = recipe.closed_form(problem.source, problem.target, quiz.unseen(problem.pairs))
        pairs = problem.all_pairs[np.isin(problem.all_pairs[:, 0], quiz.rows)]
        x, z = linear.source(problem.source.raw[pairs[:, 0]]), linear.target(problem.target.raw)
        cosines = np.einsum("ij,ij->i", x, z[pairs[:, 1]]).tolist()
        nearest = csls(x, z, linear.source(problem.source.raw[:TRIAL_REFERENCE])).rows.tolist()
        for (left, right), cosine, rows in zip(pairs.tolist(), cosines, nearest, strict=True):
            better = rows[: rows.index(right)] if right in rows else rows
            suggestions = [targets[row] for row in better[:SUGGESTIONS]]
            findings.append(Finding(sources[left], targets[right], round(cosine, 4), suggestions))
    return sorted(findings, key=lambda finding: finding.similarity)
