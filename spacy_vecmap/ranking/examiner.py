"""Teaching the ranker, calibrating its scores, and estimating how often it is right."""

from dataclasses import replace

import numpy as np

from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking.calibration import Calibration, Ordered
from spacy_vecmap.ranking.draft import Draft
from spacy_vecmap.ranking.evaluation import CUTOFFS, Evaluation
from spacy_vecmap.ranking.geometry import GEOMETRIC
from spacy_vecmap.ranking.induction import MIN_INDUCED, surest_guesses
from spacy_vecmap.ranking.learning import CAUTIOUS, Marked, after_refit, calibrate, learn
from spacy_vecmap.ranking.model import Reranker
from spacy_vecmap.ranking.problem import Quiz
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.start import Start

OWN_WORDS = 1000  # about as many as a small dictionary has, so that they do not drown it out
OWN_AMONG = 16_000  # frequent source words; the rarer ones' answers are seldom sure
CAUTIOUS_WORDS = 750
INDUCED_TRUST = 0.8  # roughly the share of induced pairs that are translations


def examine(
    draft: Draft, start: Start, retrieval: str, rng: np.random.Generator
) -> tuple[Reranker | None, Evaluation | None]:
    """The first fold, which the start's unseen map answers, calibrates and gives the estimate."""
    if retrieval != "reranked":
        return None, _geometric(draft, start, retrieval) if start.folds else None
    prior, reference = draft.recipe.prior, draft.problem.reference_spellings
    if not start.folds:
        return Reranker(prior, _cautious_calibration(draft, rng), reference), None

    parts = draft.marked_folds(start.folds, start.unseen_map)
    (test, test_right), seeds = parts[0], rng.spawn(2)
    ranker, blind = side_by_side(lambda skip: learn(prior, parts[skip:], seeds[skip]), (0, 1))
    if blind.loss(test, test_right) >= prior.loss(test, test_right):
        ranker = blind = prior
    elif len(draft.recipe.induced) >= MIN_INDUCED and (own := _own_answers(draft, blind, rng)):
        # Its own answers also harden its mistakes, so they get half the say.
        ranker = ranker.averaged_with(learn(prior, [*parts, own], rng))
        blind = blind.averaged_with(learn(prior, [*parts[1:], own], rng))
    ordered = Ordered.by(blind, test)
    calibration = calibrate(ordered, test_right)
    right = ordered.arrange(test_right) & ordered.valid
    held_out = _evaluation(start.folds[0], right, calibration.scores(ordered), calibrated=True)
    return Reranker(ranker, after_refit(calibration), reference), held_out


def _own_answers(draft: Draft, ranker: Ranker, rng: np.random.Generator) -> Marked | None:
    """A further fold, of words outside the dictionary, marked by the ranker's surest answers.

    A small dictionary holds few words, and mostly the commonest, which are unlike the rest.
    """
    problem = draft.problem
    frequent = np.arange(min(OWN_AMONG, problem.source_words.count))
    asked = rng.permutation(np.setdiff1d(frequent, problem.all_pairs[:, 0]))[: 2 * OWN_WORDS]
    if len(asked) < MIN_INDUCED:
        return None
    guesses = surest_guesses(draft, ranker, asked, len(asked) // 2)
    return draft.marked(problem.quiz(guesses, draft.candidates.keys)) if len(guesses) else None


def _geometric(draft: Draft, start: Start, retrieval: str) -> Evaluation | None:
    quiz = start.folds[0]
    retriever = draft.blind(quiz, start.unseen_map)
    queries = retriever.project(draft.problem.source.raw[quiz.rows])
    found = GEOMETRIC[retrieval](retriever, queries, max(CUTOFFS))
    right = quiz.mark(found.rows, draft.candidates.keys)
    return _evaluation(quiz, right, found.scores, calibrated=False)


def _cautious_calibration(draft: Draft, rng: np.random.Generator) -> Calibration:
    """With no known pair to spare, count an answer as right only if self-learning gave it."""
    partner = dict(draft.recipe.induced.tolist())
    if len(partner) < 8:
        return CAUTIOUS
    rows = rng.permutation(max(partner) + 1)[: min(CAUTIOUS_WORDS, len(partner) // 4)].tolist()
    quiz = draft.problem.quiz(np.array([(row, partner.get(row, 0)) for row in rows]))
    answers = [a if row in partner else set() for row, a in zip(rows, quiz.answers, strict=True)]
    evidence, right = draft.marked(replace(quiz, answers=answers))
    return calibrate(Ordered.by(draft.recipe.prior, evidence), right, INDUCED_TRUST)


def _evaluation(
    quiz: Quiz, right: np.ndarray, scores: np.ndarray, calibrated: bool
) -> Evaluation | None:
    if not quiz.fair.any():
        return None
    return Evaluation.of(right[quiz.fair], scores[quiz.fair, 0], int(quiz.fair.sum()), calibrated)
