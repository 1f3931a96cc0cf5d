"""The target words that answers are drawn from, how they are spelt, and the user's entries."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anyascii import anyascii

from spacy_vecmap.inputs.lexicon import Key, Lexicon
from spacy_vecmap.inputs.space import Selection, Space, Word
from spacy_vecmap.numerics.index import BLOCK
from spacy_vecmap.numerics.linear import MEAN_OVER, Cloud

NO_ROW = -1
PIPELINE_CANDIDATES = 200_000  # of a spaCy table; this keeps a saved pipeline small
LETTERS = 24  # of a transliterated word; the rest rarely tells two candidates apart
ENDING = 3  # letters, which hold most inflections
PLACEHOLDERS = {"</s>", "<s>", "<unk>", "<pad>", "<eos>", "<bos>", "[PAD]", "[UNK]", "<UNK>"}
CAPITAL, ALPHABETIC, ASCII, SYMBOL, JUNK = 1, 2, 4, 8, 16  # the bits of `Spellings.flags`


@dataclass(frozen=True)
class Spellings:
    """What a ranker may know about how words are written. The arrays share their leading axes."""

    latin: np.ndarray  # bytes: lower case and transliterated, so that scripts can be compared
    endings: np.ndarray  # (..., ENDING) hashes of the last one, two and three characters
    flags: np.ndarray

    @classmethod
    def of(cls, keys: Sequence[Key]) -> "Spellings":
        words = list(map(str, keys))
        latin = [(word if word.isascii() else anyascii(word)).lower() for word in words]
        flags = np.fromiter(map(_flags, words), np.uint8, len(words))
        last = np.array([word[: -ENDING - 1 : -1] for word in words], f"U{ENDING}")
        codes = last.view(np.uint32).reshape(len(words), ENDING)
        multipliers = np.array([zlib.crc32(bytes([i])) | 1 for i in range(ENDING)], np.uint32)
        endings = (np.cumsum(codes * multipliers, axis=1, dtype=np.uint32) >> 16).astype(np.uint16)
        return cls(np.array(latin, f"S{LETTERS}"), endings, flags)

    def __getitem__(self, rows: np.ndarray) -> "Spellings":
        return Spellings(self.latin[rows], self.endings[rows], self.flags[rows])

    def has(self, flag: int) -> np.ndarray:
        return self.flags & flag > 0

    @property
    def lengths(self) -> np.ndarray:
        return np.char.str_len(self.latin).astype(np.float32)


def _flags(word: str) -> int:
    flags = CAPITAL * word[:1].isupper() + ASCII * word.isascii()
    if word.isalpha():
        return flags + ALPHABETIC
    is_junk = word in PLACEHOLDERS or not word.strip()
    return flags + JUNK * is_junk + SYMBOL * (not any(map(str.isalnum, word)))


def select_candidates(target: Space, limit: int | None, wanted: Sequence[Word] = ()) -> Selection:
    """The most frequent words, and those of the wanted ones that are single, real words."""
    if limit is None and target.origin.is_pipeline and target.origin.by_frequency:
        limit = PIPELINE_CANDIDATES
    own = [w for w in wanted if not w.borrowed and (w.rank < len(target) or " " not in str(w.key))]
    return Selection(target, limit, own)


@dataclass(frozen=True)
class TargetVocab:
    """The candidates, the most frequent first. A word's position here is its row."""

    keys: list[Key]
    spellings: Spellings
    canonical: np.ndarray
    """For each word, the row of its most frequent case variant of like meaning: mostly its own."""
    language: str | None

    @classmethod
    def of(cls, selection: Selection) -> "TargetVocab":
        space, keys, spellings = selection.space, selection.keys, Spellings.of(selection.keys)
        positions = dict(zip(keys, range(selection.count), strict=False))
        variants = [
            sorted((row, positions[form]))
            for row in np.flatnonzero(spellings.has(CAPITAL)[: selection.count]).tolist()
            for form in {str(keys[row]).lower(), str(keys[row]).title()} - {keys[row]}
            if form in positions
        ]
        cloud = Cloud(space.vectors(slice(MEAN_OVER)))
        canonical = np.arange(len(keys), dtype=np.int32)
        for start in range(0, len(variants), BLOCK):
            rows = np.array(variants[start : start + BLOCK]).T
            a, b = (cloud.centre(space.vectors(side)) for side in rows)
            alike = _mean_the_same(np.einsum("ij,ij->i", a, b), rows, len(keys))
            np.minimum.at(canonical, rows[1, alike], rows[0, alike])
        return cls(keys, spellings, canonical[canonical], space.origin.language)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.keys)


def _mean_the_same(cosines: np.ndarray, ranks: np.ndarray, size: int) -> np.ndarray:
    """Case variants differ in meaning if they lie apart and both are common: Essen and essen.

    A far rarer one is a slip (hund), or one of the hundred commonest words opening a sentence.
    """
    rarer = (ranks[1] + 1) / (ranks[0] + 1)
    opens_sentences = (ranks[0] < 100) & (rarer >= 10) & (size > 5000)
    return opens_sentences | (cosines + 0.2 * np.log(np.minimum(rarer, 20)) >= 0.85)


@dataclass(frozen=True)
class Dictionary:
    """The user's pairs, as the two tables spell them."""

    sources: list[Key]
    targets: list[Key]
    rows: np.ndarray
    """For each pair, the candidate whose vector the target word has, or NO_ROW."""
    score: float
    """What an entry scores among the candidates."""

    @cached_property
    def entries(self) -> dict[Key, list[tuple[Key, int]]]:
        entries: dict[Key, list[tuple[Key, int]]] = {}
        for source, target, row in zip(self.sources, self.targets, self.rows.tolist(), strict=True):
            entries.setdefault(source, []).append((target, row))
        return entries
