"""Finding a name in another spelling or script, by its consonants: Boris for Борис."""

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

ALIKE = ("b", "p", "ckqgx", "d", "t", "f", "vw", "l", "m", "n", "r", "sz")
"""Letters that transliterations swap. Vowels, h, j and y vary too freely to count."""
TRIED, KEPT = 40, 3  # of the commonest words with the same consonants


class SoundIndex:
    def __init__(self, latin: np.ndarray) -> None:
        skeletons = _skeletons(latin)
        self.latin, self.order = latin, np.argsort(skeletons, kind="stable")
        self.skeletons = skeletons[self.order]

    def find(self, latin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places of words among these transliterations, and rows that sound like them."""
        skeletons = _skeletons(latin)
        places = np.searchsorted(self.skeletons, skeletons)[:, None] + np.arange(TRIED)
        words, tried = np.nonzero(
            places < np.searchsorted(self.skeletons, skeletons, "right")[:, None]
        )
        rows, scorer = self.order[places[words, tried]], Levenshtein.normalized_similarity
        likeness = np.zeros(places.shape, np.float32)
        likeness[words, tried] = process.cpdist(
            latin[words].tolist(), self.latin[rows].tolist(), scorer=scorer
        )
        best = np.argsort(-likeness, axis=1, kind="stable")[:, :KEPT]
        words, kept = np.nonzero(np.take_along_axis(likeness, best, axis=1) > 0.6)
        return words, self.order[places[words, best[words, kept]]]


def _skeletons(latin: np.ndarray) -> np.ndarray:
    """The consonants of each word's first twelve letters, as the digits of one number."""
    digits = np.zeros(256, np.uint8)
    for digit, letters in enumerate(ALIKE, 1):
        digits[list(letters.encode())] = digit
    skeletons, previous = np.zeros(len(latin), np.int64), np.zeros(len(latin), np.uint8)
    for column in digits[latin.astype("S12").view(np.uint8).reshape(-1, 12).T.copy()]:
        skeletons = np.where(
            (column > 0) & (column != previous), skeletons << 4 | column, skeletons
        )
        previous = column
    return skeletons
