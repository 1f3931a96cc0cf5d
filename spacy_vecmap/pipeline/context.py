"""Reordering each token's candidates by their fit with the words around it.

Every context scores a candidate by a dot product under a softmax. They differ in what it is
multiplied with: the neighbours' sum, each neighbour in turn, or a recurrent state (see rnn.py).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, Protocol

import numpy as np

from spacy_vecmap.model.reranker import GEOMETRY_WEIGHT
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.network import EXCLUDED, softmax
from spacy_vecmap.pipeline.reader import Reading
from spacy_vecmap.pipeline.tokens import Tokens

# Neighbours a side, and the weights of their evidence: tuned on held-out captions.
WINDOW = 2
CBOW_WEIGHT = 1.5
SKIPGRAM_WEIGHT, SKIPGRAM_TEMPERATURE = 1.5, 0.2
PLACE_PENALTY = 0.15  # logits for each place: candidates of equal score still have an order
TOKENS_PER_BLOCK = 4096  # bounds the memory of their candidates' vectors


@dataclass(frozen=True)
class Passage:
    """A batch of tokens, each pointing at one of its distinct readings."""

    tokens: Tokens
    slots: np.ndarray  # (tokens,)
    rows: np.ndarray  # (readings, depth): candidates, or NO_ROW
    priors: np.ndarray  # (readings, depth): logits before context, or EXCLUDED
    vectors: np.ndarray  # (readings, width)
    index: Index
    is_entry: np.ndarray  # (readings, depth)

    @classmethod
    def of(
        cls,
        tokens: Tokens,
        slots: np.ndarray,
        readings: Sequence[Reading],
        depth: int,
        translator: Translator,
    ) -> "Passage":
        answers = [reading.answer for reading in readings]
        present = np.arange(depth) < np.array([len(answer.rows) for answer in answers])[:, None]
        rows, scores = np.full(present.shape, NO_ROW), np.zeros(present.shape, np.float32)
        rows[present] = list(chain.from_iterable(answer.rows[:depth] for answer in answers))
        scores[present] = list(chain.from_iterable(answer.scores[:depth] for answer in answers))
        is_entry = np.zeros(present.shape, bool)
        is_entry[present] = list(chain.from_iterable(a.is_entry[:depth] for a in answers))
        logits = (
            np.log(scores + np.float32(1e-4)) if translator.reranker else GEOMETRY_WEIGHT * scores
        )
        present[np.array([reading.is_settled for reading in readings]), 1:] = False
        vectors = np.array([reading.vector for reading in readings])
        priors = np.where(present, logits, EXCLUDED)
        return cls(tokens, slots, rows, priors, vectors, translator.retriever.index, is_entry)


class Context(Protocol):
    @property
    def depth(self) -> int:
        """How many of a token's candidates it may reorder: ten at most."""

    def __call__(self, passage: Passage) -> np.ndarray:
        """(tokens, depth): a new logit for each candidate."""


@dataclass(frozen=True)
class Window:
    """A context of the neighbours on either side, within the Doc."""

    evidence: Callable[[list[np.ndarray], np.ndarray], np.ndarray]
    depth: int = 5

    def __call__(self, passage: Passage) -> np.ndarray:
        starts, count = passage.tokens.doc_starts, len(passage.slots)
        # Lay the Docs out with a window of silence between them.
        places = np.arange(count) + WINDOW * (
            1 + np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        )
        laid_out = np.full(places[-1] + 1 + WINDOW, len(passage.vectors))
        laid_out[places] = passage.slots
        vectors = np.pad(passage.vectors, ((0, 1), (0, 0)))

        is_entry = passage.is_entry  # the user's own entries stay ahead of the map's guesses
        priors = np.where(is_entry[:, :1] & ~is_entry, EXCLUDED, passage.priors)
        logits = (priors - PLACE_PENALTY * np.arange(self.depth, dtype="f"))[passage.slots]
        undecided = np.flatnonzero(logits[:, 1] > EXCLUDED)
        for start in range(0, len(undecided), TOKENS_PER_BLOCK):
            block = undecided[start : start + TOKENS_PER_BLOCK]
            shifts = [shift for shift in range(-WINDOW, WINDOW + 1) if shift]
            neighbours = [vectors[laid_out[places[block] + shift]] for shift in shifts]
            rows = passage.rows[passage.slots[block]]
            candidates = passage.index.head[rows, 1:] * (rows != NO_ROW)[..., None]
            # A function word has no topic for its neighbours to tell.
            topicality = np.linalg.norm(
                passage.vectors[passage.slots[block]], axis=1, keepdims=True
            )
            logits[block] += np.square(topicality) * self.evidence(neighbours, candidates)
        return np.where(logits < EXCLUDED / 2, EXCLUDED, logits)


def cbow(neighbours: list[np.ndarray], candidates: np.ndarray) -> np.ndarray:
    """Each candidate (n, depth, width) against the sum of its neighbours, each (n, width)."""
    return CBOW_WEIGHT * (candidates @ sum(neighbours[1:], neighbours[0])[:, :, None])[..., 0]


def skipgram(neighbours: list[np.ndarray], candidates: np.ndarray) -> np.ndarray:
    """Each neighbour shares one vote among the candidates."""
    products = ((candidates @ neighbour[:, :, None])[..., 0] for neighbour in neighbours)
    return SKIPGRAM_WEIGHT * np.log(sum(softmax(p / SKIPGRAM_TEMPERATURE) for p in products))


WINDOWS = {"cbow": Window(cbow), "skipgram": Window(skipgram)}
ContextName = Literal["none", "cbow", "skipgram", "rnn"]
