"""What a fit works on: a sample of each side's vectors, and the pairs split into folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, fold
from spacy_vecmap.inputs.space import Selection, Space, Word
from spacy_vecmap.numerics.linear import Cloud
from spacy_vecmap.ranking.retriever import REFERENCE
from spacy_vecmap.ranking.spelling import Spellings

POOL = 30_000  # frequent words that serve as negatives and for self-learning
FOLDS = 4
FOLD_WORDS = 1500  # more would slow the fit and teach the ranker little
MIN_OWN_PAIRS = 20


@dataclass(frozen=True)
class Quiz:
    """Source words, with their right answers in folded form."""

    words: list[Word]
    answers: list[set[str]]
    rows: np.ndarray
    """The words' rows in the source cloud."""
    fair: np.ndarray
    """Whether the word and one of its answers have vectors of their own."""

    def __len__(self) -> int:
        return len(self.words)

    def mark(self, rows: np.ndarray, keys: Sequence[Key]) -> np.ndarray:
        return mark(rows, keys, self.answers)

    def unseen(self, pairs: np.ndarray) -> np.ndarray:
        """The pairs that give none of these words away."""
        return pairs[~np.isin(pairs[:, 0], self.rows)]


def mark(rows: np.ndarray, keys: Sequence[Key], answers: Sequence[set[str]]) -> np.ndarray:
    """(n, k): which of these rows of `keys` are among each word's answers. −1 is no row."""
    folded = {row: fold(keys[row]) for row in np.unique(rows).tolist() if row >= 0}
    marks = [
        [folded.get(row) in right for row in line]
        for line, right in zip(rows.tolist(), answers, strict=True)
    ]
    return np.array(marks, bool).reshape(rows.shape)


def rank_agreement(pairs: np.ndarray) -> float:
    """The correlation of partners' log ranks: about zero if either table's order means nothing."""
    ranks = np.log(pairs + 20.0)
    if len(pairs) < 50 or not ranks.std(axis=0).all():
        return 0.0
    return max(0.0, float(np.corrcoef(ranks.T)[0, 1]))


class Problem:
    def __init__(self, source: Space, target: Space, pairs: list[tuple[Word, Word]]) -> None:
        self.source_words = Selection(source, POOL, [left for left, _ in pairs])
        self.target_words = Selection(target, POOL, [right for _, right in pairs])
        self.source, self.target = Cloud(self.source_words[:]), Cloud(self.target_words[:])
        rows = [(self.source_words.position(a), self.target_words.position(b)) for a, b in pairs]
        self.all_pairs = np.array(rows, int).reshape(-1, 2)
        own = np.array([not (left.borrowed or right.borrowed) for left, right in pairs], bool)
        # Borrowed vectors make noisy pairs, so they train the map only if little else is left.
        self.pairs = (
            self.all_pairs[own] if own.sum() >= min(MIN_OWN_PAIRS, len(own) / 2) else self.all_pairs
        )

    @cached_property
    def reference_spellings(self) -> np.ndarray:
        return Spellings.of(self.source_words.keys[:REFERENCE]).latin

    def quiz(self, pairs: np.ndarray, keys: Sequence[Key] = ()) -> Quiz:
        """The pairs' second rows are the target cloud's, or else those of `keys`."""
        keys = keys or self.target_words.keys
        answers: dict[int, set[str]] = {}
        for left, right in pairs.tolist():
            answers.setdefault(left, set()).add(fold(keys[right]))
        rows = np.array(list(answers), int)
        words = [self.source_words.word(row) for row in answers]
        return Quiz(words, list(answers.values()), rows, np.isin(rows, self.pairs[:, 0]))

    def folds(
        self, pairs: np.ndarray, rng: np.random.Generator, limit: int = FOLD_WORDS
    ) -> list[Quiz]:
        """Quizzes with no source word in common. A handful of pairs cannot spare any."""
        words = rng.permutation(np.unique(pairs[:, 0]))
        if len(words) < FOLDS:
            return []
        quizzes = [
            self.quiz(pairs[np.isin(pairs[:, 0], words[i::FOLDS][:limit])]) for i in range(FOLDS)
        ]
        return [quiz for quiz in quizzes if len(quiz.unseen(self.pairs)) or not len(self.pairs)]
