"""Self-learning that ends with the ranker choosing the pairs.

Mutual neighbours repeat the map's own mistakes. The ranker also weighs spelling and frequency, so
its surest answers teach a map something that it did not know.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from spacy_vecmap.inputs.space import Selection
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.self_learning import self_learn, united
from spacy_vecmap.ranking import features
from spacy_vecmap.ranking.calibration import SIGNALS, Calibration
from spacy_vecmap.ranking.draft import Draft
from spacy_vecmap.ranking.learning import learn
from spacy_vecmap.ranking.model import NO_ROW, Reranker, in_blocks
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.recipes import Recipe

MIN_INDUCED = 150  # pairs, to teach the ranker anything
LESSON_WORDS, WEAK_MAP_PAIRS = 3000, 500
BESIDE_GEOMETRY = features.FREQUENCY + features.SPELLING + features.SHAPE
ASKED_WORDS, KEPT_SHARE = 22_000, 0.4  # asking more words and keeping fewer gives cleaner pairs
GUESS_AMONG = 10  # an answer from further down a shortlist is never a sure one
SURENESS = Calibration(np.array([[-2, 0.5, *(4 * (s == "cosine") for s in SIGNALS)]] * 2), 1.0)
"""A clear lead on the shortlist, and a high cosine. Only the order of these scores matters."""


def self_taught(
    problem: Problem, recipe: Recipe, seeds: np.ndarray, folds: list[Quiz], rng: np.random.Generator
) -> Recipe:
    """The recipe with pairs grown from the seeds, and with what those teach the ranker.

    Seeds come with folds if they are known to be true. Otherwise they only start the first round.
    """
    source, target, known = problem.source, problem.target, seeds if folds else seeds[:0]
    mutual = self_learn(recipe.closed_form, source, target, seeds, keep_seeds=bool(folds))
    if len(mutual) < MIN_INDUCED:
        return replace(recipe, induced=mutual)
    pairs = united(known, mutual)
    draft = among_frequent(problem, recipe, pairs, recipe.closed_form(source, target, pairs))
    prior = Ranker.geometric() + _lessons(draft, mutual, rng)
    ranker = learn(prior, draft.marked_folds(folds), rng)
    return replace(recipe, induced=induced_pairs(draft, ranker, len(mutual)), prior=prior)


def among_frequent(problem: Problem, recipe: Recipe, pairs: np.ndarray, linear: LinearMap) -> Draft:
    """A draft whose candidates are the target cloud's frequent rows: its answers can be pairs."""
    frequent = Selection(problem.target_words.space, problem.target_words.count)
    return Draft.of(problem, recipe, pairs, linear, frequent)


def induced_pairs(draft: Draft, ranker: Ranker, at_least: int = 0) -> np.ndarray:
    asked = np.arange(min(ASKED_WORDS, len(draft.problem.source)))
    count = int(KEPT_SHARE * min(len(asked), len(draft.selection)))
    return surest_guesses(draft, ranker, asked, max(count, at_least))


def surest_guesses(draft: Draft, ranker: Ranker, asked: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` pairs of an asked row of the source and a row of the draft's candidates."""
    reranker = Reranker(ranker, SURENESS, draft.problem.reference_spellings)
    rank = partial(reranker.rank, draft.retriever, draft.candidates, length=GUESS_AMONG)
    found = in_blocks(rank, [draft.problem.source_words.word(row) for row in asked.tolist()])
    surest = np.argsort(-found.scores[:, 0], kind="stable")[:count]
    pairs = np.column_stack([asked[surest], found.rows[surest, 0]])
    return pairs[pairs[:, 1] != NO_ROW]


def _lessons(draft: Draft, mutual: np.ndarray, rng: np.random.Generator) -> Ranker:
    """Geometry chose these pairs, so they can teach only what frequency and spelling add.

    A weak map draws the shortlists, so that geometry's choice does not always lead them.
    """
    problem, mutual = draft.problem, rng.permutation(mutual)
    split = min(WEAK_MAP_PAIRS, len(mutual) // 2)
    weak = draft.recipe.closed_form(problem.source, problem.target, mutual[:split])
    marked = draft.marked(problem.quiz(mutual[split:][:LESSON_WORDS]), weak)
    return learn(Ranker.geometric(0), [marked], rng, BESIDE_GEOMETRY, hidden=False)
