"""The candidates that the user's dictionary and parallel text offer to types of token."""

from collections.abc import Sequence

import numpy as np

from spacy_vecmap.inputs.lexicon import casefold
from spacy_vecmap.model.links import UNKNOWN
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.pipeline.tokens import TokenType
from spacy_vecmap.pipeline.words import Words

MAX_ENTRIES = 24  # of one word; a published dictionary may list hundreds
ENTRIES = (
    "entry",  # the user's dictionary: 1 over the entry's place in it
    "entry_of_variant",  # of the word in another case: us for US
    "entry_recased",  # an entry's answer with a capital: Leben for leben
    "lemma_entry",
)
LINKS = ("link", "lemma_link")  # parallel text: how often the candidate translated the word

Offer = tuple[str, np.ndarray, np.ndarray, np.ndarray | float]
"""A source's name, and its candidates' types, numbers and values."""


class KnownPairs:
    """Numbers a candidate by its row. One with none comes after, by its place in `answers`."""

    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        linked = translator.links.targets if translator.links else []
        self.answers = [*translator.dictionary.targets, *linked]
        self._entries: dict[int, tuple[int, int]] = {}

    def listed(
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
        has_row = row != NO_ROW and casefold(vocab.keys[row]) == casefold(answer)
        number = vocab.canonical.item(row) if has_row else len(vocab.keys) + pair
        recased = vocab.lexicon.positions.get(answer.title()) if answer.islower() else None
        other = NO_ROW if recased is None else vocab.canonical.item(recased)
        self._entries[pair] = number, NO_ROW if other == number else other
        return self._entries[pair]

    def linked(
        self, types: Sequence[TokenType], copies: list[tuple[str, int]], entries: Offer
    ) -> tuple[np.ndarray, list[Offer], dict[str, np.ndarray]]:
        """Each type's word in the parallel text, the text's offers, and their spellings."""
        links, rows = self.translator.links, len(self.translator.vocab.keys)
        if links is None:
            return np.full(len(types), UNKNOWN), [], {}
        words = np.array([links.find(token.forms[0]) for token in types])
        lemmas = np.array([links.find(token.lemma or token.forms[0]) for token in types])
        # An answer with no row may be on offer already, as the copy or as an entry.
        offered = {(i, text): number for i, (text, number) in enumerate(copies)}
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
