"""Learning to rank and to score from words that the map has not seen.

A map fits its own pairs too well to teach from: it would make geometry look infallible. So each
fold of the pairs is answered by a map fitted on the others.
"""

from dataclasses import dataclass, replace

import numpy as np

from spacy_vecmap.inputs.space import Selection
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking import features
from spacy_vecmap.ranking.calibration import Calibration, Ordered
from spacy_vecmap.ranking.evaluation import CUTOFFS, Evaluation
from spacy_vecmap.ranking.features import Evidence
from spacy_vecmap.ranking.geometry import GEOMETRIC
from spacy_vecmap.ranking.guessing import surest_guesses
from spacy_vecmap.ranking.learning import CAUTIOUS, after_refit, calibrate, learn
from spacy_vecmap.ranking.model import Reranker, shortlist_evidence
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.recipes import Recipe
from spacy_vecmap.ranking.retriever import Candidates, Retriever

MIN_INDUCED = 150  # pairs, to teach the ranker anything
TEACHING_CANDIDATES = 100_000  # rarer ones slow a fold and teach the ranker nothing more
OWN_WORDS, OWN_AMONG = 1000, 16_000
INDUCED_WORDS, WEAK_MAP_PAIRS = 3000, 500
INDUCED_TRUST = 0.8  # roughly the share of mutual neighbours that are translations
BESIDE_GEOMETRY = features.FREQUENCY + features.SPELLING + features.SHAPE

Marked = tuple[Evidence, np.ndarray]
"""Shortlists, and which of their candidates are right."""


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
        prior, reference = self.recipe.prior, self.problem.reference_spellings
        if not folds:
            return Reranker(prior, self._cautious_calibration(prior), reference), None

        parts = self.sit(folds, unseen_map)
        frequent = np.arange(min(OWN_AMONG, self.problem.source_words.count))
        others = np.setdiff1d(frequent, self.problem.all_pairs[:, 0])
        if min(len(self.recipe.induced), len(others)) >= MIN_INDUCED:
            parts.append(self._own_answers(taught(prior, parts[1:], self.rng), others))
        (test, test_right), seeds = parts[0], self.rng.spawn(2)
        ranker, blind = side_by_side(lambda skip: taught(prior, parts[skip:], seeds[skip]), (0, 1))
        if blind.loss(test, test_right) >= prior.loss(test, test_right):
            ranker = blind = prior
        ordered = Ordered.by(blind, test)
        calibration = calibrate(ordered, test_right)
        right = ordered.arrange(test_right) & ordered.valid
        held_out = _evaluation(folds[0], right, calibration.scores(ordered), calibrated=True)
        return Reranker(ranker, after_refit(calibration), reference), held_out

    def sit(self, folds: list[Quiz], unseen_map: LinearMap | None = None) -> list[Marked]:
        """Each fold's shortlists, from a map that has not seen it."""

        def sit_one(fold: int) -> Marked:
            if fold == 0 and unseen_map:
                return self._marked(folds[0], self._blind(folds[0], unseen_map))
            return self._marked(folds[fold], self._blind(folds[fold], limit=TEACHING_CANDIDATES))

        return side_by_side(sit_one, range(len(folds)))

    def _own_answers(self, ranker: Ranker, others: np.ndarray) -> Marked:
        """A further fold, of words outside the dictionary, marked by the ranker's surest answers.

        A small dictionary holds few words, and mostly the commonest, which are unlike the rest.
        """
        asked = self.rng.permutation(others)[: 2 * OWN_WORDS]
        guesses = surest_guesses(
            self.problem, self.retriever, self.candidates, ranker, asked, len(asked) // 2
        )
        quiz = self.problem.quiz(guesses, self.candidates.keys)
        return self._marked(quiz, self._blind(quiz, limit=TEACHING_CANDIDATES))

    def _blind(
        self, quiz: Quiz, linear: LinearMap | None = None, limit: int | None = None
    ) -> Retriever:
        """A retriever like the final one, from a map that has not seen the quiz.

        Candidates that only the dictionary brought in are left out: new words will not have theirs.
        """
        source, target = self.problem.source, self.problem.target
        linear = linear or self.recipe.closed_form(source, target, quiz.unseen(self.pairs))
        frequent = Selection(
            self.selection.space, min(self.selection.count, limit or self.selection.count)
        )
        retriever = Retriever.build(linear, source, target, frequent, self.retriever.approximate)
        retriever.index.head[:, 0] = self.retriever.index.head[: len(frequent), 0]
        return retriever

    def _marked(self, quiz: Quiz, retriever: Retriever) -> Marked:
        reference = self.problem.reference_spellings
        rows, evidence = shortlist_evidence(retriever, self.candidates, reference, quiz.words)
        return evidence, quiz.mark(rows, self.candidates.keys) & evidence.valid

    def _geometric(self, retrieval: str, quiz: Quiz, linear: LinearMap | None) -> Evaluation | None:
        retriever = self._blind(quiz, linear)
        queries = retriever.project(self.problem.source.raw[quiz.rows])
        found = GEOMETRIC[retrieval](retriever, queries, max(CUTOFFS))
        right = quiz.mark(found.rows, self.candidates.keys)
        return _evaluation(quiz, right, found.scores, calibrated=False)

    def lessons_of_induced_pairs(self) -> Ranker:
        """Geometry chose these pairs, so they can teach only what frequency and spelling add.

        A weak map draws the shortlists, so that geometry's choice does not always lead them.
        """
        induced = self.rng.permutation(self.recipe.induced)
        split = min(WEAK_MAP_PAIRS, len(induced) // 2)
        quiz = self.problem.quiz(induced[split:][:INDUCED_WORDS])
        weak = self.recipe.closed_form(self.problem.source, self.problem.target, induced[:split])
        evidence, right = self._marked(quiz, self._blind(quiz, weak))
        lessons = learn(
            Ranker.geometric(0), evidence, right, self.rng, BESIDE_GEOMETRY, hidden=False
        )
        return Ranker.geometric() + lessons

    def _cautious_calibration(self, ranker: Ranker) -> Calibration:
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
        evidence, right = self._marked(quiz, self._blind(quiz))
        return calibrate(Ordered.by(ranker, evidence), right, INDUCED_TRUST)


def taught(prior: Ranker, parts: list[Marked], rng: np.random.Generator) -> Ranker:
    if not parts:
        return prior
    evidence, right = zip(*parts, strict=True)
    return learn(prior, Evidence.joined(evidence), np.vstack(right), rng)


def _evaluation(
    quiz: Quiz, right: np.ndarray, scores: np.ndarray, calibrated: bool
) -> Evaluation | None:
    fair = quiz.fair
    return (
        Evaluation.of(right[fair], scores[fair, 0], int(fair.sum()), calibrated)
        if fair.any()
        else None
    )
