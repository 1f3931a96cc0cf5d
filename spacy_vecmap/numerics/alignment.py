"""Linking the words of translated sentences, by EM.

The model is IBM Model 2 with a prior for the diagonal (Dyer, Chahuneau and Smith 2013), in both
directions at once, trained to agree (Liang, Taskar and Klein 2006). A Dirichlet prior on the
lexicon brings in what is known beforehand.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

# All were tuned on the development sentences of XL-WA.
ROUNDS, FREE_ROUNDS = 6, 2  # the first ones ignore places, and show how far to trust them
PRIOR_COUNT, FLOOR = 3.0, 0.001  # sightings that a sure prior is worth, and that any pair has
SMOOTHING = 3.0  # sightings added to each word's total, so that a rare word is not sure of itself
UNLINKED = 0.1  # the weight of having no partner, where all places together weigh 1
TENSION = 3.0  # how much the diagonal is favoured, where word orders are alike
RUN = 2.0  # the bonus for continuing a neighbour's link


class Sentences(NamedTuple):
    words: np.ndarray  # every token's number among the distinct words
    starts: np.ndarray  # (sentences + 1,)

    @property
    def owners(self) -> np.ndarray:
        """Each token's sentence."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def places(self) -> np.ndarray:
        """Each token's relative place in its sentence."""
        owners = self.owners
        return (np.arange(len(owners)) - self.starts[owners] + 0.5) / np.diff(self.starts)[owners]

    def shifted(self, values: np.ndarray, shift: int) -> np.ndarray:
        """For each token, the value of the one this far on, or −1 outside the sentence."""
        owners = self.owners
        places = (np.arange(len(values)) + shift).clip(0, len(values) - 1)
        inside = (owners[places] == owners) & (places - shift == np.arange(len(values)))
        return np.where(inside, values[places], -1)


class WordLinks(NamedTuple):
    """For each source token."""

    partners: np.ndarray  # its likeliest target token
    chances: np.ndarray  # that the two come from each other


class Block(NamedTuple):
    """n sentence pairs of i and j words."""

    sentences: np.ndarray  # (n,)
    sources: np.ndarray  # (n, i) tokens
    targets: np.ndarray  # (n, j)
    pairs: np.ndarray  # (n, i, j) places among the pairs of words
    gaps: np.ndarray  # (i, j) between relative places


class Aligner:
    def __init__(self, source: Sentences, target: Sentences) -> None:
        self.source, self.target = source, target
        left, right = (csr_array((np.ones(len(s.words), "f"), *s), copy=True) for s in self.sides)
        together = (left.T @ right).tocsr()
        together.sort_indices()
        self.left = np.repeat(np.arange(together.shape[0]), np.diff(together.indptr))
        self.right = together.indices
        """The two words of each pair that share a sentence."""
        self._keys = self.left << 32 | self.right
        self._blocks = list(self._by_length())

    @property
    def sides(self) -> tuple[Sentences, Sentences]:
        return self.source, self.target

    def _by_length(self) -> Iterator[Block]:
        shapes = np.diff(self.source.starts) << 16 | np.diff(self.target.starts)
        order = np.argsort(shapes, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
            i, j = map(np.arange, divmod(shapes[own[0]], 1 << 16))
            left, right = self.source.starts[own, None] + i, self.target.starts[own, None] + j
            keys = self.source.words[left][..., None] << 32 | self.target.words[right][:, None]
            gaps = np.abs((i[:, None] + 0.5) / len(i) - (j + 0.5) / len(j))
            pairs = np.searchsorted(self._keys, keys).astype(np.int32)
            yield Block(own, left, right, pairs, gaps.astype("f"))

    def align(self, known: np.ndarray, chances: np.ndarray, held_out: int) -> WordLinks:
        """`known` (n, 2) pairs of words have these chances beforehand.

        The first `held_out` sentences are linked, but teach nothing.
        """
        keys, prior = known[:, 0] << 32 | known[:, 1], np.zeros(len(self._keys), np.float32)
        places = np.searchsorted(self._keys, keys).clip(0, len(prior) - 1)
        np.maximum.at(prior, places, chances * (self._keys[places] == keys))
        counts = np.zeros_like(prior)
        links = WordLinks(np.zeros_like(self.source.words), np.zeros(len(self.source.words), "f"))
        tension = 0.0
        for done in range(ROUNDS):
            if done == FREE_ROUNDS:
                tension = TENSION * self._alike_in_order(links)
            counts = self._round(counts + PRIOR_COUNT * prior, tension, held_out, links)
        return links

    def _alike_in_order(self, links: WordLinks) -> float:
        """From 0 to 1, by the correlation of linked words' relative places."""
        own, other = (side.places - 0.5 for side in self.sides)
        other = other[links.partners]
        scale = np.sqrt((links.chances @ own**2) * (links.chances @ other**2)) + 1e-9
        return float(np.clip(links.chances @ (own * other) / scale, 0, 1))

    def _round(
        self, counts: np.ndarray, tension: float, held_out: int, links: WordLinks
    ) -> np.ndarray:
        """New counts of the pairs. The links are written into `links`."""
        of_source, of_target = (
            ((counts + FLOOR) / (np.bincount(given, counts) + SMOOTHING)[given]).astype("f")
            for given in (self.right, self.left)
        )
        alone = [
            (UNLINKED * np.bincount(side.words) / len(side.words)).astype("f")[side.words]
            for side in self.sides
        ]
        new = np.zeros_like(counts)
        for block in self._blocks:
            place = np.exp(np.float32(-tension) * block.gaps)
            forward = of_source[block.pairs] * (place / place.sum(axis=1, keepdims=True))
            backward = of_target[block.pairs] * (place / place.sum(axis=0))
            unlinked = alone[0][block.sources][..., None], alone[1][block.targets][:, None]
            bonus = _runs(_agreed(forward, backward, *unlinked))
            agreed = _agreed(forward * bonus, backward * bonus, *unlinked)
            links.partners[block.sources] = block.targets[:, :1] + agreed.argmax(axis=2)
            links.chances[block.sources] = agreed.max(axis=2)
            agreed[block.sentences < held_out] = 0
            np.add.at(new, block.pairs.ravel(), agreed.ravel())
        return new


def _agreed(
    forward: np.ndarray, backward: np.ndarray, source_alone: np.ndarray, target_alone: np.ndarray
) -> np.ndarray:
    """(n, i, j): the product of the two directions' posteriors."""
    forward = forward / (forward.sum(axis=2, keepdims=True) + source_alone)
    return forward * backward / (backward.sum(axis=1, keepdims=True) + target_alone)


def _runs(agreed: np.ndarray) -> np.ndarray:
    """Neighbouring words tend to have neighbouring partners."""
    bonus = np.ones_like(agreed)
    bonus[:, 1:, 1:] += RUN * agreed[:, :-1, :-1]
    bonus[:, :-1, :-1] += RUN * agreed[:, 1:, 1:]
    return bonus
