"""The target words that answers are drawn from, how they are spelt, and the user's entries."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, repeat

import numpy as np
from anyascii import anyascii

from spacy_vecmap.inputs.lexicon import Key, Lexicon, casefold
from spacy_vecmap.inputs.selection import Selection
from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.model.aliases import Aliases
from spacy_vecmap.model.sounds import SoundIndex
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.numerics.index import BLOCK

NO_ROW = -1
PIPELINE_CANDIDATES = 200_000  # of a spaCy table; this keeps a saved pipeline small
LETTERS = 24  # of a transliterated word; the rest rarely tells two candidates apart
ENDING = 3  # letters, which hold most inflections
PLACEHOLDERS = {"</s>", "<s>", "<unk>", "<pad>", "<eos>", "<bos>", "[PAD]", "[UNK]", "<UNK>"}
CAPITAL, ALPHABETIC, ASCII, SYMBOL, JUNK = 1, 2, 4, 8, 16  # the bits of `Spellings.flags`


class _Transliterations(dict[int, str]):
    def __missing__(self, code: int) -> str:
        return self.setdefault(code, anyascii(chr(code)))


_LATIN = _Transliterations()


@dataclass(frozen=True)
class Spellings:
    """What a ranker may know about how words are written. The arrays share their leading axes."""

    latin: np.ndarray  # bytes: lower case and transliterated, so that scripts can be compared
    endings: np.ndarray  # (..., ENDING) hashes of the last one, two and three characters
    flags: np.ndarray

    @classmethod
    def of(cls, keys: Sequence[Key]) -> "Spellings":
        words = list(map(str, keys))
        latin = [(word if word.isascii() else word.translate(_LATIN)).lower() for word in words]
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


def _limit(target: Space, limit: int | None) -> int | None:
    is_capped = limit is None and target.origin.is_pipeline and target.origin.by_frequency
    return PIPELINE_CANDIDATES if is_capped else limit


def select_candidates(target: Space, limit: int | None, wanted: Sequence[Word] = ()) -> Selection:
    """The most frequent words, and those of the wanted ones that are single, real words."""
    own = [w for w in wanted if not w.borrowed and (w.rank < len(target) or " " not in str(w.key))]
    return Selection(target, _limit(target, limit), own)


@dataclass(frozen=True)
class TargetVocab:
    """The candidates, the most frequent first. A word's position here is its row."""

    keys: list[Key]
    spellings: Spellings
    canonical: np.ndarray
    """For each word, the row of its most frequent case variant of like meaning: mostly its own."""
    aliases: Aliases
    language: str | None

    @classmethod
    def of(cls, selection: Selection, variants: Variants, limit: int | None = 0) -> "TargetVocab":
        """The selection's words, and then aliases of them, up to `limit` words in all."""
        space, borrowed = selection.space, selection.aliases(_limit(selection.space, limit))
        keys = [*selection.keys, *borrowed]
        spellings = Spellings.of(keys)
        positions = dict(zip(keys, range(selection.count), strict=False))
        capitals = np.flatnonzero(spellings.has(CAPITAL)[: len(selection)])
        words = [str(keys[row]) for row in capitals.tolist()]
        others = [
            list(map(positions.get, map(case, words), repeat(-1)))
            for case in (str.lower, str.title)
        ]
        pairs = np.column_stack([np.tile(capitals, 2), np.ravel(others).astype(int)])
        pairs = np.sort(pairs[(pairs[:, 1] >= 0) & (pairs[:, 0] != pairs[:, 1])], axis=1)
        canonical = np.arange(len(keys), dtype=np.int32)
        for start in range(0, len(pairs), BLOCK):
            rows = pairs[start : start + BLOCK].T
            vectors = np.array(list(map(selection.vectors, rows)))
            alike = variants.mean_the_same(vectors, rows, ~spellings[rows[1]].has(CAPITAL))
            np.minimum.at(canonical, rows[1, alike], rows[0, alike])
        aliases = Aliases(len(selection), np.fromiter(borrowed.values(), np.int32))
        return cls(keys, spellings, canonical[canonical], aliases, space.origin.language)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.keys)

    @cached_property
    def sounds(self) -> SoundIndex:
        return SoundIndex(self.spellings.latin)

    def row_of(self, forms: Sequence[Key]) -> int:
        """That of the first of a token's forms that is a candidate, or NO_ROW."""
        return next((row for row in map(self.lexicon.find, forms) if row is not None), NO_ROW)

    def rows_of(self, words: Sequence[Word | None], target: Space) -> np.ndarray:
        """For each word of the target, its own row, or that of its vector, or NO_ROW."""
        find = self.lexicon.positions.get
        rows = (find(w.key, find(target.owner(w), NO_ROW)) if w else NO_ROW for w in words)
        return np.fromiter(rows, np.int32)


@dataclass(frozen=True)
class Dictionary:
    """The user's pairs, in columns."""

    sources: list[Key]
    """As they were typed."""
    headwords: list[Key]
    """The usual spelling of each source word, which its case variants of like meaning share."""
    targets: list[Key]
    rows: np.ndarray
    """For each pair, the target word's row, or that of its vector, or NO_ROW."""
    score: float
    """What an entry scores among the candidates."""

    def find(self, typed: Key, word: Word | None, variants: Variants) -> list[int]:
        """The pairs of exactly this form, or else those of its variants of like meaning."""
        pairs = self.of_any_case(word.key if word else typed)
        if exact := [i for i in pairs if self.sources[i] == typed]:
            return exact
        if not pairs or not word:
            return pairs
        names = word.key, variants.usual(word).key
        return [i for i in pairs if self.headwords[i] in names]

    def of_any_case(self, key: Key) -> list[int]:
        return self._by_fold.get(casefold(key), [])

    @cached_property
    def _by_fold(self) -> dict[str, list[int]]:
        pairs: dict[str, list[int]] = {}
        for i, headword in enumerate(self.headwords):
            pairs.setdefault(casefold(headword), []).append(i)
        return pairs

    def among(self, answers: Sequence[Word | None], rows: np.ndarray) -> "Dictionary":
        """Over new candidates, without the pairs whose answer was a candidate and is no more."""
        kept = [bool(a) or row == NO_ROW for a, row in zip(answers, self.rows, strict=True)]
        columns = (list(compress(c, kept)) for c in (self.sources, self.headwords, self.targets))
        return Dictionary(next(columns), next(columns), next(columns), rows[kept], self.score)
