"""The three retrievals that look at vectors alone."""

import numpy as np

from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.search import Neighbours
from spacy_vecmap.ranking.retriever import CSLS_NEIGHBOURS, Retriever

INVERTED_AMONG = 256  # a word's nearest candidates
INVERTED_DEPTH = 64  # ranks beyond this count as equal


def by_cosine(retriever: Retriever, queries: np.ndarray, k: int) -> Neighbours:
    return retriever.index.search(queries, k)


def by_csls(retriever: Retriever, queries: np.ndarray, k: int) -> Neighbours:
    """Twice the cosine, less the hubness of both words (Conneau et al. 2018).

    The candidate's hubness is already in the index, as its bias.
    """
    near = retriever.index.search(queries, max(k, CSLS_NEIGHBOURS))
    cosines = retriever.index.products(queries, near.rows[:, :CSLS_NEIGHBOURS])
    return near.best(2 * near.scores - cosines.mean(axis=1, keepdims=True), k)


def by_inverted_rank(
    retriever: Retriever, queries: np.ndarray, k: int, reference: Index | None = None
) -> Neighbours:
    """The cosine, less the number of source words that are nearer (Dinu et al. 2015)."""
    near = retriever.index.search(queries, max(k, INVERTED_AMONG))
    cosines = retriever.index.products(queries, near.rows)
    rivals = retriever.rivals_of(near.rows, INVERTED_DEPTH, reference or retriever.reference)
    nearer = (rivals.scores > cosines[..., None] + 1e-5).sum(axis=2)
    return near.best(cosines - nearer.astype(np.float32), k)


GEOMETRIC = {"cosine": by_cosine, "csls": by_csls, "inverted_rank": by_inverted_rank}
