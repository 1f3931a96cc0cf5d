"""Closed forms, and gradient descent on the simplest of them.

A solver takes the source cloud, the target cloud and `pairs`, (n, 2) rows of the two.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from spacy_vecmap.numerics.adam import Adam
from spacy_vecmap.numerics.linear import Cloud, LinearMap
from spacy_vecmap.numerics.threads import thread_map

Solver = Callable[[Cloud, Cloud, np.ndarray], LinearMap]

SGD_BATCH, SGD_RATE = 100, 0.001  # Adam's usual settings


def least_squares(source: Cloud, target: Cloud, pairs: np.ndarray) -> LinearMap:
    """The W that minimises Σ‖xW − z‖² over unit vectors (Mikolov et al. 2013), as in gensim."""
    x, z = source.unit(pairs[:, 0]), target.unit(pairs[:, 1])
    x = x.astype(float)
    values, axes = _scatter(x)
    inverses = np.divide(1, values, np.zeros_like(values), where=values > 1e-12 * values.max())
    w = (axes * inverses) @ (axes.T @ (x.T @ z))
    return LinearMap(source.from_unit(w), target.from_unit())


def sgd(source: Cloud, target: Cloud, pairs: np.ndarray, rng: np.random.Generator) -> LinearMap:
    """The loss of `least_squares`, minimised by mini-batch Adam. The rate halves on a plateau."""
    x, z = source.unit(pairs[:, 0]), target.unit(pairs[:, 1])
    w = rng.normal(0, 0.01, (source.width, target.width)).astype(np.float32)
    adam, rate, best = Adam(w), SGD_RATE, np.inf
    for _ in range(200):
        for _ in range(200):  # steps between two looks at the loss
            batch = rng.choice(len(x), min(SGD_BATCH, len(x)), replace=False)
            adam.step(x[batch].T @ (x[batch] @ w - z[batch]), rate)
        loss = np.square(x @ w - z).sum()
        if loss > 0.999 * best:
            rate /= 2
        if rate < SGD_RATE / 50:
            break
        best = min(best, loss)
    return LinearMap(source.from_unit(w), target.from_unit())


def rotation(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The orthogonal W that minimises Σ‖xW − z‖² (Schönemann 1966)."""
    u, _, vt = np.linalg.svd(x.T @ z, full_matrices=False)
    return u @ vt


def procrustes(source: Cloud, target: Cloud, pairs: np.ndarray) -> LinearMap:
    w = rotation(source.unit(pairs[:, 0]), target.unit(pairs[:, 1]))
    return LinearMap(source.from_unit(w), target.from_unit())


def whitened(
    source: Cloud,
    target: Cloud,
    pairs: np.ndarray,
    *,
    ridge: float = 2.0,
    reweight: float = 0.5,
    dewhiten: float = 0.2,
) -> LinearMap:
    """Whiten, rotate, reweight and de-whiten (Artetxe et al. 2018), each to a degree.

    `ridge` is added to each side's scatter, which keeps few pairs from being fitted exactly.
    `reweight` is the power of the singular values, and `dewhiten` that of the scatter's root.
    """
    x, z = source.centred(pairs[:, 0]), target.centred(pairs[:, 1])
    (white_x, roots_x), (white_z, roots_z) = thread_map(partial(_whitener, ridge), (x, z))
    u, s, vt = np.linalg.svd(white_x.T @ (x.T @ z) @ white_z, full_matrices=False)

    def side(white: np.ndarray, roots: np.ndarray, axes: np.ndarray) -> np.ndarray:
        return white @ (axes * s**reweight) @ ((axes.T * roots**dewhiten) @ axes)

    return LinearMap(
        source.from_centred(side(white_x, roots_x, u)),
        target.from_centred(side(white_z, roots_z, vt.T)),
    )


def _in_span(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """x over an orthonormal basis that has no more axes than x has rows, and that basis."""
    if len(x) >= x.shape[1]:
        return x, np.eye(x.shape[1], dtype=x.dtype)
    basis, coordinates = np.linalg.qr(x.T)
    return coordinates.T, basis


def _scatter(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and eigenvectors of xᵀx."""
    x, basis = _in_span(x)
    values, axes = np.linalg.eigh(x.T @ x)
    return np.maximum(values, 0), basis @ axes


def _whitener(ridge: float, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The axes of xᵀx + ridge·I, each divided by the root of its eigenvalue, and those roots."""
    values, axes = _scatter(x)
    roots = np.sqrt(values + ridge)
    return axes / roots, roots


def ridge_regression(x: np.ndarray, z: np.ndarray, strength: float) -> np.ndarray:
    """Least squares with a penalty of `strength` times the variance of a row of x."""
    x = x.astype(np.float64)
    squares, mean = np.vdot(x, x), x.mean(axis=0)
    penalty = strength * max(squares / len(x) - mean @ mean, 0) + 1e-12 * squares
    x, basis = _in_span(x)
    w = basis @ np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ z)
    return w.astype(np.float32)
