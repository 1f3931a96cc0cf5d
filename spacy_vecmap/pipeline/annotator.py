"""From Docs to the records of their candidates, for one map and one choice of settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.tokens import Doc, Token
from spacy.util import minibatch

from spacy_vecmap.inputs.collector import collector_paused
from spacy_vecmap.inputs.fingerprint import checksum
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.space import token_forms
from spacy_vecmap.model.evaluation import CUTOFFS, Evaluation, is_word
from spacy_vecmap.model.settings import check_choice, check_positive
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.pipeline.context import DEPTH, ContextName, Passage, in_context
from spacy_vecmap.pipeline.lookup import LISTED_CHANCE, TokenLookup
from spacy_vecmap.pipeline.phrases import Phrases
from spacy_vecmap.pipeline.ranker import networks_of
from spacy_vecmap.pipeline.record import Record, as_characters, make_record, stored
from spacy_vecmap.pipeline.rnn.search import RNN_DEPTH, Rnn
from spacy_vecmap.pipeline.terms import Terms
from spacy_vecmap.pipeline.tokens import Tokens

PHRASE_KEYS = 200_000  # frequent keys among which ice_cream counts as a phrase
BASE_FORM_DEPTH = 20  # inflections, so that they still make several lemmas


@dataclass(frozen=True)
class Options:
    topn: int
    min_score: float
    context: ContextName
    base_forms: bool

    def __post_init__(self) -> None:
        check_choice("context", self.context, ContextName)
        check_positive("topn", self.topn)


class Annotator:
    def __init__(
        self,
        translator: Translator,
        options: Options,
        rnn: Rnn | None,
        terms: Terms,
    ) -> None:
        self.translator, self.options, self.rnn, self.terms = translator, options, rnn, terms
        self.networks = networks = networks_of(translator)
        depth = max(
            options.topn,
            DEPTH,
            RNN_DEPTH * (options.context == "rnn"),
            BASE_FORM_DEPTH * options.base_forms,
        )
        self.lookup = TokenLookup(
            translator, networks["word"], depth, options.topn, options.base_forms
        )
        self._phrase_keys = dict(_phrase_keys(translator))
        self._phrases = Phrases(terms.tokenizer)
        self._phrases.add(self._phrase_keys, min_words=2)
        self._phrase_answers: dict[tuple[str, int], tuple[list[Key], list[float]]] = {}

    @collector_paused()
    def records(self, docs: Sequence[Doc], component: str) -> list[Record]:
        tokens, topn = Tokens.of(docs), self.options.topn
        types, readings = self.lookup.read(tokens)
        chances = self._chances(Passage(tokens, readings, self.translator))
        order = np.argsort(-chances.round(7), axis=1, kind="stable")[:, :topn]
        chances = np.take_along_axis(chances, order, axis=1).round(4)
        is_shown = (chances >= self.options.min_score) & (
            readings["is_shown"][tokens.slots[:, None], order]
        )
        order[~is_shown] = self.lookup.depth

        entries: list[Any] = list(types)
        slots = tokens.slots.tolist()
        whole = []
        for place, entry, scored in self._joined(tokens, types, readings):
            slots[place] = len(entries)
            entries.append(entry)
            if scored is None:
                whole.append(place)
            else:
                order[place], chances[place] = order[scored], chances[scored]
        order[whole], chances[whole] = np.arange(topn), 0
        orders, scores = as_characters(order), as_characters(np.rint(chances * 10_000))

        records, offsets = [], tokens.offsets.tolist()
        for start, end in pairwise(tokens.doc_starts.tolist()):
            own: dict[int, int] = {}
            own_slots = [own.setdefault(slot, len(own)) for slot in slots[start:end]]
            record = make_record(offsets[start:end], own_slots, [entries[slot] for slot in own])
            span = slice(start * topn, end * topn)
            about = {"map": self.translator.id, "component": component}
            records.append(record | {"orders": orders[span], "scores": scores[span], **about})
        return records

    def evaluate(self, docs: Sequence[Doc], translations: Sequence[Sequence[str]]) -> Evaluation:
        """With every candidate shown. A phrase counts once, by its translation's last word."""
        options = replace(self.options, topn=max(CUTOFFS), min_score=0.0)
        annotator = Annotator(self.translator, options, self.rnn, self.terms)
        records = (r for batch in minibatch(docs, 256) for r in annotator.records(batch, ""))
        candidates = (
            [
                [(str(word).split(" ")[-1], score) for word, score in found.candidates]
                for token in doc
                if is_word(token.text) and (found := stored(record, token.idx, token))
                if found.leader == token.idx
            ]
            for doc, record in zip(docs, records, strict=True)
        )
        return Evaluation.of_tokens(zip(candidates, translations, strict=True), calibrated=True)

    def _chances(self, passage: Passage) -> np.ndarray:
        context, slots = self.options.context, passage.tokens.slots
        if context == "none" or not len(slots):
            chances = passage.chances()
        else:
            name = "cbow" if context == "rnn" else context  # the RNN adds to what cbow finds
            chances = in_context(passage, name, self.networks[name])
            if self.rnn and context == "rnn":
                chances = self.rnn(passage, chances)
        if self.options.base_forms:  # each lemma's first form takes the chances of all
            cells = (
                passage.readings["groups"][slots]
                + chances.shape[1] * np.arange(len(slots))[:, None]
            )
            chances = np.bincount(cells.ravel(), chances.ravel(), chances.size).reshape(
                chances.shape
            )
        is_literal = passage.readings["is_literal"][slots, None]
        return np.minimum(chances, np.where(is_literal, 1, min(self.translator.trust, 0.9999)))

    def _joined(
        self, tokens: Tokens, types: list[Any], readings: np.ndarray
    ) -> Iterator[tuple[int, list[Any], int | None]]:
        """New entries for the tokens of terms, then of phrases, then of verbs in two pieces.

        Each comes with its token's place and, if it has no scores, the place to take them from.
        """
        texts = [entry[0] for entry in types]
        slots, offsets, taken = tokens.slots.tolist(), tokens.offsets.tolist(), set[int]()

        def entry(place: int, first: int, words: list[Key], scores: list[float]) -> list[Any]:
            return [texts[slots[place]], words, scores, offsets[place] - offsets[first]]

        for phrases, answer in ((self.terms.phrases, self._term), (self._phrases, self._phrase)):
            for places, phrase in phrases.find(tokens, texts, readings):
                if taken.isdisjoint(places) and (found := answer(phrase))[0]:
                    taken.update(places)
                    yield from ((place, entry(place, places[0], *found), None) for place in places)
        for particle, verb in zip(
            tokens.particles.tolist(), tokens.heads[tokens.particles].tolist(), strict=True
        ):
            if readings["has_particle"][tokens.slots[verb]] and taken.isdisjoint((particle, verb)):
                yield particle, entry(particle, verb, types[tokens.slots[verb]][1], []), verb

    def _term(self, term: str) -> tuple[list[Key], list[float]]:
        targets = self.terms.targets.get(term, [])[: self.options.topn]
        return targets, [1.0] * len(targets)

    def _phrase(self, phrase: str) -> tuple[list[Key], list[float]]:
        """Its entries share a fixed chance. With none, it scores as its key does in the class."""
        key = self._phrase_keys[phrase]
        word = self.translator.source.find(key)
        known_as = phrase, checksum(word.vector) if word else 0
        if known_as not in self._phrase_answers:
            (answer,) = self.translator.answers([key], self.options.topn)
            chances = self.translator.as_chances(np.array([answer.scores or [0.0]]))[0]
            if entries := sum(answer.is_entry):
                chances = chances[:entries] * LISTED_CHANCE / entries
            shown = (
                chances[chances >= self.options.min_score][: self.options.topn].round(4).tolist()
            )
            self._phrase_answers[known_as] = answer.words[: len(shown)], shown
        return self._phrase_answers[known_as]

    def mapped_vector(self, tokens: Sequence[Token]) -> np.ndarray:
        """The mean of the tokens' mapped vectors, as spaCy pools its own."""
        source = self.translator.source
        total = np.zeros(source.width, np.float32)
        for token in tokens:
            if word := source.find(*token_forms(token)):
                total += word.vector
        return total / max(len(tokens), 1) @ self.translator.translation_matrix


def _phrase_keys(translator: Translator) -> Iterator[tuple[str, str]]:
    """The phrases of the table and of the dictionary, each as a text has it and as they do."""
    keys = translator.source.keys[:PHRASE_KEYS]
    joined = [
        key
        for key in keys
        if isinstance(key, str) and "_" in key and all(map(str.isalpha, key.split("_")))
    ]
    if len(joined) > len(keys) / 1000:  # any crawled table has a few, such as user_id
        yield from ((key.replace("_", " "), key) for key in joined)
    for key in translator.dictionary.sources if translator.reranker else ():
        if isinstance(key, str) and not key.isalnum() and sum(map(str.isalpha, key)) > 2:
            yield key.replace("_", " "), key
