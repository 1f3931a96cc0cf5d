"""Learning to rank and to score from words that the map has not seen.

A map fits its own pairs too well to teach from: it would make geometry look infallible. So each
fold of the pairs is answered by a map fitted on the others.
"""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from spacy_vecmap.inputs.space import Selection
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking import features
from spacy_vecmap.ranking.calibration import Calibration, Ordered
from spacy_vecmap.ranking.evaluation import CUTOFFS, Evaluation
from spacy_vecmap.ranking.features import Evidence
from spacy_vecmap.ranking.geometry import GEOMETRIC
from spacy_vecmap.ranking.learning import CAUTIOUS, after_refit, calibrate, learn
from spacy_vecmap.ranking.model import Reranker, shortlist_evidence
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.recipes import Recipe
from spacy_vecmap.ranking.retriever import Candidates, Retriever

MIN_INDUCED = 150  # pairs, to teach the ranker anything
INDUCED_WORDS, WEAK_MAP_PAIRS = 3000, 500
INDUCED_TRUST = 0.8  # roughly the share of mutual neighbours that are translations
BESIDE_GEOMETRY = features.FREQUENCY + features.SPELLING + features.SHAPE


@dataclass(frozen=True)
class Examiner:
    problem: Problem
    recipe: Recipe
    pairs: np.ndarray
    selection: Selection
    candidates: Candidates
    retriever: Retriever
    rng: np.random.Generator

    def examine(
        self, retrieval: str, folds: list[Quiz], unseen_map: LinearMap | None
    ) -> tuple[Reranker | None, Evaluation | None]:
        """`unseen_map` has not seen the first fold, which calibrates and gives the estimate."""
        if retrieval != "reranked":
            return None, self._geometric(retrieval, folds[0], unseen_map) if folds else None
        reference = self.problem.reference_spellings()
        ranker = Ranker.geometric()
        if len(self.recipe.induced) >= MIN_INDUCED:
            ranker += self._lessons_of_induced_pairs(reference)
        if not folds:
            return Reranker(ranker, self._cautious_calibration(ranker, reference), reference), None

        def sit(fold: int) -> tuple[Evidence, np.ndarray]:
            retriever = self._blind(folds[fold], None if fold else unseen_map)
            return self._marked(folds[fold], retriever, reference)

        parts, prior, seeds = side_by_side(sit, range(len(folds))), ranker, self.rng.spawn(2)
        test, test_right = parts[0]
        ranker, blind = side_by_side(
            lambda skip: (
                learn(prior, *_joined(parts[skip:]), seeds[skip]) if parts[skip:] else prior
            ),
            (0, 1),
        )
        if blind.loss(test, test_right) >= prior.loss(test, test_right):
            ranker = blind = prior
        ordered = Ordered.by(blind, test)
        calibration = calibrate(ordered, test_right)
        right = ordered.arrange(test_right) & ordered.valid
        held_out = _evaluation(folds[0], right, calibration.scores(ordered), calibrated=True)
        return Reranker(ranker, after_refit(calibration), reference), held_out

    def _blind(self, quiz: Quiz, linear: LinearMap | None = None) -> Retriever:
        """A retriever like the final one, from a map that has not seen the quiz.

        Candidates that only the dictionary brought in are left out: new words will not have theirs.
        """
        source, target = self.problem.source, self.problem.target
        linear = linear or self.recipe.closed_form(source, target, quiz.unseen(self.pairs))
        frequent = Selection(self.selection.space, self.selection.count)
        retriever = Retriever.build(linear, source, target, frequent, self.retriever.approximate)
        retriever.index.head[:, 0] = self.retriever.index.head[: len(frequent), 0]
        return retriever

    def _marked(
        self, quiz: Quiz, retriever: Retriever, reference: np.ndarray
    ) -> tuple[Evidence, np.ndarray]:
        rows, evidence = shortlist_evidence(retriever, self.candidates, reference, quiz.words)
        return evidence, quiz.mark(rows, self.candidates.keys) & evidence.valid

    def _geometric(self, retrieval: str, quiz: Quiz, linear: LinearMap | None) -> Evaluation | None:
        retriever = self._blind(quiz, linear)
        queries = retriever.project(self.problem.source.raw[quiz.rows])
        found = GEOMETRIC[retrieval](retriever, queries, max(CUTOFFS))
        right = quiz.mark(found.rows, self.candidates.keys)
        return _evaluation(quiz, right, found.scores, calibrated=False)

    def _lessons_of_induced_pairs(self, reference: np.ndarray) -> Ranker:
        """Geometry chose these pairs, so they can teach only what frequency and spelling add.

        A weak map draws the shortlists, so that geometry's choice does not always lead them.
        """
        induced = self.rng.permutation(self.recipe.induced)
        split = min(WEAK_MAP_PAIRS, len(induced) // 2)
        quiz = self.problem.quiz(induced[split:][:INDUCED_WORDS])
        weak = self.recipe.closed_form(self.problem.source, self.problem.target, induced[:split])
        evidence, right = self._marked(quiz, self._blind(quiz, weak), reference)
        with threadpool_limits(1):  # or NumPy's and SciPy's BLAS threads spin against each other
            return learn(
                Ranker.geometric(0), evidence, right, self.rng, BESIDE_GEOMETRY, hidden=False
            )

    def _cautious_calibration(self, ranker: Ranker, reference: np.ndarray) -> Calibration:
        """With no known pair to spare, count an answer as right only if self-learning gave it."""
        induced = self.recipe.induced
        if len(induced) < 8:
            return CAUTIOUS
        rows = self.rng.permutation(induced[:, 0].max() + 1)[
            : min(INDUCED_WORDS, len(induced)) // 4
        ]
        partner = dict(induced.tolist())
        quiz = self.problem.quiz(np.array([(row, partner.get(row, 0)) for row in rows.tolist()]))
        answers = [
            a if row in partner else set()
            for row, a in zip(rows.tolist(), quiz.answers, strict=True)
        ]
        quiz = replace(quiz, answers=answers)
        evidence, right = self._marked(quiz, self._blind(quiz), reference)
        return calibrate(Ordered.by(ranker, evidence), right, INDUCED_TRUST)


def _joined(parts: list[tuple[Evidence, np.ndarray]]) -> tuple[Evidence, np.ndarray]:
    return Evidence.joined([evidence for evidence, _ in parts]), np.vstack([r for _, r in parts])


def _evaluation(
    quiz: Quiz, right: np.ndarray, scores: np.ndarray, calibrated: bool
) -> Evaluation | None:
    fair = quiz.fair
    return (
        Evaluation.of(right[fair], scores[fair, 0], int(fair.sum()), calibrated)
        if fair.any()
        else None
    )
