"""Each type of token's best candidates before context, through a bounded cache."""

from collections.abc import Sequence
from itertools import pairwise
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
from spacy_vecmap.pipeline.phrases import spelling
from spacy_vecmap.pipeline.pool import Pool, Pooler
from spacy_vecmap.pipeline.ranker import NamedNetwork
from spacy_vecmap.pipeline.tokens import Tokens, TokenType

CACHED_TYPES = 100_000  # about 150 MB
TYPES_PER_BLOCK = 1024  # so that their features stay in the processor's cache
LISTED_CHANCE = 0.9  # that one of its entries is meant, where the dictionary is all that is known
TOPIC_WIDTH = 96  # the strongest dimensions of the shared space, in which context is compared


class TypeCandidates(NamedTuple):
    """For each type, its entry in a Doc's record, and one record of arrays."""

    entries: list[tuple[str, list[Key], tuple[()]]]
    arrays: np.ndarray


class TokenLookup:
    """The cache's keys and values outlive a `memory_zone`."""

    def __init__(
        self,
        translator: Translator,
        network: NamedNetwork,
        depth: int,
        asked: int = 0,
        base_forms: bool = False,
    ) -> None:
        self.translator, self.network, self.depth = translator, network, depth
        self.base_forms = base_forms
        self.pooler = Pooler(translator, asked)
        self.describer = Describer(self.pooler)
        retriever = translator.retriever
        self.width = min(TOPIC_WIDTH, retriever.index.head.shape[1] - 1)
        frequent = retriever.reference.vectors(slice(None))[:, : self.width]
        self._mean = frequent.mean(axis=0)
        # Weak dimensions tell a topic as well as strong ones do, so the two count more alike.
        candidates = retriever.index.among(slice(10_000)).head[:, 1 : self.width + 1]
        spread = candidates.std(axis=0)
        self._scale = (spread.mean() / (spread + 0.1 * spread.mean() + 1e-9)) ** 0.5
        # However wide the space, a candidate fits an unrelated topic by about as much.
        topics = unit((frequent - self._mean) * self._scale) * self._scale
        self._gain = 0.1 / ((topics[::20] @ candidates[::20].T).std(axis=1).mean() + 1e-3)
        self.dtype = np.dtype(
            [
                ("rows", np.int32, depth),  # of the candidates, or NO_ROW
                ("chances", np.float32, depth),  # falling; 0 where there is no candidate
                ("is_copy", bool, depth),
                ("groups", np.int16, (depth,)),  # the place of the first that is written the same
                ("is_shown", bool, (depth,)),
                ("is_literal", bool),
                ("has_particle", bool),  # whether it was looked up with its separated prefix
                ("spelling", np.uint64),  # the hashes by which phrases match
                ("lemma", np.uint64),
                ("topic", np.float32, (self.width,)),  # what it tells the words around it
                ("weight", np.float32),  # how much that is: little for a common word
                ("tags", bool, len(TAGS)),
                ("expected_tags", np.float32, len(TAGS)),  # those of its translation
                ("linked", np.int32),  # its word in the parallel text
                ("read_from", np.int32, 3),  # the source table's rows, and a sum of their bits
                ("bits", np.uint32),
            ]
        )
        self._cache: dict[bytes, tuple[Any, bytes]] = {}

    def read(self, tokens: Tokens) -> TypeCandidates:
        cache = self._cache  # another thread may replace it, but never empties it
        found = [cache.get(key) for key in tokens.keys]
        cached = [slot for slot, reading in enumerate(found) if reading]
        arrays = np.frombuffer(b"".join(reading[1] for reading in found if reading), self.dtype)
        if (arrays["bits"] != self._bits(arrays["read_from"])).any():  # as after `set_vector`
            self._cache = {}
            return self.read(tokens)
        if len(cached) == len(found):
            return TypeCandidates([reading[0] for reading in found if reading], arrays)
        new = [slot for slot, reading in enumerate(found) if not reading]
        fresh = dict(zip(new, self._read_new(tokens.types(new)), strict=True))
        if len(cache) + len(fresh) > CACHED_TYPES:
            self._cache = cache = {}
        cache.update((tokens.keys[slot], fresh[slot]) for slot in new[:CACHED_TYPES])
        entries, packed = zip(*(r or fresh[slot] for slot, r in enumerate(found)), strict=True)
        return TypeCandidates(list(entries), np.frombuffer(b"".join(packed), self.dtype))

    def _bits(self, rows: np.ndarray) -> np.ndarray:
        table, known = self.translator.source.table, rows != NO_ROW
        bits, words = np.zeros(rows.shape, np.uint32), table[rows[known]].astype("f", copy=False)
        bits[known] = words.view(np.uint32) @ np.arange(1, 2 * table.shape[1], 2, dtype=np.uint32)
        return bits.sum(axis=1, dtype=np.uint32)

    def _read_new(self, types: Sequence[TokenType]) -> list[tuple[Any, bytes]]:
        readings: list[tuple[Any, bytes]] = []
        if self.describer.is_language:
            types = [self.pooler.finder.in_usual_case(t) if t.among_capitals else t for t in types]
        for pool in self.pooler.pools(types, TYPES_PER_BLOCK):
            entries, arrays = self._read_pool(pool)
            readings += zip(entries, arrays.view(f"V{self.dtype.itemsize}").tolist(), strict=True)
        return readings

    def _read_pool(self, pool: Pool) -> TypeCandidates:
        described, lists = self.describer.describe(pool), pool.lists(self.depth)
        chances = np.where(lists >= 0, self._chances(pool, described)[lists], 0)
        order = np.argsort(-chances, axis=1, kind="stable")[:, : self.depth]
        chances, lists = (np.take_along_axis(a, order, axis=1) for a in (chances, lists))
        filled, arrays = chances > 0, np.zeros(len(lists), self.dtype)
        arrays["rows"] = np.where(filled, pool.rows[lists], NO_ROW)
        arrays["chances"], arrays["is_copy"] = chances, filled & (pool.evidence["copy"][lists] > 0)
        arrays["is_literal"] = is_literal = self._are_literal(pool)

        ranks = np.array([word.rank if word else -1 for word, _, _ in pool.words])
        arrays["weight"] = weight = weight_of_rank(ranks) * ~is_literal
        topics = unit((described.queries[:, : self.width] - self._mean) * self._scale)
        arrays["topic"] = on_grid(topics * self._scale * self._gain * weight[:, None], 2.0**-10)
        likeliest = chances[:, :4] * (arrays["rows"][:, :4] != NO_ROW) * ~is_literal[:, None]
        tags = self.pooler.morphology.tags_of(arrays["rows"][:, :4]) * likeliest[..., None]
        arrays["expected_tags"] = tags.sum(axis=1) / (likeliest.sum(axis=1, keepdims=True) + 1e-9)
        arrays["tags"], arrays["linked"] = described.tags, pool.linked
        arrays["read_from"] = [list(map(self.translator.source.row_of, w)) for w in pool.words]
        arrays["bits"] = self._bits(arrays["read_from"])

        names, ends = self.pooler.names(pool, lists[filled]), np.cumsum(filled.sum(axis=1)).tolist()
        words = [names[start:end] for start, end in pairwise([0, *ends])]
        arrays["groups"] = places = np.arange(self.depth)
        if self.base_forms:
            words = list(
                map(self._as_lemmas, words, arrays["rows"].tolist(), arrays["is_copy"].tolist())
            )
            for groups, lemmas in zip(arrays["groups"], words, strict=True):
                groups[: len(lemmas)] = list(map(lemmas.index, lemmas))
        arrays["is_shown"] = filled & (arrays["groups"] == places)
        arrays["spelling"] = spellings = [spelling(token.written) for token in pool.types]
        arrays["lemma"] = [
            spelling(t.lemma) if t.lemma else own
            for t, own in zip(pool.types, spellings, strict=True)
        ]
        arrays["has_particle"] = [
            bool(t.prefix and w[2] and w[0] and str(w[0].key).lower().startswith(t.prefix))
            for t, w in zip(pool.types, pool.words, strict=True)
        ]
        return TypeCandidates(
            [(t.written, own, ()) for t, own in zip(pool.types, words, strict=True)], arrays
        )

    def _as_lemmas(self, words: list[Key], rows: list[int], is_copy: list[bool]) -> list[Key]:
        lemmas, keys = self.pooler.families, self.translator.vocab.keys
        return [
            word if row == NO_ROW or copy or lemmas[row] == row else keys[lemmas[row]]
            for word, row, copy in zip(words, rows, is_copy, strict=False)
        ]

    def _are_literal(self, pool: Pool) -> np.ndarray:
        """Among product codes, one that is made of digits is a key like any other."""
        is_literal = np.array([token.is_literal for token in pool.types])
        has_vector = np.array([word is not None for word, _, _ in pool.words])
        return is_literal & ~(has_vector & self.describer.has_codes)

    def _chances(self, pool: Pool, described: Description) -> np.ndarray:
        """For each candidate of the pool, the chance that it is what the token means."""
        logits, lists = (
            self.network(described.candidates, described.types, pool.owners),
            pool.lists(),
        )
        chances = softmax(np.where(lists >= 0, logits[lists], EXCLUDED))[lists >= 0]
        evidence, is_entry = pool.evidence, described.candidates["is_entry"]
        entries = pool.each(np.add, is_entry.astype(int))
        # The network cannot judge an entry whose word or answer has no vector.
        is_blind = is_entry & ((pool.rows == NO_ROW) | ~described.types["has_vector"][pool.owners])
        listed = is_blind * LISTED_CHANCE / np.maximum(entries, 1)
        chances = listed + chances * (1 - pool.each(np.add, listed))
        if not self.describer.is_language:
            # Nothing about such a token says more than its key does, so it scores as in the class.
            rest = np.minimum(evidence["guess"], np.where(entries, 0.001, 1))
            is_bare = (described.types["has_vector"] > 0) & ~described.types["tagged"]
            plain = np.where(is_entry, 1 / np.maximum(entries, 1), rest)
            chances = np.where(is_bare[pool.owners], plain, chances)
        # An unknown word has no candidates, unless it looks like a name.
        is_known = np.array([any(words) for words in pool.words]) | (described.types["entries"] > 0)
        is_known |= pool.linked >= 0
        is_name = np.array([t.text != t.text.lower() or not t.text.isalpha() for t in pool.types])
        chances *= (is_known | (is_name & (not self.describer.has_codes)))[pool.owners]
        chances *= evidence["none"] == 0
        is_visible = np.array([not token.text.isspace() for token in pool.types])[pool.owners]
        return np.where(
            self._are_literal(pool)[pool.owners], evidence["copy"] * is_visible, chances
        )
