"""Sorting a batch's tokens into the kinds that a reader treats differently."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from spacy.strings import get_string_id
from spacy.tokens import Doc, Token

COLUMNS = ["ORTH", "NORM", "LEMMA", "IDX", "POS", "ENT_TYPE", "SENT_START", "SHAPE", "IS_LOWER"]
PROPN, NOUN = get_string_id("PROPN"), get_string_id("NOUN")
PEOPLE = np.array([get_string_id(label) for label in ("PERSON", "PER")], np.uint64)
PLACES_AND_TIMES = np.array(
    [get_string_id(label) for label in ("", "GPE", "LOC", "DATE", "NORP", "LANGUAGE")], np.uint64
)
"""Entity labels of names that languages spell in their own ways, and the lack of any label."""
OPENERS = np.array([get_string_id(mark) for mark in [*'.!?:…"“„«»‘(\n。', "\n\n"]], np.uint64)
"""Tokens after which a capital says nothing."""


class Kind(IntEnum):
    WORD = 0
    OPENING = 1
    """The first word of a sentence, whose capital may not be its own."""
    NAME = 2
    """A name by itself, such as Apple: what its lower-case twin means is beside the point."""
    DESCRIPTIVE_NAME = 3
    """A place, a date, a title, or part of a longer name, such as the Sea in Black Sea."""
    PERSON = 4


@dataclass(frozen=True)
class Tokens:
    """All the tokens of a batch of Docs, one after another."""

    keys: Sequence[tuple[int, ...]]
    """Hashes of text, norm and lemma, and the kind: all that a token's candidates depend on."""
    offsets: list[int]
    doc_starts: np.ndarray  # (docs + 1,)
    opens_sentence: np.ndarray
    docs: Sequence[Doc] = ()

    def at(self, position: int) -> Token:
        doc = int(np.searchsorted(self.doc_starts, position, "right")) - 1
        return self.docs[doc][int(position - self.doc_starts[doc])]

    @classmethod
    def of(cls, docs: Sequence[Doc], capitals_mark_names: bool) -> "Tokens":
        table = np.concatenate([doc.to_array(COLUMNS) for doc in docs])  # type: ignore[arg-type]
        orth, norm, lemma, offsets, pos, entity, sentence_start, shape, is_lower = table.T
        doc_starts = np.cumsum([0, *map(len, docs)])
        is_first = np.zeros(len(table) + 1, bool)
        is_first[doc_starts] = True
        is_first, is_last = is_first[:-1], is_first[1:]
        after_opener = np.roll(_among(orth, OPENERS), 1)
        opens = is_first | (sentence_start == 1) | after_opener

        kinds = np.where(opens & (pos != NOUN), Kind.OPENING, Kind.WORD)
        untagged = (pos == 0) & (is_lower == 0)
        if capitals_mark_names and untagged.any():
            shapes, inverse = np.unique(shape, return_inverse=True)
            strings = docs[0].vocab.strings
            capital = np.array(
                [strings[h][:1] == "X" and strings[h] != "X" for h in shapes.tolist()]
            )
            kinds[untagged & capital[inverse] & (~opens | (entity != 0))] = Kind.NAME
        proper = pos == PROPN
        has_company = (np.roll(proper, 1) & ~is_first) | (np.roll(proper, -1) & ~is_last)
        kinds[proper] = np.where(
            has_company | _among(entity, PLACES_AND_TIMES), Kind.DESCRIPTIVE_NAME, Kind.NAME
        )[proper]
        kinds[(proper | untagged) & _among(entity, PEOPLE)] = Kind.PERSON

        keys = list(zip(orth.tolist(), norm.tolist(), lemma.tolist(), kinds.tolist(), strict=True))
        return cls(keys, offsets.tolist(), doc_starts, is_first | (sentence_start == 1), docs)


def _among(hashes: np.ndarray, few: np.ndarray) -> np.ndarray:
    return (hashes[:, None] == few).any(axis=1)
