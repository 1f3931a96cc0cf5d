"""Building a retriever: the candidates in the shared space, their hubness, and a shortcut."""

from dataclasses import replace

import numpy as np

from spacy_vecmap.inputs.selection import Selection
from spacy_vecmap.model.retrieval import REFERENCE, RIVALS, SHORTLIST, Retriever
from spacy_vecmap.numerics.clusters import ROUGH_FROM, Clusters
from spacy_vecmap.numerics.index import BLOCK, Index, on_grid
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.search import CSLS_NEIGHBOURS, Neighbours, csls
from spacy_vecmap.numerics.shortcut import WIDTHS, with_shortcut
from spacy_vecmap.numerics.threads import thread_map

SHORTCUT_FROM = 30_000  # candidates; fewer are searched whole at little cost
NEGLIGIBLE = 0.0002  # of the variance: the weakest dimensions of a large table are not stored
AXES_FROM = 2048  # words a side, whose principal axes stand for those of all
PROBES = 400  # source words from the whole table, as rare ones are the hardest for the shortcut


def build_retriever(
    retrieval: str, linear: LinearMap, source: Selection, target: Selection, prior: float
) -> Retriever:
    """Only `reranked` is approximate. Its space is turned to its principal axes."""
    is_approximate, width = retrieval == "reranked", None
    has_shortcut = is_approximate and len(target) >= SHORTCUT_FROM
    if is_approximate:
        linear = on_principal_axes(linear, source, target)
        width = WIDTHS[0] if has_shortcut else linear.target.matrix.shape[1]
    index = Index.build(target, linear.target, width)
    reference = Index.build(source[:REFERENCE], linear.source, width and min(width, WIDTHS[0]))
    if retrieval not in ("csls", "reranked"):
        return Retriever(linear, index, reference, is_approximate)

    clusters = _clusters(index) if is_approximate and len(index) >= ROUGH_FROM else None
    rivals = _rivals(index, reference, RIVALS if is_approximate else CSLS_NEIGHBOURS, clusters)
    prior *= is_approximate
    bias = csls(0, rivals.hubness) - prior * np.log(np.arange(len(index)) / 100 + 1)
    index.head[:, 0] = on_grid(bias) if is_approximate else bias  # against hubs and rare words
    rivals = replace(rivals, rows=rivals.rows.astype(np.int16))
    retriever = Retriever(linear, index, reference, is_approximate, rivals, prior)
    if not (clusters and has_shortcut):
        return retriever
    if target.count >= SHORTCUT_FROM:  # the dictionary's own words stay at the end
        clusters = clusters._replace(labels=clusters.labels[: target.count])
    return _shortened(retriever, source, clusters)


def among_first(retriever: Retriever, source: Selection, count: int) -> Retriever:
    """Among the first candidates only, with a shortcut of its own if that pays."""
    retriever = retriever.first(count)
    if count < SHORTCUT_FROM or retriever.index.lists:
        return retriever
    return _shortened(retriever, source, _clusters(retriever.index))


def on_principal_axes(linear: LinearMap, source: Selection, target: Selection) -> LinearMap:
    count = min(len(target.space), SHORTCUT_FROM)
    sample = target.space.vectors(slice(0, count, count // AXES_FROM + 1))
    return linear.principal(source[:AXES_FROM], sample, NEGLIGIBLE * (len(target) >= SHORTCUT_FROM))


def _clusters(index: Index) -> Clusters:
    return Clusters.of(index.head[:, 1 : 1 + WIDTHS[0]])


def _rivals(index: Index, reference: Index, depth: int, clusters: Clusters | None) -> Neighbours:
    """Each candidate's nearest reference words."""

    def search(rows: slice | np.ndarray, among: slice | np.ndarray = slice(None)) -> Neighbours:
        return reference.among(among).search(index.vectors(rows), depth, 2 * depth)

    if clusters:
        return clusters.search_nearby(reference.head[:, 1:], search)
    blocks = [slice(start, start + BLOCK) for start in range(0, len(index), BLOCK)]
    return Neighbours.joined(thread_map(search, blocks))


def _shortened(retriever: Retriever, source: Selection, clusters: Clusters) -> Retriever:
    space = source.space
    ranks = np.unique(np.linspace(0, len(space) - 1, PROBES).astype(int))
    probes = retriever.project(space.vectors(ranks) if len(space) else source[:PROBES])
    return replace(retriever, index=with_shortcut(retriever.index, clusters, probes, SHORTLIST))
