"""The one type that every source of vectors becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, Lexicon, casefold, normal_form
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.subwords import Subwords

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
    by_norm = (
        token.norm != token.lex.norm or token.vocab.vectors.attr == token.vocab.strings["NORM"]
    )
    return tuple(dict.fromkeys((token.norm_, *forms) if by_norm else forms))


class Word(NamedTuple):
    """A word as a space knows it."""

    key: Key
    """What it is ranked as: `us` for `US` too, if the two share a row."""
    typed: Key
    """The form that was asked for, if the table has it, or else the form that was found."""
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
    ignores_case: bool = False
    """Whether words are looked up in lower case, as under spaCy's `Vectors.attr`."""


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
        ranks: np.ndarray | None = None,
        positions: dict[Key, int] | None = None,
    ) -> None:
        self.table, self.subwords, self.ranks = table, subwords, ranks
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
            keys, rows, positions = list(compress(keys, usable)), rows[usable], None
        self.keys, self.rows = list(keys), rows
        self.lexicon = Lexicon(self.keys, positions)

        first = np.full(len(table), len(keys))
        np.minimum.at(first, rows, np.arange(len(keys)))
        self._owner_of_row = first
        self._owners = np.sort(first[first < len(keys)])
        self.rank_of_row = np.zeros(len(table), int)
        self.rank_of_row[rows[self._owners]] = np.arange(len(self._owners))

    def __len__(self) -> int:
        return len(self._owners)

    def words(self, count: int | None = None, step: int = 1) -> list[Key]:
        if len(self) == len(self.keys):
            return self.keys[:count:step]
        return [self.keys[position] for position in self._owners[:count:step].tolist()]

    def vectors(self, ranks: slice | np.ndarray) -> np.ndarray:
        return self.table[self.rows[self._owners[ranks]]].astype(np.float32, copy=False)

    def at(self, position: int) -> Word:
        """The word at a position of the lexicon. A case variant answers to its owner's name."""
        row = self.rows[position]
        key, owner = self.keys[position], self.keys[self._owner_of_row[row]]
        vector = self.table[row].astype(np.float32, copy=False)
        borrowed = key != owner and casefold(key) != casefold(owner)
        rank = position if borrowed else self.rank_of_row.item(row)
        rank = rank if self.ranks is None else self.ranks.item(position)
        return Word(key if borrowed else owner, key, vector, rank, borrowed)

    def own(self, key: Key) -> Word:
        """The word under exactly this key."""
        return self.at(self.lexicon.positions[key])

    def row_of(self, word: Word | None) -> int:
        """The table's row that holds the word's vector, or −1."""
        position = self.lexicon.positions.get(word.key) if word else None
        return -1 if position is None else self.rows.item(position)

    def owner(self, word: Word) -> Key:
        """The word whose vector this one has."""
        if not word.borrowed:
            return word.key
        return self.keys[self._owner_of_row[self.rows[self.lexicon.positions[word.key]]]]

    def find(self, word: Key, *other_forms: Key) -> Word | None:
        """The first form with a vector of its own, or else any, or else the word's parts."""
        borrowed = None
        for form in (word, *other_forms):
            if found := self._listed(form):
                if not found.borrowed:
                    return found
                borrowed = borrowed or found
        if borrowed or not isinstance(word, str) or not word.strip():
            return borrowed
        parts = word.split()
        if parts != [word]:
            return self._find_phrase(parts)
        if found := self._listed(normal_form(word, self.origin.language)):
            return found
        return self._composed(word, self.subwords([word])[0]) if self.subwords else None

    def _listed(self, form: Key) -> Word | None:
        position = self.lexicon.find(casefold(form) if self.origin.ignores_case else form)
        if position is None:
            return None
        word = self.at(position)
        if not 0 < word.vector.dot(word.vector) < np.inf:  # its owner has overwritten it since
            return None
        if self.subwords and self.subwords.kind == "floret" and word.typed != form:
            # Its words come from a list. Each spelling has a vector of its own, listed or not.
            return Word(form, form, self.subwords([str(form)])[0], word.rank)
        return word._replace(typed=form) if self.origin.ignores_case else word

    def _find_phrase(self, parts: list[str]) -> Word | None:
        position = self.lexicon.find("_".join(parts))
        if position is not None:
            return self.at(position)
        words = [word for part in parts if (word := self.find(part))]
        if len(words) < len(parts):
            return None
        return self._composed(" ".join(parts), np.mean([word.vector for word in words], axis=0))

    def _composed(self, key: str, vector: np.ndarray) -> Word | None:
        is_usable = vector.any() and np.isfinite(vector).all()
        return Word(key, key, vector, len(self)) if is_usable else None

    def ranked_like(self, other: "Space") -> "Space":
        """This table with a fuller one's ranks. A new word is ranked as its neighbours are."""
        shared = [i for i, key in enumerate(self.keys) if key in other.lexicon.positions]
        if not shared or self.keys[: len(other.keys)] == other.keys:
            return self
        known = [other.own(self.keys[i]).rank for i in shared]
        ranks = np.interp(np.arange(len(self.keys)), shared, known).astype(int)
        origin, subwords = self.origin, self.subwords
        return Space(
            self.keys, self.table, self.rows, origin=origin, subwords=subwords, ranks=ranks
        )
