"""A fitted map with all that it needs to answer: from source words to scored candidates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.dictionary import Pair
from spacy_vecmap.inputs.lexicon import Key, fold
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.space import Fingerprint, Selection, Space, Word
from spacy_vecmap.model.evaluation import CUTOFFS, Evaluation, label
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.reranker import Reranker
from spacy_vecmap.model.retrieval import REFERENCE, SHORTLIST, Retriever
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.vocabulary import (
    NO_ROW,
    Dictionary,
    Spellings,
    TargetVocab,
    select_candidates,
)
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.search import QUERIES_PER_BLOCK, Neighbours
from spacy_vecmap.numerics.threads import thread_map

CANDIDATES_PER_BLOCK = 1 << 15  # bounds the memory of their features, however large topn is
STORED_WORDS, STORED_DEPTH = 30_000, 10  # these make up nearly all of a running text


class Candidate(NamedTuple):
    """One possible translation: `word` is a key of the target, and a higher `score` is better.

    With the default retrieval the score is the chance that the candidate is right.

    Examples
    --------
    >>> word, score = Candidate("Hund", 0.93)
    """

    word: Key
    score: float


class Answer(NamedTuple):
    """One word's candidates, best first."""

    words: list[Key]
    scores: list[float]
    rows: list[int]
    is_entry: list[bool]
    """Whether the user's dictionary lists the candidate for this word."""

    def cut(self, topn: int, min_score: float) -> "Answer":
        """A `min_score` of zero keeps everything, even the negative scores of plain geometry."""
        if min_score:
            kept = [i for i, score in enumerate(self.scores) if score >= min_score]
            return self.picked(kept[:topn])
        return Answer._make(column[:topn] for column in self)

    def picked(self, places: list[int]) -> "Answer":
        return Answer._make([column[i] for i in places] for column in self)


@dataclass(frozen=True)
class StoredAnswers:
    keys: list[Key]
    ranked: Neighbours

    @cached_property
    def positions(self) -> dict[Key, int]:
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

    def answers(self, words: Sequence[Word | None], k: int) -> list[Answer]:
        """At least the k best answers for each word, each distinct word searched once."""
        distinct = {word.key: word for word in words if word}
        positions = self.stored.positions if self.stored and k <= STORED_DEPTH else {}
        found: dict[Key, Answer] = {}
        if fresh := [word for key, word in distinct.items() if key not in positions]:
            found |= self._named(fresh, self.rank(fresh, max(k, STORED_DEPTH)))
        if self.stored and (known := [word for key, word in distinct.items() if key in positions]):
            rows, table = [positions[word.key] for word in known], self.stored.ranked
            found |= self._named(known, Neighbours(table.rows[rows], table.scores[rows]))
        return [found[word.key] if word else Answer([], [], [], []) for word in words]

    def rank(self, words: Sequence[Word], k: int) -> Neighbours:
        """Up to k candidates a word by the map alone, padded with NO_ROW."""
        size = max(1, min(QUERIES_PER_BLOCK, CANDIDATES_PER_BLOCK // k))
        return in_blocks(lambda block: self._rank(block, k), words, size)

    def _rank(self, words: Sequence[Word], k: int) -> Neighbours:
        if self.reranker is None:
            queries = self.retriever.project(np.array([word.vector for word in words]))
            return self.retriever.search(self.settings.retrieval, queries, k)
        length = SHORTLIST if k <= SHORTLIST * 2 // 3 else k * 3 // 2  # variants and junk drop out
        ranked = self.reranker.rank(self.retriever, self.vocab, words, length)
        return Neighbours(ranked.rows[:, :k], ranked.scores[:, :k])

    def _named(self, words: Sequence[Word], ranked: Neighbours) -> dict[Key, Answer]:
        """Name the ranked rows. Under reranking, a word's own dictionary entries come first."""
        keys, answers = self.vocab.keys, {}
        entries = self.dictionary.entries if self.reranker else {}
        rounded = ranked.scores.astype(float).round(4).tolist()
        for word, rows, scores in zip(words, ranked.rows.tolist(), rounded, strict=True):
            if rows[-1] == NO_ROW:
                rows, scores = rows[: rows.index(NO_ROW)], scores[: rows.index(NO_ROW)]
            answer = Answer([keys[row] for row in rows], scores, rows, [False] * len(rows))
            own = entries.get(word.key)
            answers[word.key] = self._led_by(own, answer) if own else answer
        return answers

    def _led_by(self, entries: list[tuple[Key, int]], answer: Answer) -> Answer:
        """Entries in the order that the map gives them, then the map's other candidates."""
        canonical, score = self.vocab.canonical.item, self.dictionary.score
        place = {canonical(row): i for i, row in enumerate(answer.rows)}
        named = [(canonical(row) if row != NO_ROW else (key,), key, row) for key, row in entries]
        merged: dict[object, tuple[Key, float, int, bool]] = {}
        for meaning, key, row in sorted(named, key=lambda entry: place.get(entry[0], len(place))):
            merged.setdefault(meaning, (key, score, row, True))
        for meaning, i in place.items():
            guess = answer.words[i], min(answer.scores[i], score), answer.rows[i], False
            merged.setdefault(meaning, guess)
        return Answer._make(map(list, zip(*merged.values(), strict=True)))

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
            answers.setdefault(key, set()).update((fold(answer), fold(answer).replace(" ", "_")))
        known = {key: word for key in answers if (word := self.source.find(key))}
        right, confidence = np.zeros((0, 1), bool), np.zeros(0)
        if known:
            ranked = self.rank(list(known.values()), max(CUTOFFS))
            right = label(ranked.rows, self.vocab.keys, [answers[key] for key in known])
            confidence = ranked.scores[:, 0]
        evaluation = Evaluation.of(right, confidence, len(answers), self.reranker is not None)
        seen = [str(key) for key, word in known.items() if word.key in self.dictionary.entries]
        return replace(evaluation, seen_in_training=seen)

    def with_stored_answers(self) -> "Translator":
        if self.stored or not len(self.source):
            return self
        keys = self.source.words(STORED_WORDS)
        ranked = self.rank([self.source.own(key) for key in keys], STORED_DEPTH)
        compact = Neighbours(ranked.rows.astype(np.int32), ranked.scores)
        return replace(self, stored=StoredAnswers(keys, compact))

    def with_target(self, target: Space) -> "Translator":
        """The same map over other candidates, from the space that it was fitted to."""
        source = Selection(self.source, REFERENCE)
        selection = select_candidates(target, self.settings.max_candidates)
        vocab, old = TargetVocab.of(selection), self.dictionary
        retrieval = "reranked" if self.reranker else self.settings.retrieval
        retriever = Retriever.for_retrieval(retrieval, self.retriever.linear, source, selection, 0)
        kept = [i for i, key in enumerate(old.targets) if key in vocab.lexicon.positions]
        targets = [old.targets[i] for i in kept]
        rows = np.array([vocab.lexicon.positions[key] for key in targets], np.int32)
        reference = Spellings.of(source.keys).latin
        return replace(
            self,
            retriever=retriever,
            vocab=vocab,
            reranker=self.reranker and replace(self.reranker, reference=reference),
            dictionary=Dictionary([old.sources[i] for i in kept], targets, rows, old.score),
            stored=None,
        )


def in_blocks(
    rank: Callable[[Sequence[Word]], Neighbours], words: Sequence[Word], size: int
) -> Neighbours:
    if len(words) <= size // 2:
        return rank(words)
    count = 2 * -(-len(words) // (2 * size))  # even blocks, and an even number of them
    bounds = np.unique(np.linspace(0, len(words), count + 1).astype(int))
    with progress(None, "Ranking", len(words)) as bar:

        def rank_block(block: Sequence[Word]) -> Neighbours:
            bar.update(len(block))
            return rank(block)

        blocks = [words[start:end] for start, end in pairwise(bounds)]
        return Neighbours.joined(thread_map(rank_block, blocks))
