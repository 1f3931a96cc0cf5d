"""Comparing texts across the two sides (after Arora, Liang and Ma 2017)."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.ranking.translator import Translator

Text = Iterable[Any]
"""A Doc, a Span or a list of keys."""

HALF_WEIGHT_RANK = 100
COMMON_WORDS = 5000


def weight_of_rank(ranks: np.ndarray) -> np.ndarray:
    """Smooth inverse frequency, a / (a + p), with p read off Zipf's law."""
    return ((ranks + 1) / (ranks + 1 + HALF_WEIGHT_RANK)).astype(np.float32)


def similarity(
    translator: Translator, sources: Iterable[Text], targets: Iterable[Text]
) -> np.ndarray:
    source, retriever = translator.source, translator.model.retriever
    lexicon = translator.model.candidates.lexicon

    def in_source(forms: list[tuple[Key, ...]]) -> tuple[np.ndarray, np.ndarray]:
        words = [source.find(*form) for form in forms]
        vectors = np.array([word.vector if word else np.zeros(source.width) for word in words])
        return np.array([word.rank if word else -1 for word in words]), retriever.project(vectors)

    def in_target(forms: list[tuple[Key, ...]]) -> tuple[np.ndarray, np.ndarray]:
        found = ((lexicon.find(key) for key in form) for form in forms)
        rows = np.array([next((row for row in rows if row is not None), -1) for rows in found])
        return rows, retriever.index.vectors(rows)

    common = slice(COMMON_WORDS)
    x = _embed(sources, in_source, retriever.reference.vectors(common))
    return x @ _embed(targets, in_target, retriever.index.vectors(common)).T


def _embed(
    texts: Iterable[Text],
    look_up: Callable[[list[tuple[Key, ...]]], tuple[np.ndarray, np.ndarray]],
    common: np.ndarray,
) -> np.ndarray:
    """Weighted sums of word vectors, less what the words of any text have in common."""
    from scipy.sparse import csr_array

    columns: dict[tuple[Key, ...], int] = {}
    rows = [
        [columns.setdefault(token_forms(token), len(columns)) for token in _tokens(text)]
        for text in texts
    ]
    if not columns:
        return np.zeros((len(rows), common.shape[1]), np.float32)
    ranks, vectors = look_up(list(columns))
    expected = weight_of_rank(np.arange(len(common))) / np.arange(1, len(common) + 1, dtype="f")
    vectors = (vectors - expected @ common / expected.sum()) * weight_of_rank(ranks)[:, None]
    cells = [column for row in rows for column in row]
    starts = np.cumsum([0, *map(len, rows)])
    counts = csr_array((np.ones(len(cells), np.float32), cells, starts), (len(rows), len(columns)))
    return unit(counts @ vectors)


def _tokens(text: Text) -> Text:
    if isinstance(text, str) or not isinstance(text, Iterable):
        raise TypeError(
            f"Expected a list of texts, each a Doc, a Span or a list of keys, but found the "
            f"{type(text).__name__} {str(text)[:30]!r} in it: tokenize each text, and put it in a list."
        )
    return text


def token_forms(token: Any) -> tuple[Key, ...]:
    """The keys to look a token's vector up by, in order."""
    return (token.text, token.norm_, token.lemma_) if hasattr(token, "norm_") else (token,)
