"""The words of the source table that a type of token is looked up as."""

from bisect import bisect_left
from functools import cached_property

from spacy_vecmap.inputs.compounds import parts_of
from spacy_vecmap.inputs.lexicon import is_acronym
from spacy_vecmap.inputs.space import Word
from spacy_vecmap.model.translator import STORED_WORDS
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.pipeline.tokens import Position, TokenType

RELATIVES = 2  # of a verb, whose own vector is often a noun's

Words = tuple[Word | None, Word | None, Word | None]
"""A token's word, then its lemma and its lower-case form where those are other words. For an
unknown word, its last and first part stand in their place. A verb with a separated prefix is the
whole verb, its lemma, and then the bare verb. An acronym that shares a word's row has only that
word, in the last place."""


class WordFinder:
    def __init__(self, variants: Variants) -> None:
        self.source, self.variants = variants.space, variants

    def in_usual_case(self, token: TokenType) -> TokenType:
        """Among capitals, case says nothing, and taggers take nearly every word for a name."""
        word = self.source.find(token.text.lower(), *token.forms)
        if word is None or token.is_literal:
            return token
        text, nowhere = str(self.variants.usual(word).key), [False] * len(token.position)
        untagged = token._replace(pos="", morph="", entity="", position=Position(*nowhere))
        return untagged._replace(text=text, forms=(text,))

    def words(self, token: TokenType) -> Words:
        source, text = self.source, token.text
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

    def relatives(self, word: Word | None, token: TokenType) -> list[Word | None]:
        """The commonest words that only add an ending to this one, padded with None."""
        stem, found = str(word.key)[:-1] if word and token.pos == "VERB" else "", []
        if word and len(stem) >= 3:
            keys, ranks = self._alphabetical
            near = range(bisect_left(keys, stem), bisect_left(keys, stem + "\U0010ffff"))
            longer = [
                i for i in near if 2 <= len(keys[i]) - len(stem) <= 4 and keys[i] != token.text
            ]
            found = [
                self.source.find(keys[i]) for i in sorted(longer, key=ranks.__getitem__)[:RELATIVES]
            ]
        return [*found, *[None] * RELATIVES][:RELATIVES]

    @cached_property
    def _alphabetical(self) -> tuple[list[str], list[int]]:
        words = list(map(str, self.source.words(STORED_WORDS)))
        ranks = sorted(range(len(words)), key=words.__getitem__)
        return [words[rank] for rank in ranks], ranks
