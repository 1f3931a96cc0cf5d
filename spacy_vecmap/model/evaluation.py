"""Precision of ranked answers against known ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, casefold

CUTOFFS = (1, 5, 10)  # the precisions that papers report
COVERAGES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)  # the rows of a report

Candidates = Sequence[tuple[Key, float]]


@dataclass(frozen=True)
class Threshold:
    """What `min_score` buys: the share of words answered, and how many of those are right."""

    min_score: float
    coverage: float
    precision: float


@dataclass(frozen=True)
class Evaluation:
    """Accuracy on known pairs, as fractions of all distinct source words.

    Attributes
    ----------
    words : int
        How many source words were tested.
    coverage : float
        The share of them that have a vector. The others count as wrong.
    precision_at : dict
        For 1, 5 and 10: the share with a right answer among that many candidates.
    mrr : float
        Mean reciprocal rank, over the first ten candidates.
    thresholds : list of Threshold
        Precision against coverage, for a few values of `min_score`.
    calibration_error : float or None
        The mean gap between the first candidate's score and its precision, over ten bins.
        None if the retrieval's scores are not probabilities.
    seen_in_training : list of str
        Test words that the map was fitted on, which flatter it.
    unit : str
        `words`, or `tokens` if parallel text was tested. There a candidate is right if the
        translation has it, and punctuation is left out.
    """

    words: int
    coverage: float
    precision_at: dict[int, float]
    mrr: float
    thresholds: list[Threshold]
    calibration_error: float | None
    seen_in_training: list[str] = field(default_factory=list)
    unit: str = "words"

    @classmethod
    def of(
        cls, right: np.ndarray, confidence: np.ndarray, words: int, calibrated: bool
    ) -> "Evaluation":
        """`right` (known words, k) is in ranked order, and `confidence` scores its first column."""
        right = right[:, : max(CUTOFFS)]
        precision_at = {k: float(right[:, :k].any(axis=1).sum() / words) for k in CUTOFFS}
        order = np.argsort(-confidence, kind="stable")
        first, confidence = right[order, 0], confidence[order]
        counts = sorted({min(round(share * words), len(first)) for share in COVERAGES} - {0})
        thresholds = [
            Threshold(float(confidence[n - 1]), n / words, float(first[:n].mean())) for n in counts
        ]
        error = calibration_error(confidence, first) if calibrated and len(first) else None
        mrr = float(reciprocal_ranks(right).sum() / words)
        return cls(words, len(right) / words, precision_at, mrr, thresholds, error)

    @classmethod
    def of_tokens(
        cls, sentences: Iterable[tuple[Sequence[Candidates], Sequence[str]]], calibrated: bool
    ) -> "Evaluation":
        """From the candidates of each sentence's tokens, and the words of its translation.

        A word of the translation vouches for one first candidate, that with the highest score.
        """
        right, confidence, tokens = [], [], 0
        for candidates, translation in sentences:
            unused, tokens = Counter(map(casefold, translation)), tokens + len(candidates)
            for found in sorted(filter(None, candidates), key=lambda found: -found[0][1]):
                words = [casefold(word) for word, _ in found[: max(CUTOFFS)]]
                right.append([unused[words[0]] > 0, *(word in unused for word in words[1:])])
                right[-1] += [False] * (max(CUTOFFS) - len(words))
                confidence.append(found[0][1])
                if words[0] in unused:
                    unused[words[0]] -= 1
        table = np.array(right, bool).reshape(-1, max(CUTOFFS))
        return replace(cls.of(table, np.array(confidence), tokens or 1, calibrated), unit="tokens")

    def summary(self) -> str:
        precision = ", ".join(f"P@{k} {value:.1%}" for k, value in self.precision_at.items())
        text = f"{precision}, MRR {self.mrr:.3f} on {self.words:,} {self.unit}"
        known = f", of which {self.coverage:.1%} have candidates"
        return text + known * (self.coverage < 0.9995)

    def table(self) -> list[str]:
        return [
            f"min_score {t.min_score:.2f} answers {t.coverage:4.0%} of {self.unit}, "
            f"{t.precision:4.0%} right"
            for t in self.thresholds
        ]

    def __str__(self) -> str:
        lines = [self.summary(), *self.table()]
        if self.seen_in_training:
            lines.append(
                f"{len(self.seen_in_training):,} of the words were training words, such as "
                f"{', '.join(self.seen_in_training[:3])}. The map saw those, so it looks better "
                "than it is."
            )
        return "\n".join(lines)


def is_word(text: str) -> bool:
    """Whether a token counts in an evaluation."""
    return any(map(str.isalnum, text))


def label(rows: np.ndarray, keys: Sequence[Key], answers: Sequence[set[str]]) -> np.ndarray:
    """(n, k): which of these rows of `keys` are among each word's folded answers."""
    numbers = {answer: n for n, answer in enumerate(set().union(*answers), 1)}
    distinct, places = np.unique(rows, return_inverse=True)
    found = [0 if row < 0 else numbers.get(casefold(keys[row]), 0) for row in distinct.tolist()]
    right = [i << 32 | numbers[answer] for i, own in enumerate(answers) for answer in own]
    words = np.arange(len(rows))[:, None]
    return np.isin(words << 32 | np.array(found, int)[places.reshape(rows.shape)], right)


def calibration_error(scores: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error, over ten bins of equal width."""
    bins = np.minimum(scores * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, scores - right)).sum() / len(right))


def reciprocal_ranks(right: np.ndarray) -> np.ndarray:
    return (right / np.arange(1, right.shape[1] + 1)).max(axis=1, initial=0)
