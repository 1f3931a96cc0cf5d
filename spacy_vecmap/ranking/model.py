"""A fitted map with all that it needs to answer, given a source word's vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.space import Fingerprint, Word
from spacy_vecmap.numerics.search import Neighbours
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking.calibration import Calibration, Ordered
from spacy_vecmap.ranking.features import Evidence, gather_evidence
from spacy_vecmap.ranking.geometry import GEOMETRIC
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.retriever import SHORTLIST, Candidates, Retriever

WORDS_PER_BLOCK, SPLIT_FROM = 512, 256
CANDIDATES_PER_BLOCK = 1 << 15
NO_ROW = -1


class Candidate(NamedTuple):
    word: Key
    score: float


class Answer(NamedTuple):
    """One word's candidates, best first, with their rows among the model's candidates."""

    words: list[Key]
    scores: list[float]
    rows: list[int]

    def cut(self, topn: int, min_score: float) -> "Answer":
        """A `min_score` of zero keeps everything, even the negative scores of plain geometry."""
        if min_score:
            kept = [i for i, score in enumerate(self.scores) if score >= min_score]
            return self.picked(kept[:topn])
        return Answer(self.words[:topn], self.scores[:topn], self.rows[:topn])

    def picked(self, places: list[int]) -> "Answer":
        words, scores, rows = self
        return Answer(
            [words[i] for i in places], [scores[i] for i in places], [rows[i] for i in places]
        )

    def candidates(self) -> list[Candidate]:
        return list(map(Candidate, self.words, self.scores))


@dataclass(frozen=True)
class Reranker:
    ranker: Ranker
    calibration: Calibration
    reference: np.ndarray
    """Transliterated spellings of the retriever's frequent source words."""

    def rank(
        self, retriever: Retriever, candidates: Candidates, words: Sequence[Word], length: int
    ) -> Neighbours:
        """Each word's shortlist of this length in its new order, padded with NO_ROW."""
        _, evidence = shortlist_evidence(retriever, candidates, self.reference, words, length)
        ordered = Ordered.by(self.ranker, evidence)
        rows = np.where(ordered.valid, ordered.arrange(evidence.same), NO_ROW)
        return Neighbours(rows, self.calibration.scores(ordered))


@dataclass(frozen=True)
class Dictionary:
    """The user's pairs, as the two tables spell them."""

    sources: list[Key]
    targets: list[Key]
    rows: np.ndarray
    """For each pair, the candidate whose vector the target word has, or NO_ROW."""
    score: float
    """What an entry scores among the candidates."""

    @cached_property
    def entries(self) -> dict[Key, list[tuple[Key, int]]]:
        entries: dict[Key, list[tuple[Key, int]]] = {}
        for source, target, row in zip(self.sources, self.targets, self.rows.tolist(), strict=True):
            entries.setdefault(source, []).append((target, row))
        return entries


def shortlist_evidence(
    retriever: Retriever,
    candidates: Candidates,
    reference: np.ndarray,
    words: Sequence[Word],
    k: int = SHORTLIST,
) -> tuple[np.ndarray, Evidence]:
    shortlist = retriever.shortlist(words, candidates, k)
    return shortlist.rows, gather_evidence(shortlist, retriever.index, candidates, reference)


def in_blocks(
    rank: Callable[[Sequence[Word]], Neighbours], words: Sequence[Word], size: int = WORDS_PER_BLOCK
) -> Neighbours:
    if len(words) < SPLIT_FROM and len(words) <= size:
        return rank(words)
    count = 2 * -(-len(words) // (2 * size))  # even blocks, and an even number of them
    bounds = np.unique(np.linspace(0, len(words), count + 1).astype(int))
    with progress(None, "Ranking", len(words)) as bar:

        def rank_block(block: Sequence[Word]) -> Neighbours:
            bar.update(len(block))
            return rank(block)

        blocks = [words[start:end] for start, end in pairwise(bounds)]
        return Neighbours.joined(side_by_side(rank_block, blocks))


@dataclass(frozen=True)
class Model:
    id: str
    fingerprint: Fingerprint
    target_language: str | None
    translation_matrix: np.ndarray
    retrieval: str
    retriever: Retriever
    candidates: Candidates
    reranker: Reranker | None
    dictionary: Dictionary

    def rank(self, words: Sequence[Word], k: int) -> Neighbours:
        """Up to k candidates a word by the map alone, padded with NO_ROW."""
        size = max(1, min(WORDS_PER_BLOCK, CANDIDATES_PER_BLOCK // k))
        return in_blocks(lambda block: self._rank(block, k), words, size)

    def _rank(self, words: Sequence[Word], k: int) -> Neighbours:
        if self.reranker is None:
            queries = self.retriever.project(np.array([word.vector for word in words]))
            return GEOMETRIC[self.retrieval](self.retriever, queries, k)
        length = SHORTLIST if k <= SHORTLIST * 2 // 3 else k * 3 // 2  # variants and junk drop out
        ranked = self.reranker.rank(self.retriever, self.candidates, words, length)
        return Neighbours(ranked.rows[:, :k], ranked.scores[:, :k])

    def answers(self, words: Sequence[Word], ranked: Neighbours) -> dict[Key, Answer]:
        """Name the ranked rows. Under reranking, a word's own dictionary entries come first."""
        keys, answers = self.candidates.keys, {}
        entries = self.dictionary.entries if self.reranker else {}
        rounded = ranked.scores.astype(float).round(4).tolist()
        for word, rows, scores in zip(words, ranked.rows.tolist(), rounded, strict=True):
            if rows[-1] == NO_ROW:
                rows, scores = rows[: rows.index(NO_ROW)], scores[: rows.index(NO_ROW)]
            answer = Answer([keys[row] for row in rows], scores, rows)
            answers[word.key] = (
                self._led_by(entries[word.key], answer) if word.key in entries else answer
            )
        return answers

    def _led_by(self, entries: list[tuple[Key, int]], answer: Answer) -> Answer:
        """Entries in the order that the map gives them, then the map's other candidates."""
        meanings, score = self.candidates.meanings, self.dictionary.score
        place = {meanings.item(row): i for i, row in enumerate(answer.rows)}
        merged: dict[object, tuple[Key, float, int]] = {}
        named = [
            (meanings.item(row) if row != NO_ROW else (key,), key, row) for key, row in entries
        ]
        for meaning, key, row in sorted(named, key=lambda entry: place.get(entry[0], len(place))):
            merged.setdefault(meaning, (key, score, row))
        for meaning, i in place.items():
            merged.setdefault(
                meaning, (answer.words[i], min(answer.scores[i], score), answer.rows[i])
            )
        return Answer(*map(list, zip(*merged.values(), strict=True)))
