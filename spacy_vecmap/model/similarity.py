"""Comparing texts across the two sides (after Arora, Liang and Ma 2017)."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, casefold
from spacy_vecmap.inputs.space import token_forms
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.numerics.linear import unit, whitening

Text = Iterable[Any]
"""A Doc, a Span or a list of keys."""

HALF_WEIGHT_RANK = 100  # commoner words are mostly function words
COMMON_WORDS = 5000  # enough to tell what the words of any text share
RARE = 10_000  # the rank past which a shared spelling is more likely a name than chance
WHITENING = 0.3  # the power of the variance; the weak dimensions tell like texts apart
LITERAL_WEIGHT = 0.7  # of a shared spelling, against 1 for a rare word's vector


def weight_of_rank(ranks: np.ndarray) -> np.ndarray:
    """Smooth inverse frequency, a / (a + p), with p read off Zipf's law."""
    return ((ranks + 1) / (ranks + 1 + HALF_WEIGHT_RANK)).astype(np.float32)


def similarity(
    translator: Translator, sources: Iterable[Text], targets: Iterable[Text]
) -> np.ndarray:
    source, retriever = translator.source, translator.retriever

    def in_source(forms: list[tuple[Key, ...]]) -> tuple[np.ndarray, np.ndarray]:
        words = [source.find(*form) for form in forms]
        vectors = np.array([word.vector if word else np.zeros(source.width) for word in words])
        return np.array([word.rank if word else -1 for word in words]), retriever.project(vectors)

    def in_target(forms: list[tuple[Key, ...]]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array(list(map(translator.vocab.row_of, forms)))
        return rows, translator.vectors(rows)

    common = [
        index.vectors(slice(COMMON_WORDS)) for index in (retriever.reference, retriever.index)
    ]
    axes = whitening(np.vstack(common), WHITENING, ridge=0.05)
    spellings: dict[str, int] = {}
    x, x_literal = _embed(sources, in_source, common[0], axes, spellings)
    z, z_literal = _embed(targets, in_target, common[1], axes, spellings)
    for literal in (x_literal, z_literal):
        literal.resize((literal.shape[0], len(spellings)))
    similarities, columns = x @ z.T, z_literal.T.tocsr()
    step = (1 << 18) // max(len(z), 1) + 1  # rows at a time, as the product may not be sparse
    for start in range(0, len(x), step):
        similarities[start : start + step] += (x_literal[start : start + step] @ columns).toarray()
    return similarities


def _embed(
    texts: Iterable[Text],
    look_up: Callable[[list[tuple[Key, ...]]], tuple[np.ndarray, np.ndarray]],
    common: np.ndarray,
    axes: np.ndarray,
    spellings: dict[str, int],
) -> tuple[np.ndarray, Any]:
    """Each text as one unit vector, in a dense part and a sparse one.

    The dense part is a weighted sum of word vectors, less what the words of any text have in
    common. The sparse part marks its rare and unknown words, such as names, by their spelling.
    """
    from scipy.sparse import csr_matrix

    columns: dict[tuple[Key, ...], int] = {}
    rows = [
        [columns.setdefault(token_forms(token), len(columns)) for token in _tokens(text)]
        for text in texts
    ]
    cells, starts = [column for row in rows for column in row], np.cumsum([0, *map(len, rows)])
    counts = csr_matrix((np.ones(len(cells), np.float32), cells, starts), (len(rows), len(columns)))
    if not columns:
        return np.zeros((len(rows), common.shape[1]), np.float32), counts

    ranks, vectors = look_up(list(columns))
    expected = weight_of_rank(np.arange(len(common))) / np.arange(1, len(common) + 1, dtype="f")
    vectors = unit((vectors - expected @ common / expected.sum()) @ axes)
    dense = counts @ (vectors * weight_of_rank(ranks)[:, None])

    words = [casefold(forms[0]) for forms in columns]
    literal = [
        i
        for i, (word, rank) in enumerate(zip(words, ranks.tolist(), strict=True))
        if word.strip() and (rank < 0 or rank > RARE)
    ]
    slots = [spellings.setdefault(words[i], len(spellings)) for i in literal]
    ones = np.ones(len(literal), np.float32)
    spelt = counts @ csr_matrix((ones, (literal, slots)), (len(columns), len(spellings)))
    sparse = LITERAL_WEIGHT * spelt.sign()  # a name says no more for being repeated
    squares = np.square(dense).sum(axis=1, keepdims=True) + np.asarray(sparse.power(2).sum(axis=1))
    lengths = np.sqrt(squares) + np.float32(1e-12)
    return dense / lengths, sparse.multiply(1 / lengths).tocsr()


def _tokens(text: Text) -> Text:
    if isinstance(text, str) or not isinstance(text, Iterable):
        raise TypeError(
            f"Expected a list of texts, each a Doc, a Span or a list of keys, but found the "
            f"{type(text).__name__} {str(text)[:30]!r} in it: tokenize each text."
        )
    return text
