"""The one type that every source of vectors becomes."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, Lexicon, fold, normal_form
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.subwords import Subwords

PROBES = 512  # words whose vectors a fingerprint covers
APOSTROPHES = str.maketrans("’‘ʼ`´", "'''''")


def on_cpu(array: Any) -> Any:
    """After spacy.require_gpu(), spaCy's vectors are CuPy arrays."""
    return array.get() if hasattr(array, "__cuda_array_interface__") else array


def token_forms(token: Any) -> tuple[Key, ...]:
    """The keys to look a spaCy token up by, in order. A plain key stands for itself.

    A norm that the tokenizer gave this token comes first: not for n't, 食べる for 食べ. The norm
    of its lexeme, such as check for cheque, serves only where the word itself is unknown.
    """
    if not hasattr(token, "norm_"):
        return (token,)
    forms = token.text, token.text.translate(APOSTROPHES), token.norm_, token.lemma_
    return tuple(dict.fromkeys(forms if token.norm == token.lex.norm else (token.norm_, *forms)))


class Word(NamedTuple):
    """A word as a space knows it."""

    key: Key
    vector: np.ndarray
    rank: int
    """Its place by frequency. Words composed of parts come after every row."""
    borrowed: bool = False
    """Whether the vector is another word's, as for most keys of a pruned table."""


@dataclass(frozen=True)
class Origin:
    """Where a space came from."""

    name: str = "the table"
    language: str | None = None
    is_pipeline: bool = False
    by_frequency: bool = True
    word_list: list[str] | None = None
    """The list that gave the table its order, if the table had none."""


class Space:
    """Keyed vectors, the most frequent first. The table is shared with its owner, never written.

    Several keys may point to one row. The first of them owns it, and `words` lists the owners.
    """

    def __init__(
        self,
        keys: Sequence[Key],
        table: np.ndarray,
        rows: np.ndarray | None = None,
        *,
        origin: Origin | None = None,
        subwords: Subwords | None = None,
        skipped: Tally | None = None,
    ) -> None:
        self.table, self.subwords = table, subwords
        self.origin = origin or Origin()
        self.skipped = Tally() if skipped is None else skipped
        self.width: int = table.shape[1]

        rows = np.arange(len(keys)) if rows is None else rows
        with np.errstate(all="ignore"):
            lengths = np.einsum("ij,ij->i", table, table, dtype=np.float32, casting="same_kind")
        usable = (np.isfinite(lengths) & (lengths > 0))[rows]
        if not usable.all():
            for position in np.flatnonzero(~usable).tolist():
                self.skipped.add("rows that are zero or not finite", keys[position])
            keys, rows = (
                [keys[position] for position in np.flatnonzero(usable).tolist()],
                rows[usable],
            )
        self.keys, self.rows, self.lexicon = list(keys), rows, Lexicon(keys)

        first = np.full(len(table), len(keys))
        np.minimum.at(first, rows, np.arange(len(keys)))
        self._owner_of_row = first
        self._owners = np.sort(first[first < len(keys)])
        self._rank_of_row = np.zeros(len(table), int)
        self._rank_of_row[rows[self._owners]] = np.arange(len(self._owners))

    def __len__(self) -> int:
        return len(self._owners)

    def words(self, count: int | None = None) -> list[Key]:
        return [self.keys[position] for position in self._owners[:count].tolist()]

    def vectors(self, ranks: slice | np.ndarray) -> np.ndarray:
        return self.table[self.rows[self._owners[ranks]]].astype(np.float32, copy=False)

    def at(self, position: int) -> Word:
        """The word at a position of the lexicon. A case variant answers to its owner's name."""
        row = self.rows[position]
        key, owner = self.keys[position], self.keys[self._owner_of_row[row]]
        vector = self.table[row].astype(np.float32, copy=False)
        if key == owner or fold(key) == fold(owner):
            return Word(owner, vector, int(self._rank_of_row[row]))
        return Word(key, vector, position, borrowed=True)

    def own(self, key: Key) -> Word:
        """The word under exactly this key."""
        return self.at(self.lexicon.positions[key])

    def owner(self, word: Word) -> Key:
        """The word whose vector this one has."""
        if not word.borrowed:
            return word.key
        return self.keys[self._owner_of_row[self.rows[self.lexicon.positions[word.key]]]]

    def find(self, word: Key, *other_forms: Key) -> Word | None:
        """The first form with a vector of its own, or else any, or else the word's parts."""
        borrowed = None
        for form in (word, *other_forms):
            if (position := self.lexicon.find(form)) is not None:
                if not (found := self.at(position)).borrowed:
                    return found
                borrowed = borrowed or found
        if borrowed or not isinstance(word, str) or not word.strip():
            return borrowed
        parts = word.split()
        if parts != [word]:
            return self._find_phrase(parts)
        position = self.lexicon.find(normal_form(word, self.origin.language))
        if position is not None:
            return self.at(position)
        return self._composed(word, self.subwords([word])[0]) if self.subwords else None

    def _find_phrase(self, parts: list[str]) -> Word | None:
        position = self.lexicon.find("_".join(parts))
        if position is not None:
            return self.at(position)
        words = [word for part in parts if (word := self.find(part))]
        if len(words) < len(parts):
            return None
        return self._composed(" ".join(parts), np.mean([word.vector for word in words], axis=0))

    def _composed(self, key: str, vector: np.ndarray) -> Word | None:
        return Word(key, vector, len(self)) if vector.any() and np.isfinite(vector).all() else None

    def checksum(self, keys: Iterable[Key]) -> int:
        """A CRC of these words' vectors."""
        vectors = (word.vector.astype("<f4").tobytes() for key in keys if (word := self.find(key)))
        return zlib.crc32(b"".join(vectors))


@dataclass(frozen=True)
class Fingerprint:
    """Recognises a space's vectors, whichever library holds them and whatever was added since."""

    name: str
    keys: list[Key]
    checksum: int

    @classmethod
    def of(cls, space: Space, known: Sequence[Key] = ()) -> "Fingerprint":
        words = space.words() or list(known)
        keys = words[:: -(-len(words) // PROBES)]
        return cls(space.origin.name, keys, space.checksum(keys))

    def verify(self, space: Space) -> None:
        if space.checksum(self.keys) != self.checksum:
            raise ValueError(
                f"This map was fitted on the vectors of {self.name}, but the source vectors of "
                f"{space.origin.name} are different: use the original vectors, or fit again."
            )


class Selection:
    """A space's `count` most frequent words, followed by any further words that are wanted."""

    def __init__(self, space: Space, count: int | None, wanted: Iterable[Word] = ()) -> None:
        self.space, self.keys = space, space.words(count)
        self.count = len(self.keys)
        self._further = {word.key: word for word in wanted if not self._is_frequent(word)}
        self._positions = {key: self.count + i for i, key in enumerate(self._further)}
        self.keys += self._further

    def _is_frequent(self, word: Word) -> bool:
        return word.rank < self.count and not word.borrowed

    def __len__(self) -> int:
        return len(self.keys)

    def position(self, word: Word) -> int:
        return word.rank if self._is_frequent(word) else self._positions[word.key]

    def word(self, position: int) -> Word:
        key = self.keys[position]
        return self._further.get(key) or self.space.own(key)

    def __getitem__(self, span: slice) -> np.ndarray:
        """The raw vectors of a run of the words."""
        start, stop, _ = span.indices(len(self))
        frequent = self.space.vectors(slice(start, min(stop, self.count)))
        further = [self._further[key].vector for key in self.keys[max(start, self.count) : stop]]
        return np.vstack([frequent, *further]) if further else frequent
