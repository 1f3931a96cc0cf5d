"""A batch of Docs as arrays, and its tokens sorted into types that have the same candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from spacy.attrs import LIKE_EMAIL, LIKE_URL
from spacy.strings import get_string_id
from spacy.tokens import Doc, Token

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.space import token_forms

OWN = ["ORTH", "NORM", "LEMMA", "POS", "MORPH", "ENT_TYPE"]
"""What a token's candidates depend on, besides its `Position`."""
AROUND = [
    "IDX",
    "SENT_START",
    "HEAD",
    "DEP",
    "LOWER",
    "ENT_IOB",
    "IS_LOWER",
    "IS_TITLE",
    "IS_UPPER",
    "IS_PUNCT",
    "IS_SPACE",
]
CONTINUING = np.array([get_string_id(mark) for mark in ",;-–)/&、，"], np.uint64)
"""Punctuation after which a capital still means something."""
STOPS = np.array([get_string_id(mark) for mark in ".!?。"], np.uint64)
"""What ends a sentence, where no component has said."""
ENTITIES = {
    "person": "PER PERSON PRS PS persName",
    "place": "LOC GPE GPE_LOC GPE_ORG LC placeName geogName",
    "group": "ORG OG orgName",
    "people": "NORP LANGUAGE NAT_REL_POL",
    "time": "DATE TIME DATETIME TME DT TI date time",
}
"""The labels that spaCy's pipelines give to the kinds of entity."""
KINDS = {label: kind for kind, labels in ENTITIES.items() for label in labels.split()}
PROPN = get_string_id("PROPN")
PARTICLES = np.array([get_string_id(label) for label in ("prt", "compound:prt", "svp")], np.uint64)
"""The parsers' labels for a verb's particle. The last is for one that can also be its prefix."""


class Position(NamedTuple):
    """Where a token stands, as far as that tells whether it is part of a name."""

    opens_sentence: bool
    in_long_entity: bool
    after_proper_noun: bool
    before_proper_noun: bool
    after_capital: bool
    before_capital: bool


class TokenType(NamedTuple):
    written: str
    text: str
    """As it is read, which differs from how it is written only among capitals."""
    forms: tuple[Key, ...]
    lemma: str
    pos: str
    morph: str
    entity: str
    """One of `ENTITIES`, `other`, or empty."""
    is_literal: bool
    """Punctuation, symbols, numbers in digits, URLs and addresses stand for themselves."""
    position: Position
    among_capitals: bool
    """In capitals, in a sentence that has part of a run of three such words."""
    prefix: str
    """The `auf` of `hört auf`."""


@dataclass(frozen=True)
class Tokens:
    """All the tokens of a batch of Docs, one after another."""

    docs: Sequence[Doc]
    doc_starts: np.ndarray  # (docs + 1,)
    offsets: np.ndarray
    sentences: np.ndarray  # each token's sentence, counted from the batch's first
    heads: np.ndarray  # the place of each token's head, which without a parser is its own
    particles: np.ndarray  # the places of verbs' particles
    prefixes: dict[int, int]  # for the place of a verb, that of its separated prefix
    slots: np.ndarray  # each token's type
    keys: list[bytes]  # one for each type
    firsts: np.ndarray  # the place of each type's first token
    positions: np.ndarray  # (tokens, len(Position) + 1): the last is `among_capitals`

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> "Tokens":
        table = np.concatenate([doc.to_array(OWN + AROUND) for doc in docs])  # type: ignore[arg-type]
        columns = dict(zip(OWN + AROUND, table.T, strict=True))
        doc_starts = np.cumsum([0, *map(len, docs)])
        follows_stop = np.roll(np.isin(columns["ORTH"], STOPS), 1) & (columns["SENT_START"] == 0)
        starts = np.append((columns["SENT_START"] == 1) | follows_stop, True)
        starts[doc_starts] = True
        sentences = np.cumsum(starts[:-1]) - 1
        shouted = _among_capitals(columns["IS_UPPER"] == 1, sentences, doc_starts)
        positions = np.column_stack([_positions(columns, starts[:-1], starts[1:]), shouted])
        bits = positions @ (1 << np.arange(positions.shape[1], dtype=np.uint64))
        heads = np.arange(len(table)) + columns["HEAD"].astype(np.int64)
        particles = np.flatnonzero(np.isin(columns["DEP"], PARTICLES))
        separated = np.flatnonzero(columns["DEP"] == PARTICLES[-1])
        prefixes = dict(zip(heads[separated].tolist(), separated.tolist(), strict=True))
        own = np.column_stack([table[:, : len(OWN)], bits, 0 * bits])
        own[list(prefixes), -1] = columns["LOWER"][list(prefixes.values())]
        types: dict[bytes, int] = {}
        keys = own.view(f"V{own.shape[1] * 8}").ravel().tolist()
        slots = np.array([types.setdefault(key, len(types)) for key in keys], int)
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(slots), prepend=-1))
        offsets = columns["IDX"]
        return cls(
            docs,
            doc_starts,
            offsets,
            sentences,
            heads,
            particles,
            prefixes,
            slots,
            list(types),
            firsts,
            positions,
        )

    def types(self, slots: Sequence[int]) -> list[TokenType]:
        places = self.firsts[slots]
        docs = np.searchsorted(self.doc_starts, places, "right") - 1
        inside = (places - self.doc_starts[docs]).tolist()
        types = []
        for place, doc, i, (*position, shouted) in zip(
            places.tolist(), docs.tolist(), inside, self.positions[places].tolist(), strict=True
        ):
            token, prefix = self.docs[doc][i], self.prefixes.get(place)
            particle = None if prefix is None else token.nbor(prefix - place)
            types.append(_type_of(token, Position(*position), shouted, particle))
        return types


def _positions(columns: dict[str, np.ndarray], first: np.ndarray, last: np.ndarray) -> np.ndarray:
    def previous(values: np.ndarray) -> np.ndarray:
        return np.roll(values, 1) & ~first

    def following(values: np.ndarray) -> np.ndarray:
        return np.roll(values, -1) & ~last

    is_break = (columns["IS_PUNCT"] | columns["IS_SPACE"]) == 1
    opens = first | previous(is_break & ~np.isin(columns["ORTH"], CONTINUING))
    proper, inside = columns["POS"] == PROPN, columns["ENT_IOB"] == 1
    capital = (columns["IS_TITLE"] == 1) & ~opens
    around = previous(proper), following(proper), previous(capital), following(capital)
    positions = np.column_stack([opens, inside | following(inside), *around])
    return positions & ((columns["IS_LOWER"] == 0) & ~is_break)[:, None]


def _among_capitals(upper: np.ndarray, sentences: np.ndarray, doc_starts: np.ndarray) -> np.ndarray:
    """A run may cross sentences, as parsers cut such text at random."""
    middles = np.flatnonzero(upper[:-2] & upper[1:-1] & upper[2:]) + 1
    middles = middles[~np.isin(middles, doc_starts) & ~np.isin(middles + 1, doc_starts)]
    return upper & np.isin(sentences, sentences[np.r_[middles - 1, middles, middles + 1]])


def _type_of(token: Token, position: Position, shouted: bool, prefix: Token | None) -> TokenType:
    text = token.text
    is_literal = not text.isalpha() and (_is_address(token) or not any(map(str.isalpha, text)))
    tags = token.pos_, str(token.morph), KINDS.get(token.ent_type_, token.ent_type_ and "other")
    return TokenType(
        text,
        text,
        token_forms(token),
        token.lemma_,
        *tags,
        is_literal,
        position,
        shouted,
        prefix.lower_ if prefix else "",
    )


def _is_address(token: Token) -> bool:
    tests = token.vocab.lex_attr_getters  # type: ignore[attr-defined]
    return any(tests[flag](token.text) for flag in (LIKE_URL, LIKE_EMAIL) if flag in tests)
