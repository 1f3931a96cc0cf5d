"""Every candidate that a type of token might have, and where each came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anyascii import anyascii

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.model.links import blended
from spacy_vecmap.model.morphology import NO_MORPHOLOGY
from spacy_vecmap.model.translator import STORED_DEPTH, Translator
from spacy_vecmap.model.vocabulary import JUNK, NO_ROW, SYMBOL, Spellings
from spacy_vecmap.pipeline.offers import ENTRIES, LINKS, KnownPairs, Offer
from spacy_vecmap.pipeline.tokens import TokenType
from spacy_vecmap.pipeline.words import RELATIVES, WordFinder, Words

INFLECTIONS = 6  # the commonest forms of a likely candidate's lemma, which join the pool
GUESSES = (
    "guess",  # the word's own candidates, with their scores
    "lemma_guess",
    "lower_guess",  # those of the word in lower case, where that has a vector of its own
    "relative_guess",  # those of words that begin alike: issued for issue
)
SOURCES = (*GUESSES, *ENTRIES, *LINKS, "inflection", "sounds_alike", "copy", "none")


@dataclass(frozen=True)
class Pool:
    """The candidates of n types in one list, by type. Each type's last stands for none."""

    types: Sequence[TokenType]
    words: list[Words]
    spellings: Spellings
    owners: np.ndarray  # each candidate's type
    starts: np.ndarray  # each type's first candidate
    rows: np.ndarray  # in the vocab, or NO_ROW
    pairs: np.ndarray  # the place among `KnownPairs.answers` that spells the candidate, or NO_ROW
    linked: np.ndarray  # each type's word among the links' sources, or UNKNOWN
    evidence: dict[str, np.ndarray]  # by source; 0 if the source does not offer the candidate

    def each(self, reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        """For each candidate, the sum or the maximum of the values over its type."""
        return reduce.reduceat(values, self.starts)[self.owners]

    def lists(self, at_least: int = 0) -> np.ndarray:
        """(n, longest): each type's candidates, padded with −1."""
        places = np.arange(len(self.owners)) - self.starts[self.owners]
        lists = np.full((len(self.starts), max(places.max() + 1, at_least)), -1)
        lists[self.owners, places] = np.arange(len(places))
        return lists


class Pooler:
    """Numbers a candidate by its row. Answers that have none, the copy and none come after."""

    def __init__(self, translator: Translator, depth: int = 0) -> None:
        self.translator, self.depth = translator, max(depth, STORED_DEPTH)
        self.morphology = translator.morphology or NO_MORPHOLOGY
        self.finder, self.known = WordFinder(translator.variants), KnownPairs(translator)
        self._copy = len(translator.vocab.keys) + len(self.known.answers)

    def pools(self, types: Sequence[TokenType], size: int) -> Iterator[Pool]:
        """A pool for each run of this many types. Their words are searched together."""
        words = list(map(self.finder.words, types))
        asked = [
            (*own, *self.finder.relatives(own[1] or own[0], t))
            for t, own in zip(types, words, strict=True)
        ]
        found = self.translator.guesses([word for line in asked for word in line], self.depth)
        scores = self.translator.as_chances(found.scores)
        rows, scores = (a.reshape(len(words), 3 + RELATIVES, -1) for a in (found.rows, scores))
        for block in (slice(start, start + size) for start in range(0, len(types), size)):
            guesses = list(self._guesses(rows[block], scores[block]))
            yield self._pool(types[block], words[block], guesses)

    def _pool(self, types: Sequence[TokenType], words: list[Words], guesses: list[Offer]) -> Pool:
        everyone, spellings = np.arange(len(types)), Spellings.of([token.text for token in types])
        names = np.flatnonzero(
            [t.text != t.text.lower() or not w[0] for t, w in zip(types, words, strict=True)]
        )
        named, alike = self.translator.vocab.sounds.find(spellings.latin[names])
        entries, pairs = self.known.listed(types, words)
        copies = [self._copy_of(token) for token in types]
        linked, links, spelt = self.known.linked(types, copies, entries[0])
        pairs |= spelt
        offers = [
            *guesses,
            *entries,
            *links,
            self._inflections(guesses, entries[0]),
            ("sounds_alike", names[named], self.translator.vocab.canonical[alike], 1.0),
            ("copy", everyone, np.array([number for _, number in copies]), 1.0),
            ("none", everyone, np.full(len(types), self._copy + 1), 1.0),
        ]
        cells = [owners << 32 | numbers for _, owners, numbers, _ in offers]
        distinct, places = np.unique(np.concatenate(cells), return_inverse=True)
        evidence = {name: np.zeros(len(distinct), np.float32) for name in SOURCES}
        spelt_by = np.full(len(distinct), NO_ROW)
        parts = np.split(places, np.cumsum(list(map(len, cells)))[:-1])
        for (name, _, _, values), own in reversed(list(zip(offers, parts, strict=True))):
            np.maximum.at(evidence[name], own, np.asarray(values, np.float32))
            if name in pairs:
                spelt_by[own[::-1]] = pairs[name][::-1]
        owners, numbers = distinct >> 32, distinct & 0xFFFFFFFF
        rows = np.where(numbers < len(self.translator.vocab.keys), numbers, NO_ROW)
        if self.translator.links:
            totals = self.translator.links.totals(linked)[owners]
            evidence["guess"] = blended(evidence["link"], totals, evidence["guess"]).astype("f")
        return Pool(
            types,
            words,
            spellings,
            owners,
            np.searchsorted(owners, everyone),
            rows,
            spelt_by,
            linked,
            evidence,
        )

    def names(self, pool: Pool, places: np.ndarray) -> list[Key]:
        """How these candidates are written. A name that is copied keeps its own case."""
        keys, targets = self.translator.vocab.keys, self.known.answers
        names = [
            keys[row] if pair == NO_ROW else targets[pair]
            for row, pair in zip(
                pool.rows[places].tolist(), pool.pairs[places].tolist(), strict=True
            )
        ]
        for i in np.flatnonzero(pool.evidence["copy"][places]).tolist():
            token = pool.types[pool.owners[places[i]]]
            is_name = token.pos == "PROPN" or not (token.pos or token.position.opens_sentence)
            is_cased = token.text[1:] != token.text[1:].lower() or (
                is_name and token.text.istitle()
            )
            if is_cased or token.is_literal or pool.rows[places[i]] == NO_ROW:
                names[i] = self._copied(token.text)
        return names

    @cached_property
    def families(self) -> np.ndarray:
        """For each row, that of its lemma or, lacking lemmas, of the first word with its stem."""
        if self.morphology.lemmas is not None:
            return self.morphology.lemmas
        stems = self.translator.vocab.spellings.latin.astype("S5").astype("S8").view(np.uint64)
        _, firsts, inverse = np.unique(stems, return_index=True, return_inverse=True)
        return firsts[inverse]

    @cached_property
    def target_is_latin(self) -> bool:
        frequent = self.translator.vocab.keys[:1000]
        return 2 * sum(is_latin(str(key)) for key in frequent) > len(frequent)

    def _copied(self, text: str) -> str:
        """A name from another alphabet is copied in Latin letters, if the target uses those."""
        is_foreign = self.target_is_latin and not is_latin(text) and text[0].isupper()
        return anyascii(text) if is_foreign else text

    def _copy_of(self, token: TokenType) -> tuple[str, int]:
        text, vocab = self._copied(token.text), self.translator.vocab
        row = vocab.lexicon.find(text)
        return text, self._copy if row is None else vocab.canonical.item(row)

    def _guesses(self, rows: np.ndarray, scores: np.ndarray) -> Iterator[Offer]:
        for i, depth in enumerate((None, 6, 6, *[3] * RELATIVES)):
            name, (owners, places) = GUESSES[min(i, 3)], np.nonzero(rows[:, i, :depth] != NO_ROW)
            numbers = self.translator.vocab.canonical[rows[owners, i, places]]
            yield name, owners, numbers, scores[owners, i, places] + 1e-7

    def _inflections(self, guesses: list[Offer], entries: Offer) -> Offer:
        """Other forms of each type's entries and likely guesses."""
        likely = [(o[np.greater(v, 0.1)], n[np.greater(v, 0.1)]) for _, o, n, v in guesses]
        owners, rows = map(np.concatenate, zip(entries[1:3], *likely, strict=True))
        known = rows < len(self.families)
        cells = np.unique(owners[known] << 32 | self.families[rows[known]])
        order, starts = self._by_family
        families = cells & 0xFFFFFFFF
        places = starts[families, None] + np.arange(INFLECTIONS)
        cell, column = np.nonzero(places < starts[families + 1, None])
        return "inflection", cells[cell] >> 32, order[places[cell, column]], 1.0

    @cached_property
    def _by_family(self) -> tuple[np.ndarray, np.ndarray]:
        """The canonical rows in the order of their families, and where each family begins."""
        vocab = self.translator.vocab
        is_word = ~vocab.spellings.has(SYMBOL | JUNK)
        rows = np.flatnonzero(is_word & (vocab.canonical == np.arange(len(vocab.keys))))
        order = rows[np.argsort(self.families[rows], kind="stable")]
        sizes = np.bincount(self.families[rows], minlength=len(self.families))
        return order, np.r_[0, np.cumsum(sizes)]


def is_latin(word: str) -> bool:
    return word[:1] < "\u0250"
