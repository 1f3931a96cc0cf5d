"""What the ranker knows about each candidate on a shortlist.

Saved weights go by these names. A new name starts at zero in an older map; a change to how a
feature is computed needs a new name.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler, Levenshtein

from spacy_vecmap.model.retrieval import Shortlist
from spacy_vecmap.model.vocabulary import (
    ALPHABETIC,
    ASCII,
    CAPITAL,
    JUNK,
    LETTERS,
    SYMBOL,
    Spellings,
    TargetVocab,
)
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.search import csls

GEOMETRY = ("cosine", "hubness", "behind_best", "place", "margin", "lead", "typical", "detail")
RIVALRY = ("like_rival", "rival_like_source")
FREQUENCY = (
    "rarity",
    "source_rarity",
    "rarity_gap",
    "much_rarer",
    "much_commoner",
    "lender_rarity",
)
SPELLING = ("edit", "close_edit", "jaro_winkler", "identical", "length_gap", "length", "stem")
SHAPE = ("capital", "alphabetic", "ascii", "borrowed", "alias")
NAMES = GEOMETRY + RIVALRY + FREQUENCY + SPELLING + SHAPE

ENDING_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 1), (2, 2), (3, 3), (1, 2), (2, 1), (3, 2))
"""Lengths of the source and target endings whose combination gets a weight of its own."""
ENDING_SLOTS = 1 << 16  # the range of a 16-bit hash
LEADERS = 4  # the best candidates by geometry, which the others are compared with


@dataclass(frozen=True)
class Features:
    """For n words with k candidates each."""

    values: np.ndarray  # (n, k, len(NAMES))
    endings: np.ndarray  # (n, k, len(ENDING_PAIRS)) slots
    valid: np.ndarray  # (n, k)
    canonical: np.ndarray  # (n, k) rows, the same for case variants of one meaning
    stems: np.ndarray  # (n, k): the first four letters, as one number

    @classmethod
    def of(cls, shortlist: Shortlist, vocab: TargetVocab, reference: np.ndarray) -> "Features":
        """`reference` holds the transliterated spellings of the frequent source words."""
        words, rivals, indexed = shortlist.words, shortlist.rivals, shortlist.indexed
        index, places = shortlist.index, shortlist.places
        source = shortlist.spellings[np.arange(len(words))[:, None]]
        target = vocab.spellings[shortlist.rows]
        # A query, and its weak dimensions alone: they tell a word's forms apart.
        queries, width = shortlist.queries, shortlist.queries.shape[1]
        cosine = index.products(queries, places)
        detail = index.products(queries * (np.arange(width) > width // 3), places)
        valid = shortlist.valid & ~(target.has(JUNK) | (target.has(SYMBOL) & ~source.has(SYMBOL)))

        corrected = np.where(valid, csls(cosine, rivals.hubness), np.float32(-2))
        behind_best = np.maximum(corrected - corrected.max(axis=1, keepdims=True), -1)
        order = np.argsort(-corrected, axis=1, kind="stable")
        leaders = order[:, :LEADERS]
        weights = np.exp(20 * np.take_along_axis(behind_best, leaders, axis=1))
        weights /= weights.sum(axis=1, keepdims=True)

        # A frequent word is often its own candidate's nearest source word: then take the next.
        is_self = (np.abs(rivals.scores[..., 0] - cosine) < 2e-3) & (rivals.rows.shape[2] > 1)
        second = min(1, rivals.rows.shape[2] - 1)
        is_self &= reference[rivals.rows[..., 0]] == source.latin
        rival = np.where(is_self, rivals.rows[..., second], rivals.rows[..., 0])
        margin = cosine - np.where(is_self, rivals.scores[..., second], rivals.scores[..., 0])

        columns = {
            "cosine": cosine,
            "hubness": rivals.hubness,
            "behind_best": behind_best,
            "place": np.log1p(np.argsort(order, axis=1).astype(np.float32)),
            "margin": margin,
            "lead": np.maximum(margin, 0),
            "detail": detail - np.where(valid, detail, -1).max(axis=1, keepdims=True),
            "alias": shortlist.rows != indexed,
            "lender_rarity": np.log(indexed.astype(np.float32) + 20),
            "typical": _typicality(index, places, leaders, weights),
            "stem": _stem_support(target, leaders, weights),
            "borrowed": np.array([word.borrowed for word in words])[:, None],
            **_frequency(shortlist),
            **_spelling(source, target, reference[rival]),
        }
        values = stack([columns[name] for name in NAMES], cosine.shape)
        canonical, stems = (
            vocab.canonical[shortlist.rows],
            target.latin.astype("S4").view(np.uint32),
        )
        return cls(values, _ending_slots(source, target), valid, canonical, stems)

    def named(self, name: str) -> np.ndarray:
        return self.values[..., NAMES.index(name)]

    def __getitem__(self, words: np.ndarray) -> "Features":
        return Features(*(getattr(self, field.name)[words] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def stack(columns: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """(*shape, columns) float32, with each column broadcast to the shape."""
    planes = np.empty((len(columns), *shape), np.float32)
    for plane, column in zip(planes, columns, strict=True):
        plane[:] = column
    return np.moveaxis(planes, 0, -1).copy()


def _typicality(
    index: Index, rows: np.ndarray, leaders: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each candidate's cosine with the leading candidates, averaged by their weights."""
    centre = (index.vectors(np.take_along_axis(rows, leaders, axis=1)) * weights[..., None]).sum(1)
    return index.products(centre, rows)


def _stem_support(target: Spellings, leaders: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How fully each candidate begins the leaders. A base form starts its inflected forms."""
    letters = target.latin.view(np.uint8).reshape(*target.latin.shape, LETTERS)
    leading = np.take_along_axis(letters, leaders[..., None], axis=1)
    differs = letters[:, :, None] != leading[:, None]
    differs[..., -1] = True
    lengths = np.maximum(target.lengths, 1)[..., None]
    share = np.minimum(differs.argmax(axis=3).astype(np.float32) / lengths, 1)
    is_other = np.arange(letters.shape[1])[:, None] != leaders[:, None]
    return (share * share * share * is_other * weights[:, None]).sum(axis=2)


def _frequency(shortlist: Shortlist) -> dict[str, np.ndarray]:
    """Partners tend to be about as frequent as each other."""
    rarity = np.log(shortlist.rows.astype(np.float32) + 20)
    source = np.log(np.array([word.rank for word in shortlist.words], np.float32) + 20)[:, None]
    gap = rarity - source
    return {
        "rarity": rarity,
        "source_rarity": source,
        "rarity_gap": np.abs(gap),
        "much_rarer": np.maximum(gap - 1, 0),
        "much_commoner": np.maximum(-gap - 1, 0),
    }


def _spelling(source: Spellings, target: Spellings, rival: np.ndarray) -> dict[str, np.ndarray]:
    shape = target.latin.shape
    sources = [word for word in source.latin.ravel().tolist() for _ in range(shape[1])]
    targets, rivals = target.latin.ravel().tolist(), rival.ravel().tolist()

    def likeness(metric: object, left: list[bytes], right: list[bytes]) -> np.ndarray:
        scorer = metric.normalized_similarity  # type: ignore[attr-defined]
        return process.cpdist(left, right, scorer=scorer).reshape(shape)

    edit, length = likeness(Levenshtein, sources, targets), np.log1p(target.lengths)
    return {
        "edit": edit,
        "close_edit": np.maximum(edit - 0.5, 0),
        "identical": edit == 1,
        "jaro_winkler": likeness(JaroWinkler, sources, targets),
        "like_rival": likeness(Levenshtein, rivals, targets),
        "rival_like_source": likeness(JaroWinkler, rivals, sources),
        "length": length,
        "length_gap": np.abs(length - np.log1p(source.lengths)),
        "capital": target.has(CAPITAL),
        "alphabetic": target.has(ALPHABETIC),
        "ascii": target.has(ASCII),
    }


def _ending_slots(source: Spellings, target: Spellings) -> np.ndarray:
    """Hash each combination of endings, with the candidate's case, to a slot."""
    left, right = np.array(ENDING_PAIRS).T
    empty = np.zeros((*source.flags.shape, 1), np.uint16)
    salt = (np.arange(len(ENDING_PAIRS)) * 7919).astype(np.uint16)
    of_source = (
        np.concatenate([empty, source.endings], axis=-1)[..., left] * np.uint16(40503) + salt
    )
    of_target = target.endings + target.has(CAPITAL)[..., None] * np.uint16(12345)
    return of_source + of_target[..., right - 1]
