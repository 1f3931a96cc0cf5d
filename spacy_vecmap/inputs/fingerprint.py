"""Recognising a table's vectors, whichever library holds them and whatever was added since."""

import zlib
from dataclasses import dataclass

import numpy as np

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.space import Space

PROBES = 512  # vectors from across the table


def checksum(vector: np.ndarray) -> int:
    return zlib.crc32(vector.astype("<f4", copy=False).tobytes())


@dataclass(frozen=True)
class Fingerprint:
    name: str
    keys: list[Key]
    """None for floret, whose words' vectors are computed, and so vary with the processor."""
    checksums: list[int]
    """One for each equal share of the keys' vectors, or else of the table's stored buckets."""

    @classmethod
    def of(cls, space: Space, name: str | None = None) -> "Fingerprint":
        is_floret = space.subwords and space.subwords.kind == "floret"
        keys = [] if is_floret else space.words(step=len(space) // PROBES + 1)
        return cls(name or space.origin.name, keys, _checksums(space, keys, len(keys) or PROBES))

    def verify(self, space: Space) -> None:
        """Most of the vectors must be the same. Users may give a few words new ones."""
        found = _checksums(space, self.keys, len(self.checksums))
        if np.mean(np.equal(found, self.checksums)) <= 0.5:
            raise ValueError(
                f"This map was fitted on the vectors of {self.name}, but the source vectors of "
                f"{space.origin.name} are different: use the original vectors, or fit again."
            )


def _checksums(space: Space, keys: list[Key], count: int) -> list[int]:
    if not keys:
        buckets = space.subwords.buckets if space.subwords else space.table
        return [checksum(buckets[len(buckets) * i // count]) for i in range(count)]
    shares = (filter(None, map(space.find, keys[i::count])) for i in range(count))
    return [checksum(np.array([word.vector for word in share])) for share in shares]
