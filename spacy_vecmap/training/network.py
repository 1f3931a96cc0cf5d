"""Training a listwise network on many lists, by mini-batch Adam."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.numerics.adam import Adam
from spacy_vecmap.numerics.lbfgs import minimise
from spacy_vecmap.numerics.network import EXCLUDED, Network, bilinear, listwise_loss

BATCH = 256  # lists
METRIC_PENALTY, METRIC_ITERATIONS = 20_000.0, 8  # tuned on held-out sentences


class Examples(NamedTuple):
    x: np.ndarray  # (candidates, features)
    lists: np.ndarray  # (n, k) rows of x, padded with −1
    right: np.ndarray  # (n, k), with at least one in each list
    offsets: np.ndarray  # (n, k): logits that the network adds to


class Schedule(NamedTuple):
    units: int
    steps: int
    rate: float = 0.006
    decay: float = 0.02
    spread: float = 0.1
    """Of the output weights at the start. With none, the offsets alone decide at first."""


def train_network(parts: Sequence[Examples], schedule: Schedule) -> Network:
    """Softmax cross-entropy. Each batch draws on several parts, so that none pulls it far."""
    rng, (units, steps, *_) = np.random.default_rng(0), schedule
    stride = min(50, sum(len(part.x) for part in parts) // 20_000 + 1)
    sample = np.vstack([part.x[::stride] for part in parts]).astype(np.float32)
    mean, scale, width = sample.mean(axis=0), 1 / (sample.std(axis=0) + 0.1), sample.shape[1]
    shapes = (width, 0.0), ((width, units), width**-0.5), (units, 0.0), (units, schedule.spread)
    network = Network(*(rng.normal(0, spread, shape).astype("f") for shape, spread in shapes))
    sizes = np.array([len(part.lists) for part in parts])
    optimisers = list(map(Adam, network))
    for step in progress(range(steps), "Training the token ranker"):
        gradients = [
            _gradient(
                network, parts[i], rng.integers(0, len(parts[i].lists), BATCH // 4), mean, scale
            )
            for i in rng.choice(len(parts), 4, p=sizes / sizes.sum())
        ]
        rate = schedule.rate * (1 - step / steps)
        for optimiser, *terms in zip(optimisers, *gradients, strict=True):
            optimiser.step(sum(terms), rate)
            optimiser.weights *= 1 - schedule.decay * rate
    return network.on_raw_features(mean, scale)


def train_metric(
    vectors: np.ndarray, contexts: np.ndarray, offsets: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """The same loss, for a `bilinear` term. It is pulled to zero, as it has many weights."""
    shape = contexts.shape[1], vectors.shape[2]
    spread = np.sqrt(np.square(contexts).mean() * np.square(vectors).mean()) + np.float32(1e-9)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        metric = weights.reshape(shape) / spread
        losses, d = listwise_loss(offsets + bilinear(vectors, contexts, metric), right)
        gradient = contexts.T @ (d[:, None] @ vectors)[:, 0] / spread
        pull = METRIC_PENALTY * weights
        return losses.sum(dtype=float) + pull @ weights / 2, gradient.ravel() + pull

    weights = minimise(objective, np.zeros(shape, np.float32).ravel(), METRIC_ITERATIONS)
    return weights.reshape(shape) / spread


def _gradient(
    network: Network, part: Examples, batch: np.ndarray, mean: np.ndarray, scale: np.ndarray
) -> Network:
    lists = part.lists[batch]
    filled = lists >= 0
    x = part.x.take(lists[filled], axis=0).astype(np.float32, copy=False)
    x -= mean
    x *= scale
    logits, units = np.full(lists.shape, EXCLUDED), network.units(x)
    logits[filled] = x @ network.linear + units @ network.output + part.offsets[batch][filled]
    return network.gradient(x, units, listwise_loss(logits, part.right[batch])[1][filled])
