"""Every candidate that a type of token might have, and where each came from."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anyascii import anyascii

from spacy_vecmap.inputs.compounds import parts_of
from spacy_vecmap.inputs.lexicon import Key, fold
from spacy_vecmap.inputs.space import Word
from spacy_vecmap.model.links import UNKNOWN, blended
from spacy_vecmap.model.morphology import NO_MORPHOLOGY
from spacy_vecmap.model.translator import STORED_DEPTH, STORED_WORDS, Translator
from spacy_vecmap.model.vocabulary import JUNK, NO_ROW, SYMBOL, Spellings
from spacy_vecmap.pipeline.tokens import Position, TokenType, is_acronym

INFLECTIONS = 6  # the commonest forms of a likely candidate's lemma, which join the pool
RELATIVES = 2  # of a verb, whose own vector is often a noun's
MAX_ENTRIES = 24  # of one word; a published dictionary may list hundreds
GUESSES = (
    "guess",  # the word's own candidates, with their scores
    "lemma_guess",
    "lower_guess",  # those of the word in lower case, where that has a vector of its own
    "relative_guess",  # those of words that begin alike: issued for issue
)
ENTRIES = (
    "entry",  # the user's dictionary: 1 over the entry's place in it
    "entry_of_variant",  # of the word in another case: us for US
    "entry_recased",  # an entry's answer with a capital: Leben for leben
    "lemma_entry",
)
LINKS = ("link", "lemma_link")  # parallel text: how often the candidate translated the word
SOURCES = (*GUESSES, *ENTRIES, *LINKS, "inflection", "sounds_alike", "copy", "none")

Words = tuple[Word | None, Word | None, Word | None]
"""A token's word, then its lemma and its lower-case form where those are other words. For an
unknown word, its last and first part stand in their place. A verb with a separated prefix is the
whole verb, its lemma, and then the bare verb. An acronym that shares a word's row has only that
word, in the last place."""
Offer = tuple[str, np.ndarray, np.ndarray, np.ndarray | float]
"""A source's name, and its candidates' types, numbers and values."""


@dataclass(frozen=True)
class Pool:
    """The candidates of n types in one list, by type. Each type's last stands for none."""

    types: Sequence[TokenType]
    words: list[Words]
    spellings: Spellings
    owners: np.ndarray  # each candidate's type
    starts: np.ndarray  # each type's first candidate
    rows: np.ndarray  # in the vocab, or NO_ROW
    pairs: np.ndarray  # the place among `Pooler.answers` that spells the candidate, or NO_ROW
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
        linked = translator.links.targets if translator.links else []
        self.answers = [*translator.dictionary.targets, *linked]
        self._copy = len(translator.vocab.keys) + len(self.answers)
        self._entries: dict[int, tuple[int, int]] = {}

    def pools(self, types: Sequence[TokenType], size: int) -> Iterator[Pool]:
        """A pool for each run of this many types. Their words are searched together."""
        words = list(map(self._words, types))
        asked = [
            (*own, *self._relatives(own[1] or own[0], t))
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
        entries, pairs = self._listed(types, words)
        copies = (self.translator.vocab.lexicon.find(self._copied(token.text)) for token in types)
        copy = np.fromiter((self._copy if r is None else self._canonical(r) for r in copies), int)
        linked, links, spelt = self._linked(types, copy, entries[0])
        pairs |= spelt
        offers = [
            *guesses,
            *entries,
            *links,
            self._inflections(guesses, entries[0]),
            ("sounds_alike", names[named], self.translator.vocab.canonical[alike], 1.0),
            ("copy", everyone, copy, 1.0),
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
        keys, targets = self.translator.vocab.keys, self.answers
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

    def in_usual_case(self, token: TokenType) -> TokenType:
        """Among capitals, case says nothing, and taggers take nearly every word for a name."""
        word = self.translator.source.find(token.text.lower(), *token.forms)
        if word is None or token.is_literal:
            return token
        text, nowhere = str(self.translator.variants.usual(word).key), [False] * len(token.position)
        untagged = token._replace(pos="", morph="", entity="", position=Position(*nowhere))
        return untagged._replace(text=text, forms=(text,))

    def _words(self, token: TokenType) -> Words:
        source, text = self.translator.source, token.text
        word = source.find(*token.forms)
        if token.prefix:
            joined = [
                source.find(token.prefix + form.lower()) for form in (text, token.lemma or text)
            ]
            if whole := joined[0] or joined[1]:
                return whole, None if joined[1] is whole else joined[1], word
        lemma = source.find(token.lemma) if token.lemma and token.lemma != text else None
        if word is None and not token.is_literal:
            last, first = parts_of(text, source) or (None, None)
            return None, last, first
        is_name = token.entity or token.pos == "PROPN"
        if word and is_name and is_acronym(text) and str(word.key).islower():
            return None, None, word  # US may share its row with us, but that is not its vector
        lower = None if text.islower() else source.find(text.lower())
        lemma, lower = (w if w and word and w.key != word.key else None for w in (lemma, lower))
        return word, lemma, lower

    def _relatives(self, word: Word | None, token: TokenType) -> list[Word | None]:
        """The commonest words that only add an ending to this one, padded with None."""
        stem, found = str(word.key)[:-1] if word and token.pos == "VERB" else "", []
        if word and len(stem) >= 3:
            keys, ranks = self._alphabetical
            near = range(bisect_left(keys, stem), bisect_left(keys, stem + "\U0010ffff"))
            longer = [
                i for i in near if 2 <= len(keys[i]) - len(stem) <= 4 and keys[i] != token.text
            ]
            found = [
                self.translator.source.find(keys[i])
                for i in sorted(longer, key=ranks.__getitem__)[:RELATIVES]
            ]
        return [*found, *[None] * RELATIVES][:RELATIVES]

    @cached_property
    def _alphabetical(self) -> tuple[list[str], list[int]]:
        words = list(map(str, self.translator.source.words(STORED_WORDS)))
        ranks = sorted(range(len(words)), key=words.__getitem__)
        return [words[rank] for rank in ranks], ranks

    def _canonical(self, row: int) -> int:
        return self.translator.vocab.canonical.item(row)

    def _guesses(self, rows: np.ndarray, scores: np.ndarray) -> Iterator[Offer]:
        for i, depth in enumerate((None, 6, 6, *[3] * RELATIVES)):
            name, (owners, places) = GUESSES[min(i, 3)], np.nonzero(rows[:, i, :depth] != NO_ROW)
            numbers = self.translator.vocab.canonical[rows[owners, i, places]]
            yield name, owners, numbers, scores[owners, i, places] + 1e-7

    def _listed(
        self, types: Sequence[TokenType], words: list[Words]
    ) -> tuple[list[Offer], dict[str, np.ndarray]]:
        """The dictionary's offers, and the pairs behind them."""
        dictionary, variants = self.translator.dictionary, self.translator.variants
        found: dict[str, list[tuple[int, int, int, int]]] = {name: [] for name in ENTRIES}
        for owner, (token, (word, lemma, _)) in enumerate(zip(types, words, strict=True)):
            if self.translator.reranker is None:
                break
            any_case = dictionary.of_any_case(word.key if word else token.text)
            own = any_case and dictionary.find(word.typed if word else token.text, word, variants)
            if token.text.isupper() and len(token.text) > 1:  # US is not us, as a rule
                own = [pair for pair in own if dictionary.sources[pair] == token.text]
            for name, pairs in (
                ("entry", own),
                ("entry_of_variant", [pair for pair in any_case if pair not in own]),
                ("lemma_entry", dictionary.of_any_case(lemma.key) if lemma else []),
            ):
                for place, pair in enumerate(pairs[:MAX_ENTRIES], 1):
                    number, recased = self._entries.get(pair) or self._number(pair)
                    found[name].append((owner, number, place, pair))
                    if recased != NO_ROW and name == "entry":
                        found["entry_recased"].append((owner, recased, place, NO_ROW))
        tables = {name: np.array(rows, int).reshape(-1, 4).T for name, rows in found.items()}
        offers: list[Offer] = [(name, t[0], t[1], 1 / t[2]) for name, t in tables.items()]
        return offers, {name: table[3] for name, table in tables.items()}

    def _number(self, pair: int) -> tuple[int, int]:
        """The number of a pair's answer, and that of another word which only adds a capital."""
        vocab, dictionary = self.translator.vocab, self.translator.dictionary
        row, answer = dictionary.rows.item(pair), str(dictionary.targets[pair])
        has_row = row != NO_ROW and fold(vocab.keys[row]) == fold(answer)
        number = self._canonical(row) if has_row else len(vocab.keys) + pair
        recased = vocab.lexicon.positions.get(answer.title()) if answer.islower() else None
        other = NO_ROW if recased is None else self._canonical(recased)
        self._entries[pair] = number, NO_ROW if other == number else other
        return self._entries[pair]

    def _linked(
        self, types: Sequence[TokenType], copy: np.ndarray, entries: Offer
    ) -> tuple[np.ndarray, list[Offer], dict[str, np.ndarray]]:
        """Each type's word in the parallel text, the text's offers, and their spellings."""
        links, rows = self.translator.links, len(self.translator.vocab.keys)
        if links is None:
            return np.full(len(types), UNKNOWN), [], {}
        words = np.array([links.find(token.forms[0]) for token in types])
        lemmas = np.array([links.find(token.lemma or token.forms[0]) for token in types])
        # An answer with no row may be on offer already, as the copy or as an entry.
        offered = {(i, self._copied(types[i].text)): int(n) for i, n in enumerate(copy)}
        for owner, number in zip(entries[1].tolist(), entries[2].tolist(), strict=True):
            if number >= rows:
                offered[owner, str(self.answers[number - rows])] = number
        offers: list[Offer] = []
        spelt = {}
        for name, own in zip(
            LINKS, (words, np.where(lemmas == words, UNKNOWN, lemmas)), strict=True
        ):
            owners, places = links.translations(own)
            targets = links.partners[places]
            numbers = links.rows[targets].astype(int)
            spelt[name] = len(self.answers) - len(links.targets) + targets
            for i in np.flatnonzero(numbers == NO_ROW).tolist():
                own_number = rows + spelt[name][i]
                numbers[i] = offered.get((owners[i], links.targets[targets[i]]), own_number)
            offers.append((name, owners, numbers, links.counts[places]))
        return words, offers, spelt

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
