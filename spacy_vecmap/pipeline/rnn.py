"""The `rnn` context: a language model of the target, over its frozen vectors.

A word's logit is the log of its frequency in the training text plus the dot product of its vector
with the model's output. A beam search then picks the candidates that read best together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from thinc.api import Adam, use_ops

from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.pipeline import gru
from spacy_vecmap.pipeline.context import NEVER, Passage
from spacy_vecmap.ranking.model import NO_ROW
from spacy_vecmap.ranking.ranker import softmax

HIDDEN, BATCH, RATE, DROPOUT = 256, 64, 0.004, 0.15
EPOCHS, MIN_UPDATES, MAX_UPDATES = 6, 200, 8000
MAX_SENTENCE = 64
NEGATIVES = 512
UNSEEN_COUNT = 0.1
VECTOR_LENGTH = 6.0
NORMALISED_OVER = 1000  # frequent words, which hold most of any distribution
BEAM, WEIGHT = 6, 0.7


@dataclass(frozen=True)
class Rnn:
    weights: gru.Weights
    """The GRU's, and `mean`, `whitening` and `log_frequency` of the candidates."""
    depth: int = 10

    def embed(self, index: Index, rows: np.ndarray) -> np.ndarray:
        """Whitened, because the shared space plays down case and gender, which matter here."""
        vectors = (index.vectors(rows.ravel()) - self.weights["mean"]) @ self.weights["whitening"]
        return (VECTOR_LENGTH * unit(vectors)).reshape(*rows.shape, -1) * (rows != NO_ROW)[
            ..., None
        ]

    @cached_property
    def _frequent(self) -> np.ndarray:
        return np.argsort(-self.weights["log_frequency"], kind="stable")[:NORMALISED_OVER]

    def __call__(self, passage: Passage, index: Index) -> np.ndarray:
        frequent = self.embed(index, self._frequent).T.copy()
        logits = passage.priors[passage.slots]
        starts = np.flatnonzero(passage.tokens.opens_sentence).tolist()
        for start, end in zip(starts, [*starts[1:], len(logits)], strict=True):
            for first in range(start, end, 4 * MAX_SENTENCE):
                span = np.arange(first, min(first + 4 * MAX_SENTENCE, end))
                span = span[logits[span, 0] > NEVER]
                if len(span):
                    rows = passage.rows[passage.slots[span]]
                    logits[span] = self._search(
                        rows, self.embed(index, rows), logits[span], frequent
                    )
        return logits

    def _search(
        self, rows: np.ndarray, vectors: np.ndarray, priors: np.ndarray, frequent: np.ndarray
    ) -> np.ndarray:
        """One sentence's logits along its best path, with that path's choices on top."""
        weights, log_frequency = self.weights, self.weights["log_frequency"]
        bias, frequent_bias = log_frequency[rows], log_frequency[self._frequent]
        states = np.zeros((1, len(weights["recurrent"])), np.float32)
        driven, totals, trail = weights["bias"][None], np.zeros(1, np.float32), []
        for t in range(len(rows)):
            states = gru.step(weights, driven, states)[0]
            output = states @ weights["output"]
            everything = output @ frequent + frequent_bias
            peak = everything.max(axis=1, keepdims=True)
            normaliser = peak + np.log(np.exp(everything - peak).sum(axis=1, keepdims=True))
            fluency = np.minimum(output @ vectors[t].T + bias[t] - normaliser, 0)
            local = priors[t] + WEIGHT * np.where(rows[t] == NO_ROW, log_frequency.min(), fluency)
            paths = (totals[:, None] + local).ravel()
            best = np.argsort(-paths, kind="stable")[:BEAM]
            parents, choices = np.divmod(best, rows.shape[1])
            states, totals = states[parents], paths[best]
            driven = vectors[t, choices] @ weights["input"] + weights["bias"]
            trail.append((parents, choices, local))

        logits, path = np.empty_like(priors), 0
        for t, (parents, choices, local) in reversed(list(enumerate(trail))):
            logits[t] = local[parents[path]]
            logits[t, choices[path]] = np.inf
            path = parents[path]
        return np.where(priors == NEVER, NEVER, logits)


def train_rnn(sentences: Sequence[Sequence[int]], index: Index, rng: np.random.Generator) -> Rnn:
    """Softmax cross-entropy of each next word. A sentence is rows of the index, or NO_ROW."""
    pieces = [s[i : i + MAX_SENTENCE] for s in sentences for i in range(0, len(s), MAX_SENTENCE)]
    words = np.concatenate(pieces)
    counts = np.bincount(words[words != NO_ROW], minlength=len(index)) + UNSEEN_COUNT
    frequency = counts / counts.sum()
    sample = index.vectors(np.argsort(-counts, kind="stable")[:20_000])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T, bias=True)))
    model = gru.make_gru(sample.shape[1], HIDDEN, rng)
    frozen = {
        "mean": sample.mean(axis=0),
        "whitening": (axes / np.sqrt(np.abs(variances) + 0.01 * variances.mean())).astype("f"),
        "log_frequency": np.log(frequency).astype(np.float32),
    }
    rnn, cumulative = Rnn(frozen), np.cumsum(frequency)

    pieces.sort(key=len)
    batches = [pieces[i : i + BATCH] for i in range(0, len(pieces), BATCH)]
    updates = int(np.clip(EPOCHS * len(batches), MIN_UPDATES, MAX_UPDATES))
    schedule = np.concatenate(
        [rng.permutation(len(batches)) for _ in range(updates // len(batches) + 1)]
    )
    with use_ops("numpy"):
        optimiser = Adam(RATE, use_averages=False)
        for update in progress(range(updates), "Training the context"):
            batch = batches[schedule[update]]
            rows = np.full((len(batch[-1]), len(batch)), NO_ROW)
            for column, sentence in enumerate(batch):
                rows[: len(sentence), column] = sentence
            # Sampled softmax: the batch's own words and a few more, corrected for being drawn.
            drawn = np.searchsorted(cumulative, rng.random(NEGATIVES) * cumulative[-1])
            shown, places = np.unique(np.r_[rows.ravel(), drawn], return_inverse=True)
            vectors, places = rnn.embed(index, shown), places[: rows.size].reshape(rows.shape)
            inclusion = -np.expm1(-frequency[shown] * (rows.size + NEGATIVES))
            bias = np.where(shown == NO_ROW, NEVER, np.log(frequency[shown] / inclusion)).astype(
                "f"
            )

            inputs = np.pad(vectors[places[:-1]], ((1, 0), (0, 0), (0, 0)))
            inputs *= (rng.random(inputs.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
            outputs, backward = model.begin_update(inputs)
            d_logits = softmax(outputs.reshape(rows.size, -1) @ vectors.T + bias)
            d_logits[np.arange(rows.size), places.ravel()] -= 1
            backward((d_logits @ vectors) * (rows.reshape(-1, 1) != NO_ROW) / rows.size)
            optimiser.learn_rate = RATE * (1 - update / updates)
            model.finish_update(optimiser)
    return Rnn(frozen | gru.weights_of(model))
