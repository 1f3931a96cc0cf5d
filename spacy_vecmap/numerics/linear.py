"""The one type that every solver returns, and the vectors that solvers learn from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

MEAN_OVER = 20_000  # frequent words; the long tail would pull the centre towards noise
DOMINANT_OFFSET = 0.9  # the mean of unit word vectors is shorter than this


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length one. Zeros stay zeros."""
    return vectors / _lengths(vectors)[..., None]


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), np.float32(1e-30))


def _mean_direction(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("i,ij->j", 1 / _lengths(vectors), vectors) / len(vectors)


def whitening(vectors: np.ndarray, power: float, ridge: float) -> np.ndarray:
    """Principal axes, each divided by a power of its variance plus `ridge` times the mean one."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(vectors.T, bias=True)))
    scales = (np.abs(variances) + ridge * variances.mean() + 1e-9) ** power
    return (axes / scales).astype(np.float32)


@dataclass(frozen=True)
class Projection:
    """One side's way into the shared space."""

    offset: np.ndarray  # (width,)
    mean: np.ndarray  # (width,)
    matrix: np.ndarray  # (width, shared)

    @classmethod
    def plain(cls, matrix: np.ndarray) -> "Projection":
        """Of unit vectors, with no centring."""
        zero = np.zeros(len(matrix), np.float32)
        return cls(zero, zero, matrix.astype(np.float32))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        centred = unit(vectors - self.offset if self.offset.any() else vectors)
        centred -= self.mean
        return centred if self._changes_nothing else unit(centred @ self.matrix)

    @cached_property
    def _changes_nothing(self) -> bool:
        return not self.mean.any() and np.array_equal(self.matrix, np.eye(len(self.matrix)))


@dataclass(frozen=True)
class LinearMap:
    """Two projections under which partners have a high cosine."""

    source: Projection
    target: Projection

    def principal(self, x: np.ndarray, z: np.ndarray, negligible: float) -> "LinearMap":
        """The same cosines, turned so that the first dimensions carry the most of them.

        The last dimensions, which together hold a `negligible` share of the variance, are dropped.
        """
        shared = np.vstack([self.source(x), self.target(z)])
        variances, axes = np.linalg.eigh((shared.T @ shared).astype(np.float64))
        kept = np.cumsum(np.abs(variances)) >= negligible * variances.sum()
        axes = axes[:, kept][:, ::-1].astype(np.float32)
        return LinearMap(
            replace(self.source, matrix=self.source.matrix @ axes),
            replace(self.target, matrix=self.target.matrix @ axes),
        )


class Cloud:
    """One side's vectors (words, width), the most frequent first, in the forms that solvers use."""

    def __init__(self, raw: np.ndarray) -> None:
        self.raw, self.width = raw, raw.shape[1]

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def offset(self) -> np.ndarray:
        """What all vectors share, if that would drown their differences. Mostly zero."""
        return self._centre[0]

    @property
    def mean(self) -> np.ndarray:
        """Of the unit vectors, less the offset."""
        return self._centre[1]

    @cached_property
    def _centre(self) -> tuple[np.ndarray, np.ndarray]:
        frequent, zero = self.raw[:MEAN_OVER], np.zeros(self.width, np.float32)
        if len(frequent) <= 2:
            return zero, zero
        if np.linalg.norm(mean := _mean_direction(frequent)) <= DOMINANT_OFFSET:
            return zero, mean
        offset = frequent.mean(axis=0, dtype=float).astype(np.float32)
        return offset, _mean_direction(frequent - offset)

    def unit(self, rows: slice | np.ndarray) -> np.ndarray:
        return unit(self.raw[rows])

    def centred(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.centre(self.raw[rows])

    def centre(self, vectors: np.ndarray) -> np.ndarray:
        """Unit length, zero mean, unit length again (Artetxe et al. 2018)."""
        return unit(unit(vectors - self.offset if self.offset.any() else vectors) - self.mean)

    def from_unit(self, matrix: np.ndarray | None = None) -> Projection:
        return Projection.plain(np.eye(self.width) if matrix is None else matrix)

    def from_centred(self, matrix: np.ndarray) -> Projection:
        return Projection(self.offset, self.mean, matrix.astype(np.float32))
