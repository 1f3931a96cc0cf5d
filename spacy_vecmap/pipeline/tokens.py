"""Sorting a batch's tokens into the kinds that a reader treats differently."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from spacy.strings import get_string_id
from spacy.tokens import Doc

COLUMNS = ["ORTH", "NORM", "LEMMA", "IDX", "POS", "ENT_TYPE", "SENT_START", "SHAPE", "IS_LOWER"]
PROPN, NOUN = get_string_id("PROPN"), get_string_id("NOUN")
PERSON, PER = get_string_id("PERSON"), get_string_id("PER")
OPENERS = np.array([get_string_id(mark) for mark in [*'.!?:…"“„«»‘(\n。', "\n\n"]], np.uint64)
"""Tokens after which a capital says nothing."""


class Kind(IntEnum):
    WORD = 0
    OPENING = 1
    """The first word of a sentence, whose capital may not be its own."""
    NAME = 2
    """A name by itself, such as Apple: what its lower-case twin means is beside the point."""
    NAME_PART = 3
    """A title or part of a longer name, such as the Sea in Black Sea."""
    PERSON = 4


@dataclass(frozen=True)
class Tokens:
    """All the tokens of a batch of Docs, one after another."""

    keys: list[tuple[int, ...]]
    """Hashes of text, norm and lemma, and the kind: all that a token's candidates depend on."""
    offsets: list[int]
    doc_starts: np.ndarray  # (docs + 1,)
    opens_sentence: np.ndarray

    @classmethod
    def of(cls, docs: Sequence[Doc], capitals_mark_names: bool) -> "Tokens":
        table = np.concatenate([doc.to_array(COLUMNS) for doc in docs])  # type: ignore[arg-type]
        orth, norm, lemma, offsets, pos, entity, sentence_start, shape, is_lower = table.T
        doc_starts = np.cumsum([0, *map(len, docs)])
        is_first = np.zeros(len(table) + 1, bool)
        is_first[doc_starts] = True
        is_first, is_last = is_first[:-1], is_first[1:]
        after_opener = np.roll((orth[:, None] == OPENERS).any(axis=1), 1)
        opens = is_first | (sentence_start == 1) | after_opener

        kinds = np.where(opens & (pos != NOUN), Kind.OPENING, Kind.WORD)
        untagged = (pos == 0) & (is_lower == 0)
        if capitals_mark_names and untagged.any():
            shapes, inverse = np.unique(shape, return_inverse=True)
            strings = docs[0].vocab.strings
            capital = np.array([len(s := strings[h]) > 1 and s[0] == "X" for h in shapes.tolist()])
            kinds[untagged & capital[inverse] & (~opens | (entity != 0))] = Kind.NAME
        proper = pos == PROPN
        has_company = (np.roll(proper, 1) & ~is_first) | (np.roll(proper, -1) & ~is_last)
        kinds[proper] = np.where(has_company | (entity == 0), Kind.NAME_PART, Kind.NAME)[proper]
        kinds[(proper | untagged) & ((entity == PERSON) | (entity == PER))] = Kind.PERSON

        keys = list(zip(orth.tolist(), norm.tolist(), lemma.tolist(), kinds.tolist(), strict=True))
        return cls(keys, offsets.tolist(), doc_starts, is_first | (sentence_start == 1))
