"""Growing a few pairs into many: fit, pair up mutual neighbours, and fit again."""

import numpy as np

from spacy_vecmap.numerics.clusters import ROUGH_FROM, Clusters
from spacy_vecmap.numerics.linear import Cloud, LinearMap
from spacy_vecmap.numerics.search import CSLS_NEIGHBOURS, Neighbours, csls, top_k
from spacy_vecmap.numerics.solvers import Solver

FIRST_POOL = 4000  # frequent words have the best vectors, and rounds over them are cheap
LATER_POOLS = (8000, 14_000)  # a better map can pair rarer words
FULL_SIZE = 20_000  # words; a smaller table has pools in proportion
MAX_FIRST_ROUNDS = 12  # a run that has not settled by then will not
WEAK_SHARE = 0.1  # of the variance: the weakest dimensions are left out of a round
SETTLED = 0.85  # the share of pairs that a round must keep


def mutual_neighbours(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """(n, 2) rows of x and z that are each other's nearest by CSLS."""
    forward, backward = _neighbours(x, z), _neighbours(z, x)
    to_z = forward.best(csls(forward.scores, backward.hubness[forward.rows]), 1)
    to_x = backward.best(csls(backward.scores, forward.hubness[backward.rows]), 1)
    mutual = np.flatnonzero(to_x.rows[to_z.rows[:, 0], 0] == np.arange(len(x)))
    return np.column_stack([mutual, to_z.rows[mutual, 0]])


def _neighbours(x: np.ndarray, z: np.ndarray) -> Neighbours:
    if len(z) < ROUGH_FROM:
        return top_k(x, z, CSLS_NEIGHBOURS)
    return Clusters.of(x).search_nearby(z, lambda i, j: top_k(x[i], z[j], CSLS_NEIGHBOURS))


def induce(linear: LinearMap, source: Cloud, target: Cloud, pool: int) -> np.ndarray:
    size = max(len(source), len(target))
    pool = max(pool * min(size, FULL_SIZE) // FULL_SIZE, FIRST_POOL // 2)
    x, z = source.raw[:pool], target.raw[:pool]
    linear = linear.principal(x[:1000], z[:1000], WEAK_SHARE)
    return mutual_neighbours(linear.source(x), linear.target(z))


def united(known: np.ndarray, induced: np.ndarray) -> np.ndarray:
    """The known pairs, and the induced ones for source words that have no known partner."""
    return np.vstack([known, induced[~np.isin(induced[:, 0], known[:, 0])]])


def self_learn(
    solve: Solver, source: Cloud, target: Cloud, seeds: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """The pairs induced from the seeds. Those serve the first round, and known pairs all."""
    pairs = united(known, seeds)
    for _ in range(MAX_FIRST_ROUNDS):
        before = set(map(tuple, pairs.tolist()))
        induced = induce(solve(source, target, pairs), source, target, FIRST_POOL)
        pairs = united(known, induced)
        if len(before.intersection(map(tuple, pairs.tolist()))) >= SETTLED * len(pairs):
            break
    for pool in LATER_POOLS:
        induced = induce(solve(source, target, pairs), source, target, pool)
        pairs = united(known, induced)
    return induced
