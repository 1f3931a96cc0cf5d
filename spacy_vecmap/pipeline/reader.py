"""Each type of token's best candidates before context, through a bounded cache."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.model.morphology import TAGS
from spacy_vecmap.model.similarity import weight_of_rank
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.numerics.index import on_grid
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.numerics.network import EXCLUDED, softmax
from spacy_vecmap.pipeline.features import Describer, Description
from spacy_vecmap.pipeline.pool import Pool, Pooler
from spacy_vecmap.pipeline.ranker import NamedNetwork
from spacy_vecmap.pipeline.tokens import Tokens, TokenType

CACHED_TYPES = 100_000  # about 150 MB
TYPES_PER_BLOCK = 1024  # so that their features stay in the processor's cache
TOPIC_WIDTH = 96  # the strongest dimensions of the shared space, in which context is compared


class Readings(NamedTuple):
    """For each type, its text with its candidates' words, and one record of arrays."""

    entries: list[tuple[str, list[Key]]]
    arrays: np.ndarray


class Reader:
    """The cache's keys and values outlive a `memory_zone`."""

    def __init__(
        self, translator: Translator, network: NamedNetwork, depth: int, asked: int
    ) -> None:
        self.translator, self.network, self.depth = translator, network, depth
        self.pooler = Pooler(translator, asked)
        self.describer = Describer(self.pooler)
        retriever = translator.retriever
        self.width = min(TOPIC_WIDTH, retriever.index.head.shape[1] - 1)
        self._mean = retriever.reference.vectors(slice(None))[:, : self.width].mean(axis=0)
        # Weak dimensions tell a topic as well as strong ones do, so the two count more alike.
        spread = retriever.index.head[:10_000, 1 : self.width + 1].std(axis=0)
        self._scale = (spread.mean() / (spread + 0.1 * spread.mean() + 1e-9)) ** 0.5
        self.dtype = np.dtype(
            [
                ("rows", np.int32, depth),  # of the candidates, or NO_ROW
                ("chances", np.float32, depth),  # falling; 0 where there is no candidate
                ("is_copy", bool, depth),
                ("is_literal", bool),
                ("topic", np.float32, (self.width,)),  # what it tells the words around it
                ("weight", np.float32),  # how much that is: little for a common word
                ("tags", bool, len(TAGS)),
                ("expected_tags", np.float32, len(TAGS)),  # those of its translation
                ("read_from", np.int32, 3),  # the source table's rows, and a sum of their bits
                ("bits", np.uint32),
            ]
        )
        self._cache: dict[bytes, tuple[Any, bytes]] = {}

    def read(self, tokens: Tokens) -> Readings:
        cache = self._cache  # another thread may replace it, but never empties it
        found = [cache.get(key) for key in tokens.keys]
        cached = [slot for slot, reading in enumerate(found) if reading]
        arrays = np.frombuffer(b"".join(reading[1] for reading in found if reading), self.dtype)
        if (arrays["bits"] != self._bits(arrays["read_from"])).any():  # as after `set_vector`
            self._cache = {}
            return self.read(tokens)
        if len(cached) == len(found):
            return Readings([reading[0] for reading in found if reading], arrays)
        new = [slot for slot, reading in enumerate(found) if not reading]
        fresh = dict(zip(new, self._read_new(tokens.types(new)), strict=True))
        if len(cache) + len(fresh) > CACHED_TYPES:
            self._cache = cache = {}
        cache.update((tokens.keys[slot], fresh[slot]) for slot in new[:CACHED_TYPES])
        entries, packed = zip(*(r or fresh[slot] for slot, r in enumerate(found)), strict=True)
        return Readings(list(entries), np.frombuffer(b"".join(packed), self.dtype))

    def _bits(self, rows: np.ndarray) -> np.ndarray:
        table, known = self.translator.source.table, rows != NO_ROW
        bits, words = np.zeros(rows.shape, np.uint32), table[rows[known]].astype("f", copy=False)
        bits[known] = words.view(np.uint32) @ np.arange(1, 2 * table.shape[1], 2, dtype=np.uint32)
        return bits.sum(axis=1, dtype=np.uint32)

    def _read_new(self, types: Sequence[TokenType]) -> list[tuple[Any, bytes]]:
        readings: list[tuple[Any, bytes]] = []
        for pool in self.pooler.pools(types, TYPES_PER_BLOCK):
            entries, arrays = self._read_pool(pool)
            readings += zip(entries, arrays.view(f"V{self.dtype.itemsize}").tolist(), strict=True)
        return readings

    def _read_pool(self, pool: Pool) -> Readings:
        described, lists = self.describer.describe(pool), pool.lists(self.depth)
        chances = self._chances(pool, described, lists)
        order = np.argsort(-chances, axis=1, kind="stable")[:, : self.depth]
        chances, lists = (np.take_along_axis(a, order, axis=1) for a in (chances, lists))
        filled, arrays = chances > 0, np.zeros(len(lists), self.dtype)
        arrays["rows"] = np.where(filled, pool.rows[lists], NO_ROW)
        arrays["chances"], arrays["is_copy"] = chances, filled & (pool.evidence["copy"][lists] > 0)
        arrays["is_literal"] = is_literal = self._are_literal(pool)

        ranks = np.array([word.rank if word else -1 for word, _, _ in pool.words])
        arrays["weight"] = weight = weight_of_rank(ranks) * ~is_literal
        topics = unit((described.queries[:, : self.width] - self._mean) * self._scale)
        arrays["topic"] = on_grid(topics * self._scale * weight[:, None], 2.0**-8)
        likeliest = chances[:, :4] * (arrays["rows"][:, :4] != NO_ROW) * ~is_literal[:, None]
        tags = self.pooler.morphology.tags_of(arrays["rows"][:, :4]) * likeliest[..., None]
        arrays["expected_tags"] = tags.sum(axis=1) / (likeliest.sum(axis=1, keepdims=True) + 1e-9)
        arrays["tags"] = described.tags
        arrays["read_from"] = [list(map(self.translator.source.row_of, w)) for w in pool.words]
        arrays["bits"] = self._bits(arrays["read_from"])

        names, ends = self.pooler.names(pool, lists[filled]), np.cumsum(filled.sum(axis=1)).tolist()
        spans = zip(pool.types, [0, *ends], ends, strict=False)
        return Readings([(token.text, names[start:end]) for token, start, end in spans], arrays)

    def _are_literal(self, pool: Pool) -> np.ndarray:
        """Where keys are no language, one made of digits is a key like any other."""
        is_key = [
            word
            and not self.describer.is_language
            and t.text.isdigit()
            and self.describer.has_codes
            for t, (word, _, _) in zip(pool.types, pool.words, strict=True)
        ]
        return np.array(
            [t.is_literal and not key for t, key in zip(pool.types, is_key, strict=True)]
        )

    def _chances(self, pool: Pool, described: Description, lists: np.ndarray) -> np.ndarray:
        """(types, places): the chance that each candidate is what the token means."""
        logits = self.network(described.candidates, described.types, pool.owners)
        evidence, filled = pool.evidence, lists >= 0
        chances = softmax(np.where(filled, logits[lists], EXCLUDED))[filled]
        is_copy, has_evidence = evidence["copy"] > 0, described.types["has_vector"]
        has_evidence = (
            has_evidence
            | (
                np.maximum.reduceat(described.candidates["family_guess"], pool.starts)
                > np.log(1.001e-3)
            )
            | (described.types["entries"] > 0)
        )
        may_be_name = np.array(
            [t.text != t.text.lower() or not t.text.isalpha() for t in pool.types]
        )
        if not self.describer.is_language:
            # Nothing about such a token says more than its key does, so it scores as in the class.
            entries = described.candidates["is_entry"] / np.maximum(
                pool.each(np.add, 1.0 * described.candidates["is_entry"]), 1
            )
            plain = np.where(
                pool.each(np.maximum, entries) > 0,
                np.maximum(entries, np.minimum(evidence["guess"], 1e-3)),
                evidence["guess"],
            )
            chances = np.where(
                (described.types["has_vector"] & ~described.types["tagged"])[pool.owners],
                plain,
                chances,
            )
            may_be_name &= not self.describer.has_codes
        chances *= (has_evidence | may_be_name)[pool.owners] & (evidence["none"] == 0)
        chances = np.minimum(chances, self.translator.trust)
        is_space = np.array([token.text.isspace() for token in pool.types])
        chances = np.where(
            self._are_literal(pool)[pool.owners], is_copy & ~is_space[pool.owners], chances
        )
        return np.where(filled, chances[lists], 0)
