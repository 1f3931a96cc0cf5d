"""Precision of ranked answers against known ones."""

from dataclasses import dataclass, field

import numpy as np

CUTOFFS = (1, 5, 10)
COVERAGES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Threshold:
    """What `min_score` buys: the share of words answered, and how many of those are right."""

    min_score: float
    coverage: float
    precision: float


@dataclass(frozen=True)
class Evaluation:
    """Fractions of all distinct source words. An unknown word counts as wrong."""

    words: int
    coverage: float
    precision_at: dict[int, float]
    mrr: float
    """Mean reciprocal rank, over the first ten candidates."""
    thresholds: list[Threshold]
    calibration_error: float | None
    """The expected gap between the first candidate's score and its precision."""
    seen_in_training: list[str] = field(default_factory=list)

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
        error = None
        if calibrated and len(first):
            bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
            error = float(np.abs(np.bincount(bins, confidence - first)).sum() / len(first))
        mrr = float(reciprocal_ranks(right).sum() / words)
        return cls(words, len(right) / words, precision_at, mrr, thresholds, error)

    def __str__(self) -> str:
        precision = ", ".join(f"P@{k} {value:.1%}" for k, value in self.precision_at.items())
        text = f"{precision}, MRR {self.mrr:.3f} on {self.words:,} words"
        if self.coverage < 1:
            text += f", of which {self.coverage:.1%} have a vector"
        if self.seen_in_training:
            text += (
                f"\n{len(self.seen_in_training):,} of them were training words, such as "
                f"{', '.join(self.seen_in_training[:3])}. The map saw those, so it looks better "
                "than it is."
            )
        return text


def reciprocal_ranks(right: np.ndarray) -> np.ndarray:
    return (right / np.arange(1, right.shape[1] + 1)).max(axis=1, initial=0)
