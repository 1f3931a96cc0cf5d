"""Each token's candidates, before context: what a reader would make of the word alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from anyascii import anyascii
from rapidfuzz.distance import JaroWinkler
from spacy.attrs import LIKE_EMAIL, LIKE_URL
from spacy.tokens import Token
from spacy.vocab import Vocab

from spacy_vecmap.inputs.lexicon import fold
from spacy_vecmap.inputs.space import Word, token_forms
from spacy_vecmap.model.similarity import weight_of_rank
from spacy_vecmap.model.translator import Answer, Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.pipeline.commonness import FUNCTION_WORDS, by_frequency
from spacy_vecmap.pipeline.tokens import Kind

CACHED_READINGS = 100_000  # about 100 MB
GOOD_EVIDENCE = 0.5  # for translating a name: more likely right than not
SOME_EVIDENCE, STRONG_EVIDENCE = 0.1, 0.9
ALIKE, AKIN = 0.8, 0.65  # as Munich and München, or as Vienna and Wien
CAPITALISED_NOUNS = 0.25  # of frequent words: above this a capital does not mark a name


@dataclass(frozen=True, eq=False, slots=True)
class Reading:
    text: str
    answer: Answer
    is_settled: bool
    """Whether the first candidate stays first in any context."""
    vector: np.ndarray
    """What the token tells its neighbours: the head of its shared vector, less if it is common."""
    entry: list[object]
    """Text, words and scores, as a Doc stores them."""


class Reader:
    """Reads tokens through a bounded cache, whose keys and values outlive a `memory_zone`."""

    def __init__(self, translator: Translator, depth: int, min_score: float) -> None:
        self.translator, self.depth, self.min_score = translator, depth, min_score
        frequent = translator.source.words(2000)
        capitalised = sum(str(word).istitle() for word in frequent)
        self.capitals_mark_names = capitalised <= CAPITALISED_NOUNS * len(frequent)
        languages = {translator.source.origin.language, translator.vocab.language}
        is_translation = len(languages - {None}) == 2 and translator.reranker
        is_ranked = translator.source.origin.by_frequency and len(frequent) > FUNCTION_WORDS
        self._weighs_frequency = is_translation and is_ranked
        self._cache: dict[tuple[int, ...], Reading] = {}

    def read(self, keys: Sequence[tuple[int, ...]], token: Callable[[int], Token]) -> list[Reading]:
        """The readings of distinct token keys. `token` gives one with the i-th key."""
        cache = self._cache  # another thread may replace it, but never empties it
        new = {key: token(i) for i, key in enumerate(keys) if key not in cache}
        fresh = dict(zip(new, self._read_new(new), strict=True)) if new else {}
        readings = [fresh.get(key) or cache[key] for key in keys]
        if len(cache) + len(fresh) > CACHED_READINGS:
            self._cache = {}
        else:
            cache |= fresh
        return readings

    def _read_new(self, keys: dict[tuple[int, ...], Token]) -> list[Reading]:
        texts = [token.text for token in keys.values()]
        literal = [_stands_for_itself(token.text, token.vocab) for token in keys.values()]
        words = [
            None if is_literal else self.translator.source.find(*token_forms(token))
            for token, is_literal in zip(keys.values(), literal, strict=True)
        ]
        answers = self.translator.answers([w.typed if w else "" for w in words], self.depth)
        readings = []
        for text, is_literal, key, word, answer, vector in zip(
            texts, literal, keys, words, answers, self._vectors(words), strict=True
        ):
            is_name = self._is_name(text, key[3], word)
            if text.isspace():
                answer = answer.picked([])
            elif is_literal:
                answer = self._copy_first(text, answer)
            elif is_name:
                answer = self._as_name(text, key[3], answer)
            elif word and self._weighs_frequency:
                answer = by_frequency(word, answer)
            answer = answer.cut(self.depth, self.min_score)
            readings.append(
                Reading(text, answer, is_name, vector, [text, answer.words, answer.scores])
            )
        return readings

    def _is_name(self, text: str, kind: int, word: Word | None) -> bool:
        listed = str(word.key) if word else ""
        if kind == Kind.OPENING:  # only the table can tell that this capital is a name's own
            return self.capitals_mark_names and len(text) > 1 and listed.istitle()
        is_shouted = kind == Kind.NAME and len(text) > 2 and text.isupper() and listed.islower()
        return kind >= Kind.NAME and not is_shouted

    def _as_name(self, text: str, kind: int, answer: Answer) -> Answer:
        """A name keeps its spelling, unless the map has good evidence of another."""
        words = list(map(str, answer.words))
        likely = [
            w for w, score in zip(words, answer.scores, strict=True) if score >= GOOD_EVIDENCE
        ]
        if fold(text) in map(fold, likely):
            return self._copy_first(text, answer)
        if likely and _is_latin(likely[0]) != _is_latin(text):  # the reader could not use a copy
            return answer
        is_word = self._is_also_a_word(text)
        if kind == Kind.DESCRIPTIVE_NAME or (kind != Kind.PERSON and not is_word):
            # Names of one kind lie close together, so a map easily takes Vienna for Prag.
            if likely and (
                is_word or answer.scores[0] >= STRONG_EVIDENCE or _likeness(text, likely[0]) >= AKIN
            ):
                return answer
            for i, word in enumerate(words[:3]):
                if self._is_native_spelling(text, word, answer.rows[i], answer.scores[i]):
                    return answer.picked([i, *range(i), *range(i + 1, len(words))])
        return self._copy_first(text, answer)

    def _is_also_a_word(self, name: str) -> bool:
        """Apple or Bush: about as common in lower case, so the vector is not the name's alone."""
        positions = self.translator.source.lexicon.positions
        as_word, as_name = positions.get(name.lower(), np.inf), positions.get(name, np.inf)
        return name != name.lower() and as_word < 3 * as_name

    def _is_native_spelling(self, name: str, word: str, row: int, score: float) -> bool:
        """München for Munich: spelt much alike, and far commoner in the target than the name is."""
        copy = self.translator.vocab.lexicon.find(name)
        is_commoner = row != NO_ROW and (copy is None or 5 * row < copy)
        return is_commoner and score >= SOME_EVIDENCE and _likeness(name, word) >= ALIKE

    def _copy_first(self, text: str, answer: Answer) -> Answer:
        """The token itself, with whatever chance the best other candidate leaves it."""
        others = [i for i, word in enumerate(answer.words) if fold(word) != fold(text)]
        scores = [min(answer.scores[i], GOOD_EVIDENCE) for i in others]
        row = self.translator.vocab.lexicon.find(text)
        return Answer(
            [text, *(answer.words[i] for i in others)],
            [round(1 - max([0.0, *scores]), 4), *scores],
            [NO_ROW if row is None else row, *(answer.rows[i] for i in others)],
            [False] * (1 + len(others)),
        )

    def _vectors(self, words: list[Word | None]) -> np.ndarray:
        retriever = self.translator.retriever
        vectors = np.zeros((len(words), retriever.index.head.shape[1] - 1), np.float32)
        if known := {i: word for i, word in enumerate(words) if word}:
            shared = retriever.project(np.array([word.vector for word in known.values()]))
            weights = weight_of_rank(np.array([word.rank for word in known.values()]))
            vectors[list(known)] = shared[:, : vectors.shape[1]] * weights[:, None]
        return vectors


def _stands_for_itself(text: str, vocab: Vocab) -> bool:
    """Punctuation, symbols, numbers in digits, URLs and addresses."""
    if text.isalpha():
        return False
    tests = vocab.lex_attr_getters  # type: ignore[attr-defined]
    is_address = any(tests[flag](text) for flag in (LIKE_URL, LIKE_EMAIL) if flag in tests)
    return is_address or not any(map(str.isalpha, text))


def _likeness(name: str, word: str) -> float:
    return JaroWinkler.similarity(anyascii(name).lower(), anyascii(word).lower())


def _is_latin(word: str) -> bool:
    return word[:1] < "\u0250"
