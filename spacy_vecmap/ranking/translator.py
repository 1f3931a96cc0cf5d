"""A model together with its source vectors: from words to answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spacy_vecmap.inputs.dictionary import Pair
from spacy_vecmap.inputs.lexicon import Key, fold
from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.search import Neighbours
from spacy_vecmap.ranking.evaluation import CUTOFFS, Evaluation
from spacy_vecmap.ranking.geometry import by_inverted_rank
from spacy_vecmap.ranking.model import Answer, Model
from spacy_vecmap.ranking.problem import mark

STORED_WORDS, STORED_DEPTH = 30_000, 10  # these make up nearly all of a running text


@dataclass(frozen=True)
class StoredAnswers:
    keys: list[Key]
    ranked: Neighbours

    @cached_property
    def positions(self) -> dict[Key, int]:
        return {key: position for position, key in enumerate(self.keys)}


@dataclass(frozen=True)
class Translator:
    model: Model
    source: Space
    stored: StoredAnswers | None = None

    def with_stored_answers(self) -> "Translator":
        if self.stored or not len(self.source):
            return self
        keys = self.source.words(STORED_WORDS)
        ranked = self.model.rank([self.source.own(key) for key in keys], STORED_DEPTH)
        compact = Neighbours(ranked.rows.astype(np.int32), ranked.scores)
        return replace(self, stored=StoredAnswers(keys, compact))

    def answers(self, words: Sequence[Word | None], k: int) -> list[Answer]:
        """At least the k best answers for each word, each distinct word searched once."""
        distinct = {word.key: word for word in words if word}
        positions = self.stored.positions if self.stored and k <= STORED_DEPTH else {}
        found: dict[Key, Answer] = {}
        if fresh := [word for key, word in distinct.items() if key not in positions]:
            found |= self.model.answers(fresh, self.model.rank(fresh, max(k, STORED_DEPTH)))
        if self.stored and (known := [word for key, word in distinct.items() if key in positions]):
            rows, table = [positions[word.key] for word in known], self.stored.ranked
            found |= self.model.answers(known, Neighbours(table.rows[rows], table.scores[rows]))
        return [found[word.key] if word else Answer([], [], []) for word in words]

    def globally_corrected(
        self, words: Sequence[Word | None], k: int, sample: int | None, rng: np.random.Generator
    ) -> list[list[Key]]:
        """As gensim's `gc`: the words compete with each other and with a sample of the source."""
        known = {word.key: word for word in words if word}
        if not known:
            return [[] for _ in words]
        retriever, reference = self.model.retriever, None
        queries = retriever.project(np.array([word.vector for word in known.values()]))
        if sample is not None:
            others = np.setdiff1d(np.arange(len(self.source)), [w.rank for w in known.values()])
            drawn = self.source.vectors(rng.choice(others, min(sample, len(others)), replace=False))
            reference = Index.build(np.vstack([queries, retriever.project(drawn)]), np.asarray)
        rows = dict(
            zip(known, by_inverted_rank(retriever, queries, k, reference).rows, strict=True)
        )
        keys = self.model.candidates.keys
        return [[keys[row] for row in rows[word.key]] if word else [] for word in words]

    def evaluate(self, pairs: Iterable[Pair]) -> Evaluation:
        """By the map alone: the dictionary's own entries give no help."""
        answers: dict[Key, set[str]] = {}
        for key, answer in pairs:
            answers.setdefault(key, set()).update((fold(answer), fold(answer).replace(" ", "_")))
        known = {key: word for key in answers if (word := self.source.find(key))}
        right, confidence = np.zeros((0, 1), bool), np.zeros(0)
        if known:
            ranked = self.model.rank(list(known.values()), max(CUTOFFS))
            right = mark(ranked.rows, self.model.candidates.keys, [answers[key] for key in known])
            confidence = ranked.scores[:, 0]
        evaluation = Evaluation.of(right, confidence, len(answers), self.model.reranker is not None)
        seen = [
            str(key) for key, word in known.items() if word.key in self.model.dictionary.entries
        ]
        return replace(evaluation, seen_in_training=seen)
