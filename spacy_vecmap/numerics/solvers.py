"""Closed forms, and gradient descent on the simplest of them.

A solver takes the source cloud, the target cloud and `pairs`, (n, 2) rows of the two.
"""

from collections.abc import Callable

import numpy as np

from spacy_vecmap.numerics.adam import Adam
from spacy_vecmap.numerics.linear import Cloud, LinearMap

Solver = Callable[[Cloud, Cloud, np.ndarray], LinearMap]

SGD_BATCH, SGD_RATE = 100, 0.001  # Adam's usual settings


def least_squares(source: Cloud, target: Cloud, pairs: np.ndarray) -> LinearMap:
    """The W that minimises Σ‖xW − z‖² over unit vectors (Mikolov et al. 2013), as in gensim."""
    x, z = source.unit(pairs[:, 0]), target.unit(pairs[:, 1])
    x, basis = _in_span(x.astype(float))
    w = basis @ np.linalg.pinv(x.T @ x, 1e-12, hermitian=True) @ (x.T @ z)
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
    (x, basis_x), (z, basis_z) = _in_span(x), _in_span(z)
    power_x, power_z = _scatter_powers(x, ridge), _scatter_powers(z, ridge)
    u, s, vt = np.linalg.svd(power_x(-0.5) @ (x.T @ z) @ power_z(-0.5), full_matrices=False)

    def side(power: Callable[[float], np.ndarray], axes: np.ndarray) -> np.ndarray:
        return power(-0.5) @ (axes * s**reweight) @ (axes.T @ power(dewhiten / 2) @ axes)

    return LinearMap(
        source.from_centred(basis_x @ side(power_x, u)),
        target.from_centred(basis_z @ side(power_z, vt.T)),
    )


def _in_span(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """x over an orthonormal basis that has no more axes than x has rows, and that basis."""
    if len(x) >= x.shape[1]:
        return x, np.eye(x.shape[1], dtype=x.dtype)
    basis, coordinates = np.linalg.qr(x.T)
    return coordinates.T, basis


def _scatter_powers(x: np.ndarray, ridge: float) -> Callable[[float], np.ndarray]:
    """p ↦ (xᵀx + ridge·I)ᵖ"""
    values, axes = np.linalg.eigh(x.T @ x)
    return lambda p: (axes * (np.maximum(values, 0) + ridge) ** p) @ axes.T


def ridge_regression(x: np.ndarray, z: np.ndarray, strength: float) -> np.ndarray:
    """Least squares with a penalty of `strength` times the variance of a row of x."""
    x = x.astype(np.float64)
    penalty = strength * x.var(axis=0).sum() + 1e-12 * np.square(x).sum()
    x, basis = _in_span(x)
    w = basis @ np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ z)
    return w.astype(np.float32)
