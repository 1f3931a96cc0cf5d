"""What parallel text has shown: how often each word had each translation, and beside what."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, casefold
from spacy_vecmap.model.vocabulary import NO_ROW, Spellings, TargetVocab

UNKNOWN = -2  # a word that the text lacks; −1 is the edge of a sentence
SURE_COUNT, SURE_SHARE = 1.8, 0.3  # about two agreed links, and this share of the word's uses
MAP_WEIGHT = 2.0  # sightings of a word that weigh as much as the map's scores for it
SHIFTS = {"previous": -1, "next": 1, "second_previous": -2, "second_next": 2}
PATTERNS = (
    "word previous target",
    "word next target",
    "word previous next target",
    "word second_previous target",
    "word second_next target",
    "word head target",
    "word previous next_ending target",
    "word previous second_next_ending target",
    "previous_guess target",
    "next_guess target",
    "word previous head_class target",
    "word head_class target",
    "head ending",
    "previous head ending",
    "previous_guess head_class ending",
    "second_previous previous head_class ending",
    "previous ending",
    "next ending",
    "previous second_previous next_ending ending",
)
"""What is counted together. A guess is a neighbour's translation, and its ending has two letters.
Saved counts are hashed under these names, so a pattern that is computed anew needs a new name."""


def link_key(word: Key) -> str:
    """How a source word is counted: in lower case, unless it is an acronym."""
    text = str(word)
    return text if text.isupper() and 1 < len(text) < 4 else casefold(text)


@dataclass(frozen=True)
class Links:
    sources: list[str]  # as they are mostly written
    targets: list[str]
    rows: np.ndarray  # each target's in the vocab, or NO_ROW
    source_totals: np.ndarray  # how often each word occurred
    target_totals: np.ndarray
    starts: np.ndarray  # where each source's translations begin, in the next two arrays
    partners: np.ndarray  # targets, the commonest first
    counts: np.ndarray
    classes: np.ndarray  # the target that most often precedes each one: for a noun, its article
    hashes: np.ndarray  # of the patterns that were seen, in order
    tallies: np.ndarray  # how often each was

    def find(self, word: Key) -> int:
        find = self._numbers.get
        return find(link_key(word), find(casefold(word), UNKNOWN))

    def totals(self, words: np.ndarray) -> np.ndarray:
        """How often these source words occurred."""
        return self.source_totals[words.clip(0)] * (words != UNKNOWN)

    def translations(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For all translations of these words: which word, and the place among `partners`."""
        sizes = np.where(words < 0, 0, self.starts[words + 1] - self.starts[words.clip(0)])
        owners = np.repeat(np.arange(len(words)), sizes)
        offsets = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
        return owners, self.starts[words[owners]] + offsets

    def targets_of(self, rows: np.ndarray) -> np.ndarray:
        """The targets at these rows of the vocab, or UNKNOWN."""
        return self._by_row[np.minimum(rows, len(self._by_row) - 1)]

    def tally(self, hashes: np.ndarray) -> np.ndarray:
        distinct, inverse = np.unique(hashes, return_inverse=True)
        places = np.searchsorted(self.hashes, distinct).clip(0, len(self.hashes) - 1)
        tallies = self.tallies[places] * (self.hashes[places] == distinct)
        return tallies.astype(np.float32)[inverse].reshape(hashes.shape)

    def sure_pairs(self) -> list[tuple[str, str]]:
        words, places = self.translations(np.arange(len(self.sources)))
        sure = are_sure(self.counts[places], self.source_totals[words])
        found = zip(words[sure].tolist(), self.partners[places[sure]].tolist(), strict=True)
        return [(self.sources[word], self.targets[target]) for word, target in found]

    def over(self, vocab: TargetVocab) -> "Links":
        return replace(self, rows=rows_in(vocab, self.targets))

    @cached_property
    def endings(self) -> np.ndarray:
        return endings_of(self.targets)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        totals = self.source_totals.tolist()
        return {
            link_key(word): number for number, word in enumerate(self.sources) if totals[number]
        }

    @cached_property
    def _by_row(self) -> np.ndarray:
        targets = np.full(self.rows.max() + 2, UNKNOWN)
        known = np.flatnonzero((self.rows != NO_ROW) & (self.target_totals > 0))
        targets[self.rows[known[::-1]]] = known[::-1]
        return targets


def rows_in(vocab: TargetVocab, words: Sequence[str]) -> np.ndarray:
    rows = np.array([vocab.row_of([word]) for word in words])
    return np.where(rows == NO_ROW, NO_ROW, vocab.canonical[rows]).astype(np.int32)


def endings_of(targets: Sequence[str]) -> np.ndarray:
    """A hash of each target's last two letters. UNKNOWN and the edge index themselves."""
    return np.r_[Spellings.of(targets).endings[:, 1].astype(int), UNKNOWN, -1]


def are_sure(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Which pairs of words were linked often enough to train a map."""
    return counts >= np.maximum(SURE_COUNT, SURE_SHARE * totals)


def blended(counts: Any, totals: Any, scores: Any) -> Any:
    """A translation's share in the text, with the map's score as its prior."""
    return (counts + MAP_WEIGHT * scores) / (totals + MAP_WEIGHT)


def patterns(
    parts: Mapping[str, np.ndarray], endings: np.ndarray, classes: np.ndarray
) -> Iterator[np.ndarray]:
    """The hashes of each pattern, from the words, guesses and targets that they name."""
    parts = {
        **parts,
        "head_class": classes[parts["head_guess"]],
        "ending": endings[parts["target"]],
        **{f"{role}_ending": endings[parts[f"{role}_guess"]] for role in ("next", "second_next")},
    }
    for pattern in PATTERNS:
        hashes = np.array([zlib.crc32(pattern.encode())], np.uint64)
        for name in pattern.split():
            hashes = (hashes ^ parts[name].astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
        yield hashes.astype(np.uint32)
