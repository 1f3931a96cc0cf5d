"""A translator over other vectors than it was fitted on, or from a W of the user's own."""

import hashlib
from collections.abc import Container
from dataclasses import replace

import numpy as np

from spacy_vecmap.inputs.fingerprint import PROBES, Fingerprint
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.selection import Selection
from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.model.indexing import build_retriever
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.retrieval import REFERENCE, Retriever
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.model.vocabulary import Dictionary, Spellings, TargetVocab, select_candidates
from spacy_vecmap.numerics.linear import LinearMap, Projection, unit

SAME_SPACE = 0.9  # the median cosine of a word's two vectors; a retrained table gives about 0


def with_source(translator: Translator, source: Space) -> Translator:
    """Over another table from the same space, such as a cut of it or one with more words."""
    old = translator.source
    _check_width(source, old.width)
    pairs = _shared(source, old.lexicon.positions)
    _check_same_space("source", [w.vector for w in pairs], [old.own(w.typed).vector for w in pairs])
    source = source.ranked_like(old)
    return replace(translator, source=source, fingerprint=Fingerprint.of(source))


def with_target(translator: Translator, target: Space) -> Translator:
    """Over other candidates from the same space."""
    old, positions = translator.retriever, translator.vocab.lexicon.positions
    _check_width(target, translator.translation_matrix.shape[1])
    if words := _shared(target, positions):
        vectors = old.linear.target(np.array([word.vector for word in words]))
        rows = translator.vocab.aliases.vector_rows(np.array([positions[w.typed] for w in words]))
        _check_same_space("target", list(vectors), list(old.index.vectors(rows)))

    source, entries = Selection(translator.source, REFERENCE), translator.dictionary
    answers = [target.find(key) for key in entries.targets]
    limit = translator.settings.max_candidates
    selection = select_candidates(target, limit, list(filter(None, answers)))
    reranker = translator.reranker
    vocab = TargetVocab.of(selection, Variants(target), limit if reranker else 0)
    retrieval = translator.report.retrieval
    return replace(
        translator,
        retriever=build_retriever(retrieval, old.linear, source, selection, old.prior),
        vocab=vocab,
        reranker=reranker and replace(reranker, reference=Spellings.of(source.keys).latin),
        dictionary=entries.among(answers, vocab.rows_of(answers, target)),
        stored=None,
        morphology=None,
        token_ranker=None,
        links=translator.links and translator.links.over(vocab),
    )


def from_matrix(w: np.ndarray, source: Space, target: Space, settings: Settings) -> Translator:
    """With no pairs to teach a ranker, the default retrieval is gensim's: the plain cosine."""
    if w.shape != (source.width, target.width) or not np.isfinite(w).all():
        raise ValueError(
            f"Expected a finite translation_matrix of shape {source.width, target.width}, the "
            f"widths of the source and the target, found one of shape {w.shape}."
        )
    retrieval = "cosine" if settings.retrieval in ("auto", "reranked") else settings.retrieval
    linear = LinearMap(Projection.plain(w), Projection.plain(np.eye(target.width)))
    frequent = Selection(source, REFERENCE)
    selection = select_candidates(target, settings.max_candidates)
    retriever = build_retriever(retrieval, linear, frequent, selection, 0)
    names = source.origin.name, target.origin.name
    return Translator(
        id=identify(w, retriever, retrieval),
        source=source,
        fingerprint=Fingerprint.of(source),
        translation_matrix=w,
        retriever=retriever,
        vocab=TargetVocab.of(selection, Variants(target)),
        reranker=None,
        dictionary=Dictionary([], [], [], np.zeros(0, np.int32), 1.0),
        settings=settings,
        report=FitReport(*names, len(selection), "an assigned matrix", "assigned", retrieval),
    )


def identify(w: np.ndarray, retriever: Retriever, retrieval: str) -> str:
    """The id by which a Doc finds the map that annotated it."""
    identity = w.tobytes() + retriever.index.head[:64].tobytes() + retrieval.encode()
    return hashlib.sha256(identity).hexdigest()[:16]


def _shared(space: Space, others: Container[Key]) -> list[Word]:
    keys = [key for key in space.keys if key in others]
    return [space.own(key) for key in keys[:: len(keys) // PROBES + 1]]


def _check_width(space: Space, width: int) -> None:
    if space.width != width:
        raise ValueError(
            f"Expected replacement vectors of width {width}, found {space.width}: train again."
        )


def _check_same_space(side: str, new: list[np.ndarray], old: list[np.ndarray]) -> None:
    if new and np.median((unit(np.array(new)) * unit(np.array(old))).sum(axis=1)) < SAME_SPACE:
        raise ValueError(
            f"The new {side} gives the same words different vectors, so it is another space than "
            f"the map was fitted on: assign it to {side}_lang_vec, and train again."
        )
