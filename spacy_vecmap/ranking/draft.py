"""A map with its candidates but no ranker yet, and the shortlists that a ranker can learn from.

A map fits its own pairs too well to teach from: it would make geometry look infallible. So each
quiz is answered by a map that has not seen it.
"""

from dataclasses import dataclass

import numpy as np

from spacy_vecmap.inputs.space import Selection
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking.assembly import build_retriever
from spacy_vecmap.ranking.learning import Marked
from spacy_vecmap.ranking.model import shortlist_evidence
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.recipes import Recipe
from spacy_vecmap.ranking.retriever import Candidates, Retriever

TEACHING_CANDIDATES = 100_000  # rarer ones slow a fold down and teach the ranker nothing more


@dataclass(frozen=True)
class Draft:
    problem: Problem
    recipe: Recipe
    pairs: np.ndarray
    selection: Selection
    candidates: Candidates
    retriever: Retriever

    @classmethod
    def of(
        cls,
        problem: Problem,
        recipe: Recipe,
        pairs: np.ndarray,
        linear: LinearMap,
        selection: Selection,
        retrieval: str = "reranked",
    ) -> "Draft":
        retriever = build_retriever(problem, linear, selection, retrieval, pairs)
        candidates = Candidates.of(selection, problem.target)
        return cls(problem, recipe, pairs, selection, candidates, retriever)

    def blind(self, quiz: Quiz, linear: LinearMap | None = None) -> Retriever:
        """A retriever like this one, from the given map or a closed form without the quiz.

        Candidates that only the dictionary brought in are left out: new words will not have theirs.
        """
        source, target, count = self.problem.source, self.problem.target, self.selection.count
        if linear is None:
            linear = self.recipe.closed_form(source, target, quiz.unseen(self.pairs))
            count = min(count, TEACHING_CANDIDATES)
        frequent = Selection(self.selection.space, count)
        retriever = Retriever.build(linear, source, target, frequent, self.retriever.approximate)
        retriever.index.head[:, 0] = self.retriever.index.head[:count, 0]
        return retriever

    def marked(self, quiz: Quiz, linear: LinearMap | None = None) -> Marked:
        retriever, reference = self.blind(quiz, linear), self.problem.reference_spellings
        rows, evidence = shortlist_evidence(retriever, self.candidates, reference, quiz.words)
        return evidence, quiz.mark(rows, self.candidates.keys) & evidence.valid

    def marked_folds(self, folds: list[Quiz], first_map: LinearMap | None = None) -> list[Marked]:
        return side_by_side(
            lambda i: self.marked(folds[i], None if i else first_map), range(len(folds))
        )
