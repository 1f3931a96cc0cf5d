"""The `rnn` context: a language model of the target, over its frozen vectors.

A word's logit is the log of its frequency in the training text plus the dot product of its vector
with the model's output. A beam search then picks the candidates that read best together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.numerics.index import on_grid
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.numerics.network import EXCLUDED, softmax
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.pipeline.context import Passage
from spacy_vecmap.pipeline.rnn import gru

RNN_DEPTH = 12  # candidates of a token, which must take in the right inflection
VECTOR_LENGTH = 6.0  # a softmax over unit vectors would start out too flat
NORMALISED_OVER = 1000  # frequent words, which hold most of any distribution
BEAM, WEIGHT = 6, 0.7  # paths, and the say of the language model; tuned on held-out captions
MAX_SENTENCE, SENTENCES_PER_BLOCK = 256, 32  # these bound the memory of a search

rounded = partial(on_grid, step=2.0**-8)
"""Sums of such products are exact up to 256, so a sentence's company cannot change its result."""


@dataclass(frozen=True)
class Rnn:
    weights: gru.Weights
    """The GRU's, and `mean`, `whitening` and `log_frequency` of the candidates."""
    translator: Translator

    def embed(self, rows: np.ndarray, precision: type = np.float32) -> np.ndarray:
        """Whitened, because the shared space plays down case and gender, which matter here."""
        centred = (self.translator.vectors(rows) - self.weights["mean"]).astype(
            precision, copy=False
        )
        vectors = unit(centred @ self.weights["whitening"]) * (rows != NO_ROW)[:, None]
        return rounded(VECTOR_LENGTH * vectors)

    def __call__(self, passage: Passage, chances: np.ndarray) -> np.ndarray:
        """The chances (tokens, depth), shared out anew among each token's first candidates."""
        first, rows = chances[:, :RNN_DEPTH], passage.readings["rows"][:, :RNN_DEPTH]
        priors = np.where(first > 0, np.log(first + 1e-12), EXCLUDED).round(3).astype(np.float32)
        sentences = sorted(_sentences(passage, first[:, 0] > 0), key=len, reverse=True)
        shares = np.zeros(chances.shape)

        def search(start: int) -> None:
            block = sentences[start : start + SENTENCES_PER_BLOCK]
            steps = [np.array([s[t] for s in block if t < len(s)]) for t in range(len(block[0]))]
            tokens, sizes = np.concatenate(steps), list(map(len, steps))
            own = rows[passage.tokens.slots[tokens]]
            shares[tokens, :RNN_DEPTH] = self.search(own, priors[tokens], sizes)

        thread_map(search, range(0, len(sentences), SENTENCES_PER_BLOCK))
        after = shares * first.sum(axis=1, keepdims=True)
        after[:, RNN_DEPTH:] = chances[:, RNN_DEPTH:]
        return after

    def search(self, rows: np.ndarray, priors: np.ndarray, sizes: list[int]) -> np.ndarray:
        """(tokens, depth): half of a token's share goes to its choice on the sentence's best
        path, and half by a softmax given that path so far.

        The tokens come a step at a time, and at step t the first `sizes[t]` sentences have one.
        """
        distinct, slots = np.unique(rows, return_inverse=True)
        vectors, slots = self.embed(distinct, np.float64), slots.reshape(rows.shape)
        weights, steps = self._rounded, [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
        states = np.zeros((sizes[0], BEAM, len(weights["recurrent"])), np.float32)
        inputs = np.zeros((sizes[0], BEAM, vectors.shape[1]), np.float32)
        totals = np.tile(np.r_[0, [-np.inf] * (BEAM - 1)], (sizes[0], 1))  # one path to begin with
        trail = []
        for n, step in zip(sizes, steps, strict=True):
            driven = inputs[:n].reshape(n * BEAM, -1) @ weights["input"] + weights["bias"]
            states = rounded(gru.step(weights, driven, states[:n].reshape(n * BEAM, -1))[0])
            fluency = self._fluency(states, rows[step], vectors[slots[step]])
            local = priors[step, None] + WEIGHT * fluency  # (n, BEAM, depth)
            paths = (totals[:n, :, None] + local).reshape(n, -1)
            best, own = np.argsort(-paths, kind="stable")[:, :BEAM], np.arange(n)[:, None]
            parents, choices = np.divmod(best, rows.shape[1])
            states, totals = states.reshape(n, BEAM, -1)[own, parents], paths[own, best]
            inputs = vectors[slots[step][own, choices]]
            trail.append((step, parents, choices, local))

        shares, path = np.empty(priors.shape), np.zeros(sizes[0], int)
        for step, parents, choices, local in reversed(trail):
            own = np.arange(len(local))
            choice, path[own] = choices[own, path[own]], parents[own, path[own]]
            shares[step] = softmax(local[own, path[own]].astype(float)) / 2
            shares[step][own, choice] += 0.5
        return shares * (priors > EXCLUDED)

    def _fluency(self, states: np.ndarray, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """(n, BEAM, depth): each candidate's log-probability after each of n · BEAM states."""
        log_frequency, (frequent, bias) = self.weights["log_frequency"], self._frequent
        outputs = rounded(states @ self._rounded["output"])
        everything = outputs @ frequent + bias
        peak = everything.max(axis=1, keepdims=True)
        normaliser = peak + np.log(np.exp(everything - peak).sum(axis=1, keepdims=True))
        products = outputs.reshape(len(rows), BEAM, -1) @ vectors.transpose(0, 2, 1)
        fluency = products + log_frequency[rows][:, None] - normaliser.reshape(-1, BEAM, 1)
        return np.where((rows == NO_ROW)[:, None], self._unseen, np.minimum(fluency, 0))

    @cached_property
    def _rounded(self) -> gru.Weights:
        return {n: rounded(self.weights[n]) for n in ("input", "recurrent", "bias", "output")}

    @cached_property
    def _frequent(self) -> tuple[np.ndarray, np.ndarray]:
        """The commonest words' vectors, as columns, and their log frequencies."""
        rows = np.argsort(-self.weights["log_frequency"], kind="stable")[:NORMALISED_OVER]
        return self.embed(rows, np.float64).T.copy(), self.weights["log_frequency"][rows]

    @cached_property
    def _unseen(self) -> np.float32:
        return self.weights["log_frequency"].min()


def _sentences(passage: Passage, has_candidates: np.ndarray) -> Iterator[list[int]]:
    """The tokens with candidates in each sentence, or in each piece of a very long one."""
    starts = np.flatnonzero(np.diff(passage.tokens.sentences, prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(has_candidates)]):
        tokens = (start + np.flatnonzero(has_candidates[start:end])).tolist()
        yield from (tokens[i : i + MAX_SENTENCE] for i in range(0, len(tokens), MAX_SENTENCE))
