"""Refining a map as metric learning, with word2vec's objective: softmax cross-entropy."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spacy_vecmap.numerics.adam import Adam
from spacy_vecmap.numerics.linear import Cloud, LinearMap, unit

EPOCHS = 4  # passes over the pairs, after which W gains little


@dataclass(frozen=True)
class Schedule:
    steps: int = 24
    batch: int = 1024
    negatives: int = 1536
    rate: float = 0.004
    temperature: float = 0.06
    dropout: float = 0.3
    """The share of each paired vector that is zeroed. A map has more weights than pairs."""

    def shortened(self, pairs: int) -> "Schedule":
        """With as few as half the steps, if they would show each pair over `EPOCHS` times."""
        steps = np.clip(EPOCHS * pairs // self.batch, self.steps // 2, self.steps)
        return replace(self, steps=int(steps))


# Both were tuned on splits of the training dictionaries.
TWO_SIDED = Schedule()
ONE_SIDED = Schedule(
    steps=40, batch=768, negatives=2560, rate=0.005, temperature=0.033, dropout=0.1
)


def cross_entropy(
    queries: np.ndarray, keys: np.ndarray, names: np.ndarray, temperature: float
) -> tuple[float, np.ndarray]:
    """The loss of choosing key i for query i among all keys, and its gradient by their products.

    queries (n, d) and keys (m ≥ n, d) have unit length. Keys of one name are the same word, and
    a word is not its own negative.
    """
    own = np.arange(len(queries))
    p = (queries / temperature) @ keys.T
    np.exp(p, out=p)
    partners = p[own, own]
    p[names[: len(own), None] == names] = 0
    p[own, own] = partners
    totals = p.sum(axis=1)
    p[own, own] -= totals
    p *= (1 / (totals * temperature))[:, None]
    return float(np.log(totals / partners).sum()), p


def _through_unit(x: np.ndarray, y: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The gradient by M, given that by unit(y), where y = xM."""
    lengths = np.linalg.norm(y, axis=1, keepdims=True) + 1e-12
    along = np.einsum("ij,ij->i", gradient, y)[:, None] / lengths**2
    return x.T @ ((gradient - y * along) / lengths)


def two_sided_loss(
    x: np.ndarray, z: np.ndarray, a: np.ndarray, b: np.ndarray, names: np.ndarray, n: int, t: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Loss both ways, and its gradients by a and b. The first n rows of x and z pair up."""
    xa, zb = x @ a, z @ b
    u, v = unit(xa), unit(zb)
    forward, d_forward = cross_entropy(u[:n], v, names[:, 1], t)
    backward, d_backward = cross_entropy(v[:n], u, names[:, 0], t)
    du, dv = d_backward.T @ v[:n], d_forward.T @ u[:n]
    du[:n] += d_forward @ v
    dv[:n] += d_backward @ u
    return forward + backward, _through_unit(x, xa, du), _through_unit(z, zb, dv)


def one_sided_loss(
    x: np.ndarray, z: np.ndarray, w: np.ndarray, names: np.ndarray, t: float
) -> tuple[float, np.ndarray]:
    """Loss of finding each z[i] from x[i]·w while the unit vectors z stay put, and its gradient."""
    xw = x @ w
    loss, d_products = cross_entropy(unit(xw), z, names, t)
    return loss, _through_unit(x, xw, d_products @ z)


def refine(
    start: LinearMap, source: Cloud, target: Cloud, pairs: np.ndarray, rng: np.random.Generator
) -> LinearMap:
    """Train both projections of a map over centred vectors."""
    plan = TWO_SIDED
    a, b = _optimiser(start.source.matrix), _optimiser(start.target.matrix)
    for step in range(plan.steps):
        rows, n = _sample(source, target, pairs, plan, rng)
        x, z = source.centred(rows[:, 0]), target.centred(rows[:, 1])
        _drop_out(x[:n], plan, rng)
        _drop_out(z[:n], plan, rng)
        _, da, db = two_sided_loss(x, z, a.weights, b.weights, rows, n, plan.temperature)
        a.step(da, plan.rate * (1 - step / plan.steps))
        b.step(db, plan.rate * (1 - step / plan.steps))
    return LinearMap(
        replace(start.source, matrix=a.weights), replace(start.target, matrix=b.weights)
    )


def refine_one_sided(
    start: np.ndarray,
    source: Cloud,
    target: Cloud,
    pairs: np.ndarray,
    rng: np.random.Generator,
    rare: Callable[[int], np.ndarray],
) -> np.ndarray:
    """Train W so that a plain cosine with the target's own vectors finds the partner.

    `rare` draws up to so many further negatives, from beyond the target cloud.
    """
    plan, w = ONE_SIDED.shortened(len(pairs)), _optimiser(start)
    for step in range(plan.steps):
        rows, n = _sample(source, target, pairs, plan, rng)
        others = unit(rare((len(rows) - n) // 2))
        rows[len(rows) - len(others) :] = -1
        x, z = source.unit(rows[:n, 0]), np.vstack([target.unit(rows[rows[:, 1] >= 0, 1]), others])
        _drop_out(x, plan, rng)
        _, gradient = one_sided_loss(x, z, w.weights, rows[:, 1], plan.temperature)
        w.step(gradient, plan.rate * (1 - step / plan.steps))
    return w.weights


def _optimiser(matrix: np.ndarray) -> Adam:
    """Cosines ignore scale, so start at the scale for which the rates were chosen."""
    scale = np.sqrt(np.square(matrix).sum() / matrix.shape[1]) + 1e-12
    return Adam((matrix / scale).astype(np.float32), momentum=0.8, shared_scale=True)


def _sample(
    source: Cloud, target: Cloud, pairs: np.ndarray, plan: Schedule, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Rows of a batch of pairs followed by rows of negatives, and the size of the batch."""
    batch = rng.choice(pairs, min(plan.batch, len(pairs)), replace=False)
    sizes = [len(source), len(target)]
    negatives = rng.integers(0, sizes, (min(plan.negatives, max(sizes) // 8 + 256), 2))
    return np.vstack([batch, negatives]).astype(np.int32), len(batch)


def _drop_out(vectors: np.ndarray, plan: Schedule, rng: np.random.Generator) -> None:
    vectors *= rng.random(vectors.shape, np.float32) > plan.dropout
