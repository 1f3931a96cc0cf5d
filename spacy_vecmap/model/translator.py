"""A fitted map with all that it needs to answer: from source words to scored candidates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from spacy_vecmap.inputs.dictionary import Pair
from spacy_vecmap.inputs.fingerprint import Fingerprint, checksum
from spacy_vecmap.inputs.lexicon import Key, Lexicon, casefold
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.model.answers import Answer, led_by, with_links
from spacy_vecmap.model.evaluation import CUTOFFS, Evaluation, is_word, label
from spacy_vecmap.model.links import Links
from spacy_vecmap.model.morphology import Morphology
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.reranker import GEOMETRY_WEIGHT, Reranker
from spacy_vecmap.model.retrieval import SHORTLIST, Retriever
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.model.vocabulary import (
    NO_ROW,
    Dictionary,
    TargetVocab,
)
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.network import softmax
from spacy_vecmap.numerics.search import QUERIES_PER_BLOCK, Neighbours
from spacy_vecmap.numerics.threads import even_blocks, thread_map

CANDIDATES_PER_BLOCK = 1 << 15  # bounds the memory of their features, however large topn is
UNTRUSTED = 0.01  # the most that anything scores after a fit that failed
STORED_WORDS, STORED_DEPTH = 30_000, 10  # these make up nearly all of a running text


@dataclass(frozen=True)
class StoredAnswers:
    keys: list[Key]
    ranked: Neighbours
    checksums: np.ndarray | None
    """Of the vectors that were ranked. A word with a new vector is ranked anew."""

    def checked(self, source: Space) -> "StoredAnswers":
        """With checksums: if there are none yet, those of the source as it now is."""
        if self.checksums is not None:
            return self
        found = (checksum(word.vector) if word else 0 for word in map(source.find, self.keys))
        return replace(self, checksums=np.fromiter(found, np.uint32))

    def find(self, words: Sequence[Word]) -> np.ndarray:
        """Each word's position, or NO_ROW."""
        assert self.checksums is not None
        found = np.array([self._positions.get(word.key, NO_ROW) for word in words], int)
        return np.where(self.checksums[found] == [checksum(w.vector) for w in words], found, NO_ROW)

    @cached_property
    def _positions(self) -> dict[Key, int]:
        return {key: position for position, key in enumerate(self.keys)}


@dataclass(frozen=True)
class Translator:
    id: str
    source: Space
    fingerprint: Fingerprint
    translation_matrix: np.ndarray
    retriever: Retriever
    vocab: TargetVocab
    reranker: Reranker | None
    dictionary: Dictionary
    settings: Settings
    report: FitReport
    stored: StoredAnswers | None = None
    morphology: Morphology | None = None
    links: Links | None = None
    token_ranker: dict[str, Any] | None = None
    """The component's networks as plain data, if it trained them on parallel text."""

    @cached_property
    def variants(self) -> Variants:
        return Variants(self.source)

    @property
    def trust(self) -> float:
        """The most that anything should score: very little, after a fit that failed."""
        ceiling = self.reranker.calibration.ceiling if self.reranker else 1.0
        return UNTRUSTED if min(ceiling, self.dictionary.score) <= UNTRUSTED else 1.0

    @property
    def lexicons(self) -> tuple[Lexicon, Lexicon]:
        return self.source.lexicon, self.vocab.lexicon

    @property
    def languages(self) -> tuple[str | None, str | None]:
        return self.source.origin.language, self.vocab.language

    def as_chances(self, scores: np.ndarray) -> np.ndarray:
        """(n, k) scores as probabilities, which those of a geometric retrieval are not."""
        return scores if self.reranker else softmax(GEOMETRY_WEIGHT * scores)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """These candidates in the shared space."""
        return self.retriever.index.vectors(self.vocab.aliases.vector_rows(rows))

    def answers(self, keys: Sequence[Key], k: int) -> list[Answer]:
        """At least k answers for each key. Under reranking, its dictionary entries come first."""
        words, answers = list(map(self.source.find, keys)), []
        ranked, names = self.guesses(words, k), self.vocab.keys
        rounded = ranked.scores.astype(float).round(4).tolist()
        for key, word, rows, scores in zip(keys, words, ranked.rows.tolist(), rounded, strict=True):
            if rows[-1] == NO_ROW:
                rows, scores = rows[: rows.index(NO_ROW)], scores[: rows.index(NO_ROW)]
            answer = Answer([names[row] for row in rows], scores, rows, [False] * len(rows))
            if self.links and self.reranker:
                answer = with_links(answer, key, self.links, self.vocab, self.trust)
            entries = self.dictionary.find(key, word, self.variants) if self.reranker else []
            answers.append(
                led_by(answer, entries, self.dictionary, self.vocab) if entries else answer
            )
        return answers

    def guesses(self, words: Sequence[Word | None], k: int) -> Neighbours:
        """As `rank`, but each distinct word is searched once, and only if it is not stored."""
        distinct = {word.key: word for word in words if word}
        places = {key: place for place, key in enumerate(distinct)}
        width = min(max(k, STORED_DEPTH), len(self.retriever.index))
        rows = np.full((len(distinct) + 1, width), NO_ROW)  # the last is for unknown words
        scores, fresh = np.zeros(rows.shape, np.float32), list(distinct.values())
        if self.stored and k <= STORED_DEPTH:
            found = self.stored.find(fresh)
            known, table = np.flatnonzero(found != NO_ROW), self.stored.ranked
            rows[known], scores[known] = (
                a[found[known], :width] for a in (table.rows, table.scores)
            )
            fresh = list(compress(fresh, found == NO_ROW))
        if fresh:
            ranked, new = self.rank(fresh, width), [places[word.key] for word in fresh]
            rows[new], scores[new] = ranked.rows, ranked.scores
        asked = [places[word.key] if word else -1 for word in words]
        return Neighbours(rows[asked], scores[asked])

    def rank(self, words: Sequence[Word], k: int) -> Neighbours:
        """Up to k candidates a word by the map alone, padded with NO_ROW."""
        size = max(1, min(QUERIES_PER_BLOCK, CANDIDATES_PER_BLOCK // k))
        return _in_blocks(lambda block: self._rank(block, k), words, size)

    def _rank(self, words: Sequence[Word], k: int) -> Neighbours:
        if self.reranker is None:
            queries = self.retriever.project(np.array([word.vector for word in words]))
            return self.retriever.search(self.report.retrieval, queries, k)
        length = SHORTLIST if k <= SHORTLIST * 2 // 3 else k * 3 // 2  # variants and junk drop out
        ranked = self.reranker.rank(self.retriever, self.vocab, words, length)
        return Neighbours(ranked.rows[:, :k], ranked.scores[:, :k])

    def globally_corrected(
        self, words: Sequence[Word | None], k: int, sample: int | None
    ) -> list[list[Key]]:
        """As gensim's `gc`: the words compete with each other and with a sample of the source."""
        known = {word.key: word for word in words if word}
        if not known:
            return [[] for _ in words]
        retriever, rng = self.retriever, np.random.default_rng(self.settings.seed)
        queries = retriever.project(np.array([word.vector for word in known.values()]))
        if sample is not None:
            others = np.setdiff1d(np.arange(len(self.source)), [w.rank for w in known.values()])
            drawn = self.source.vectors(rng.choice(others, min(sample, len(others)), replace=False))
            rivals = Index.build(np.vstack([queries, retriever.project(drawn)]), np.asarray)
            retriever = replace(retriever, reference=rivals)
        rows = dict(zip(known, retriever.search("inverted_rank", queries, k).rows, strict=True))
        return [[self.vocab.keys[row] for row in rows[word.key]] if word else [] for word in words]

    def evaluate(self, pairs: Iterable[Pair]) -> Evaluation:
        """By the map alone: the dictionary's own entries give no help."""
        answers: dict[Key, set[str]] = {}
        for key, answer in pairs:
            answers.setdefault(key, set()).update(
                (casefold(answer), casefold(answer).replace(" ", "_"))
            )
        known = {key: word for key in answers if (word := self.source.find(key))}
        right, confidence = np.zeros((0, 1), bool), np.zeros(0)
        if known:
            ranked = self.rank(list(known.values()), max(CUTOFFS))
            right = label(ranked.rows, self.vocab.keys, [answers[key] for key in known])
            confidence = ranked.scores[:, 0]
        evaluation = Evaluation.of(right, confidence, len(answers), self.reranker is not None)
        seen = [
            str(key)
            for key, word in known.items()
            if self.dictionary.find(key, word, self.variants)
            or (self.links and self.links.find(key) >= 0)
        ]
        return replace(evaluation, seen_in_training=seen)

    def evaluate_sentences(
        self, sources: Sequence[list[str]], targets: Sequence[list[str]]
    ) -> Evaluation:
        """Each token answered as a word by itself."""
        keys = list(dict.fromkeys(word for words in sources for word in words))
        answers = (answer.cut(max(CUTOFFS), 0) for answer in self.answers(keys, max(CUTOFFS)))
        found = {k: list(zip(*a[:2], strict=True)) for k, a in zip(keys, answers, strict=True)}
        candidates = ([found[word] for word in words if is_word(word)] for words in sources)
        return Evaluation.of_tokens(zip(candidates, targets, strict=True), calibrated=False)

    def with_stored_answers(self, keys: Iterable[Key] | None = None) -> "Translator":
        """With those for these words too, which by default are the most frequent."""
        old = self.stored.keys if self.stored else []
        wanted = (*(self.source.words(STORED_WORDS) if keys is None else keys), *old)
        words = list({word.key: word for word in map(self.source.find, wanted) if word}.values())
        if not words:
            return self
        ranked = self.guesses(words, STORED_DEPTH)
        compact = Neighbours(ranked.rows.astype(np.int32), ranked.scores)
        stored = StoredAnswers([word.key for word in words], compact, None)
        return replace(self, stored=stored.checked(self.source))

    def bound_to(self, source: Space) -> "Translator":
        """Over the vectors that it was fitted on, as another object holds them."""
        self.fingerprint.verify(source)
        fingerprint = Fingerprint.of(source, self.fingerprint.name)
        stored = self.stored and self.stored.checked(source)
        return replace(self, source=source, fingerprint=fingerprint, stored=stored)


def _in_blocks(
    rank: Callable[[Sequence[Word]], Neighbours], words: Sequence[Word], size: int
) -> Neighbours:
    if len(words) <= size // 8:
        return rank(words)
    with progress(None, "Ranking", len(words)) as bar:

        def rank_block(block: Sequence[Word]) -> Neighbours:
            bar.update(len(block))
            return rank(block)

        blocks = [words[block] for block in even_blocks(len(words), size)]
        return Neighbours.joined(thread_map(rank_block, blocks))
