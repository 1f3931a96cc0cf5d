"""Growing a few pairs into many: fit, pair up mutual neighbours, and fit again."""

import numpy as np

from spacy_vecmap.numerics.linear import Cloud, LinearMap
from spacy_vecmap.numerics.search import CSLS_NEIGHBOURS, csls, top_k
from spacy_vecmap.numerics.solvers import Solver

FIRST_POOL = 4000  # frequent words have the best vectors, and rounds over them are cheap
LATER_POOLS = (8000, 8000, 14_000)  # a better map can pair rarer words
MAX_FIRST_ROUNDS = 12  # a run that has not settled by then will not
SETTLED = 0.85  # the share of pairs that a round must keep


def mutual_neighbours(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """(n, 2) rows of x and z that are each other's nearest by CSLS."""
    forward, backward = top_k(x, z, CSLS_NEIGHBOURS), top_k(z, x, CSLS_NEIGHBOURS)
    to_z = forward.best(csls(forward.scores, backward.hubness[forward.rows]), 1)
    to_x = backward.best(csls(backward.scores, forward.hubness[backward.rows]), 1)
    mutual = np.flatnonzero(to_x.rows[to_z.rows[:, 0], 0] == np.arange(len(x)))
    return np.column_stack([mutual, to_z.rows[mutual, 0]])


def induce(linear: LinearMap, source: Cloud, target: Cloud, pool: int) -> np.ndarray:
    return mutual_neighbours(linear.source(source.raw[:pool]), linear.target(target.raw[:pool]))


def united(known: np.ndarray, induced: np.ndarray) -> np.ndarray:
    """The known pairs, and the induced ones for source words that have no known partner."""
    return np.vstack([known, induced[~np.isin(induced[:, 0], known[:, 0])]])


def self_learn(
    solve: Solver, source: Cloud, target: Cloud, seeds: np.ndarray, keep_seeds: bool
) -> np.ndarray:
    """The pairs induced from the seeds. Seeds that are only guesses serve the first round alone."""
    known = seeds if keep_seeds else seeds[:0]
    pairs = seeds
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
