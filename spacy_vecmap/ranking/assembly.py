"""The parts of a model that follow from its map: candidates, retriever and dictionary entries."""

from dataclasses import replace

import numpy as np

from spacy_vecmap.inputs.matching import Matches
from spacy_vecmap.inputs.space import Selection, Space, Word
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.ranking import diagnosis
from spacy_vecmap.ranking.evaluation import Evaluation
from spacy_vecmap.ranking.model import NO_ROW, Dictionary, Model
from spacy_vecmap.ranking.problem import Problem, rank_agreement
from spacy_vecmap.ranking.retriever import (
    CSLS_NEIGHBOURS,
    RIVALS,
    SHORTLIST,
    Candidates,
    Retriever,
)
from spacy_vecmap.ranking.settings import Settings

PIPELINE_CANDIDATES = 200_000
FREQUENCY_PRIOR = 0.03  # cosine for each factor e in rank, if partners' ranks agreed perfectly
PROBES = 300
UNTRUSTED = 0.01  # the most that anything scores after a fit that failed


def retargeted(model: Model, source: Space, target: Space, settings: Settings) -> Model:
    """The same map over other candidates, from the space that it was fitted to."""
    problem, selection = (
        Problem(source, target, []),
        select_candidates(target, settings.max_candidates, []),
    )
    candidates = Candidates.of(selection, problem.target)
    retriever = build_retriever(
        problem, model.retriever.linear, selection, model.retrieval, problem.pairs
    )
    old, positions = model.dictionary, candidates.lexicon.positions
    kept = [i for i, key in enumerate(old.targets) if key in positions]
    targets = [old.targets[i] for i in kept]
    rows = np.array([positions[key] for key in targets], np.int32)
    dictionary = Dictionary([old.sources[i] for i in kept], targets, rows, old.score)
    reranker = model.reranker and replace(model.reranker, reference=problem.reference_spellings)
    return replace(
        model, retriever=retriever, candidates=candidates, reranker=reranker, dictionary=dictionary
    )


def select_candidates(target: Space, limit: int | None, wanted: list[Word]) -> Selection:
    """The most frequent words, and those of the dictionary's own that are single, real words."""
    if limit is None and target.origin.is_pipeline and target.origin.by_frequency:
        limit = PIPELINE_CANDIDATES
    own = [
        word
        for word in wanted
        if not word.borrowed and (word.rank < len(target) or " " not in str(word.key))
    ]
    return Selection(target, limit, own)


def build_retriever(
    problem: Problem, linear: LinearMap, selection: Selection, retrieval: str, pairs: np.ndarray
) -> Retriever:
    reranked = retrieval == "reranked"
    retriever = Retriever.build(linear, problem.source, problem.target, selection, reranked)
    if not reranked:
        return retriever.prepared(CSLS_NEIGHBOURS, 0) if retrieval == "csls" else retriever
    retriever = retriever.prepared(RIVALS, FREQUENCY_PRIOR * rank_agreement(pairs))
    probes = retriever.project(_spread(problem))
    return replace(retriever, index=retriever.index.widened_for(probes, SHORTLIST))


def _spread(problem: Problem) -> np.ndarray:
    """Source vectors from the whole table. Rare words are the hardest for the shortcut."""
    source = problem.source_words.space
    if not len(source):
        return problem.source.raw[:PROBES]
    return source.vectors(np.unique(np.linspace(0, 1, PROBES) ** 2 * (len(source) - 1)).astype(int))


def build_dictionary(
    given: Matches | None, target: Space, candidates: Candidates, held_out: Evaluation | None
) -> Dictionary:
    pairs = given.pairs if given else []
    positions = candidates.lexicon.positions
    rows = [positions.get(target.owner(right), NO_ROW) for _, right in pairs]
    targets = [right.key for _, right in pairs]
    if given and not given.is_cased:  # show hund as Hund
        targets = [
            key
            if row == NO_ROW or key != candidates.keys[row]
            else candidates.keys[candidates.meanings[row]]
            for key, row in zip(targets, rows, strict=True)
        ]
    # Pairs that a map cannot learn from are likely out of step with each other.
    is_doubtful = diagnosis.is_at_chance(held_out, len(candidates.keys))
    return Dictionary(
        sources=[left.key for left, _ in pairs],
        targets=targets,
        rows=np.array(rows, np.int32),
        score=UNTRUSTED if is_doubtful else 1.0,
    )
