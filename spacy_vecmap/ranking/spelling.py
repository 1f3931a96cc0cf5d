"""What the ranker may know about how words are written, as arrays."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from anyascii import anyascii

from spacy_vecmap.inputs.lexicon import Key

LETTERS = 24  # of a transliterated word; the rest rarely tells two candidates apart
ENDING = 3
PLACEHOLDERS = {"</s>", "<s>", "<unk>", "<pad>", "<eos>", "<bos>", "[PAD]", "[UNK]", "<UNK>"}
CAPITAL, ALPHABETIC, ASCII, SYMBOL, JUNK = 1, 2, 4, 8, 16


@dataclass(frozen=True)
class Spellings:
    """Arrays with the same leading axes: one word at each position."""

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
