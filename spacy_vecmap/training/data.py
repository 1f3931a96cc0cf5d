"""What a fit works on: a sample of each side's vectors, and the pairs split into folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, casefold
from spacy_vecmap.inputs.selection import Selection
from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.model.evaluation import label
from spacy_vecmap.model.retrieval import REFERENCE
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.model.vocabulary import Spellings
from spacy_vecmap.numerics.linear import Cloud

POOL = 30_000  # frequent words that serve as negatives and for self-learning
POOL_NUMBERS = 24_000_000  # fewer words of a wide table, since a fit holds several copies
FOLDS = 4  # each costs a map and a search, and its map lacks this share of the pairs
FOLD_WORDS = 1500  # more would slow the fit and teach the ranker little
TESTABLE = 12  # words; fewer cannot tell one map from another
MIN_OWN_PAIRS = 20  # with fewer, even pairs of borrowed vectors are welcome


@dataclass(frozen=True)
class Fold:
    """Held-out source words, with their right answers in folded form."""

    answers: list[set[str]]
    rows: np.ndarray
    """The words' rows in the source cloud."""
    fair: np.ndarray
    """Whether the word and one of its answers have vectors of their own."""

    def label(self, rows: np.ndarray, keys: Sequence[Key]) -> np.ndarray:
        return label(rows, keys, self.answers)

    def sample(self, count: int) -> "Fold":
        """At most this many words, from across the fold."""
        some = slice(None, None, -(-len(self.rows) // count))
        return Fold(self.answers[some], self.rows[some], self.fair[some])

    def others(self, pairs: np.ndarray) -> np.ndarray:
        """The pairs that give none of these words away."""
        return pairs[~np.isin(pairs[:, 0], self.rows)]


class TrainingData:
    """Pairs are (n, 2) arrays of rows in the two clouds. The `variants` are the target's."""

    def __init__(
        self, source: Space, variants: Variants, pairs: list[tuple[Word, Word]], pool: int = POOL
    ) -> None:
        self.variants, target = variants, variants.space
        pool = min(pool, POOL_NUMBERS // max(source.width, target.width))
        self.source_words = Selection(source, pool, [left for left, _ in pairs])
        self.target_words = Selection(target, pool, [right for _, right in pairs])
        self.source, self.target = Cloud(self.source_words[:]), Cloud(self.target_words[:])
        rows = [(self.source_words.position(a), self.target_words.position(b)) for a, b in pairs]
        self.all_pairs = np.array(rows, int).reshape(-1, 2)
        own = np.array([not (left.borrowed or right.borrowed) for left, right in pairs], bool)
        has_enough = own.sum() >= min(MIN_OWN_PAIRS, len(own) / 2)
        self.pairs = self.all_pairs[own] if has_enough else self.all_pairs
        """Those that train the map: borrowed vectors make noisy pairs."""
        self.are_same_keys = sum(casefold(a.key) == casefold(b.key) for a, b in pairs) > 0.9 * len(
            pairs
        )

    @cached_property
    def reference_spellings(self) -> np.ndarray:
        return Spellings.of(self.source_words.keys[:REFERENCE]).latin

    def fold(self, pairs: np.ndarray) -> Fold:
        answers: dict[int, set[str]] = {}
        for left, right in pairs.tolist():
            answers.setdefault(left, set()).add(casefold(self.target_words.keys[right]))
        rows = np.array(list(answers), int)
        return Fold(list(answers.values()), rows, np.isin(rows, self.pairs[:, 0]))

    def folds(
        self, pairs: np.ndarray, rng: np.random.Generator, limit: int = FOLD_WORDS
    ) -> list[Fold]:
        """Folds with no source word in common. A handful of pairs cannot spare any."""
        words = rng.permutation(np.unique(pairs[:, 0]))
        if len(words) < FOLDS:
            return []
        parts = (pairs[np.isin(pairs[:, 0], words[i::FOLDS][:limit])] for i in range(FOLDS))
        return [
            f for f in map(self.fold, parts) if len(f.others(self.pairs)) or not len(self.pairs)
        ]


def rank_agreement(pairs: np.ndarray) -> float:
    """The correlation of partners' log ranks: about zero if either table's order means nothing."""
    ranks = np.log(pairs + 20.0)
    if len(pairs) < 50 or not ranks.std(axis=0).all():
        return 0.0
    return max(0.0, float(np.corrcoef(ranks.T)[0, 1]))


def gain(before: np.ndarray, after: np.ndarray) -> float:
    """The one test of whether a step helps: its mean gain on the same words, in standard errors.

    Beyond 2 on either side, chance is no likely cause.
    """
    differences = after - before
    if len(differences) < 2:
        return 0.0
    return float(differences.mean() / (differences.std(ddof=1) / len(differences) ** 0.5 + 1e-9))
