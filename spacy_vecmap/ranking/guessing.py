"""The answers that a ranker is surest of, which can teach where the dictionary is silent."""

import numpy as np

from spacy_vecmap.numerics.search import Neighbours
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking.calibration import Calibration
from spacy_vecmap.ranking.model import NO_ROW, Reranker
from spacy_vecmap.ranking.problem import Problem
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.retriever import Candidates, Retriever

SHORTLIST, WORDS_PER_BLOCK = 10, 512  # an answer from further down is never a sure one
SURENESS = Calibration(np.array([[-2, 0.5, 4, 0, 0, 0]] * 2), 1.0)
"""A clear lead on the shortlist, and a high cosine. Only the order of these scores matters."""


def surest_guesses(
    problem: Problem,
    retriever: Retriever,
    candidates: Candidates,
    ranker: Ranker,
    asked: np.ndarray,
    count: int,
) -> np.ndarray:
    """Up to `count` pairs of an asked row of the source and a row of the candidates."""
    reranker = Reranker(ranker, SURENESS, problem.reference_spellings)

    def guess(rows: np.ndarray) -> Neighbours:
        words = [problem.source_words.word(row) for row in rows.tolist()]
        return reranker.rank(retriever, candidates, words, SHORTLIST)

    blocks = np.array_split(asked, -(-len(asked) // WORDS_PER_BLOCK))
    found = Neighbours.joined(side_by_side(guess, blocks))
    surest = np.argsort(-found.scores[:, 0], kind="stable")[:count]
    pairs = np.column_stack([asked[surest], found.rows[surest, 0]])
    return pairs[pairs[:, 1] != NO_ROW]
