"""Seed pairs from the shape of two spaces alone (Artetxe, Labaka and Agirre 2018)."""

from functools import partial

import numpy as np

from spacy_vecmap.numerics.linear import Cloud, unit
from spacy_vecmap.numerics.search import csls, top_k
from spacy_vecmap.numerics.self_learning import mutual_neighbours
from spacy_vecmap.numerics.solvers import rotation
from spacy_vecmap.numerics.threads import thread_map

QUICK, THOROUGH = (1000, 32, 60), (4000, 50, 200)
"""Frequent words, principal components and noisy rounds. Two languages need the thorough kind."""
ATTEMPTS = (QUICK, THOROUGH, THOROUGH)  # each is made twice
SHOWN_AT_FIRST = 80  # partners that a word may choose from in a noisy round
COOLING = (0.1,) * 20 + (0.5,) * 10 + (1.0,) * 10  # then a growing share of all partners
AGREEMENT = 0.45  # attempts on unrelated spaces agree on under a third of their pairs


def seeds_from_structure(
    source: Cloud, target: Cloud, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Pairs, and whether to believe them.

    Any attempt ends in pairs that fit each other, true or not. What tells a true alignment is
    that two attempts, with their different random choices, arrive at the same one.
    """
    earlier: list[set[tuple[int, int]]] = []
    for words, components, rounds in ATTEMPTS:
        x, z = source.centred(slice(words)), target.centred(slice(words))
        components = min(components, *x.shape, *z.shape)
        for pairs in thread_map(partial(_attempt, x, z, components, rounds), rng.spawn(2)):
            found = set(map(tuple, pairs.tolist()))
            for other in earlier:
                agreed = found & other
                if len(agreed) >= max(AGREEMENT * min(len(found), len(other)), 2 * components):
                    return np.array(sorted(agreed)), True
            earlier.append(found)
    return pairs, False


def _attempt(
    x: np.ndarray, z: np.ndarray, components: int, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    """Match words by their profiles, then self-learn while hiding most partners at random."""
    length = min(len(x), len(z))
    u, v = _profiles(x, length), _profiles(z, length)
    x, z = _reduced(x, components), _reduced(z, components)
    noisy = min(0.1, SHOWN_AT_FIRST / len(z))
    for step, share in enumerate((1.0, *[noisy] * rounds, *COOLING)):
        if step % 4 == 1 or share > noisy:  # hubness is the costly part, and changes slowly
            hub_u, hub_v = top_k(u, v, 10).hubness, top_k(v, u, 10).hubness
        left = np.r_[: len(u), _nearest_shown(v, u, hub_u, share, rng)]
        right = np.r_[_nearest_shown(u, v, hub_v, share, rng), : len(v)]
        u, v = x @ rotation(x[left], z[right]), z
    return mutual_neighbours(u, v)


def _profiles(x: np.ndarray, length: int) -> np.ndarray:
    """Each word's sorted similarities to all the others, which no rotation changes."""
    u, s, _ = np.linalg.svd(unit(x - x.mean(axis=0)), full_matrices=False)
    quantiles = np.linspace(0, len(x) - 1, length).astype(int)
    profiles = unit(np.sort((u * s) @ u.T, axis=1)[:, quantiles])
    return unit(profiles - profiles.mean(axis=0))


def _reduced(x: np.ndarray, components: int) -> np.ndarray:
    x = x - x.mean(axis=0)
    return unit(x @ np.linalg.svd(x, full_matrices=False)[2][:components].T)


def _nearest_shown(
    x: np.ndarray, z: np.ndarray, hubness: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """For each x its nearest z by CSLS, among a random share of z drawn anew for each group."""
    x, z = np.column_stack([x, np.ones(len(x), "f")]), np.column_stack([z, csls(0, hubness)])
    nearest = np.empty(len(x), int)
    for group in np.array_split(rng.permutation(len(x)), min(16, len(x))):
        shown = rng.choice(len(z), max(1, round(share * len(z))), replace=False)
        nearest[group] = shown[top_k(x[group], z[shown], 1).rows[:, 0]]
    return nearest
