"""The whole fit: choose a recipe on held-out pairs, refit on all, then learn to rank and score."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spacy_vecmap.inputs.matching import Matches, shared_keys
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.skipped import Skipped
from spacy_vecmap.inputs.space import Fingerprint, Selection, Space, Word
from spacy_vecmap.numerics.linear import LinearMap
from spacy_vecmap.numerics.self_learning import united
from spacy_vecmap.numerics.threads import side_by_side
from spacy_vecmap.ranking import diagnosis, recipes, start
from spacy_vecmap.ranking.calibration import Calibration
from spacy_vecmap.ranking.evaluation import Evaluation
from spacy_vecmap.ranking.examiner import Examiner
from spacy_vecmap.ranking.model import NO_ROW, Dictionary, Model
from spacy_vecmap.ranking.one_sided import fit_one_sided
from spacy_vecmap.ranking.problem import Problem, Quiz
from spacy_vecmap.ranking.recipes import Recipe
from spacy_vecmap.ranking.report import FitReport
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
UNTRUSTED = 0.01


def fit(
    source: Space, target: Space, given: Matches | None, settings: Settings
) -> tuple[Model, FitReport]:
    if not len(target):
        raise ValueError(
            f"{target.origin.name} has floret vectors, which list no words to offer as candidates: "
            "install wordfreq (the wordfreq extra), or give a word list as target_words."
        )
    retrieval = "reranked" if settings.retrieval == "auto" else settings.retrieval
    rng = np.random.default_rng(settings.seed)
    with progress(None, "Fitting", 5) as bar:
        matches = given or shared_keys(source, target)
        problem = Problem(source, target, matches.pairs)
        if not len(problem.source):
            raise ValueError(
                f"{source.origin.name} lists no words: give word pairs, or source_words."
            )
        shared = None if given else start.judge_shared_keys(problem, matches, source, target, rng)
        supervised, found, unseen_map = shared in (None, "same"), True, None
        folds = problem.folds(problem.all_pairs, rng) if supervised else []
        if supervised:
            recipe = recipes.best_closed_form(problem, settings.method, folds)[0]
            if folds:
                recipe, unseen_map = recipes.improved(
                    problem, recipe, settings.method, folds[0], rng
                )
        else:
            recipe, found = start.induced_recipe(problem, settings.method, shared == "hints", rng)
        known = problem.pairs if supervised else problem.pairs[:0]
        pairs = united(known, recipe.induced)
        bar.update()

        linear, w = _final_maps(
            problem, recipe, pairs, folds[0] if folds else None, settings.method, rng
        )
        bar.update()

        wanted = [right for _, right in matches.pairs] if given else []
        selection = select_candidates(target, settings.max_candidates, wanted)
        candidates = Candidates.of(selection, problem.target)
        retriever = build_retriever(problem, linear, selection, retrieval, pairs)
        bar.update()

        examiner = Examiner(problem, recipe, pairs, selection, candidates, retriever, rng)
        reranker, held_out = examiner.examine(retrieval, folds, unseen_map)
        bar.update(2)

    if reranker and not found:
        reranker = replace(
            reranker, calibration=Calibration(reranker.calibration.weights, UNTRUSTED)
        )
    model = Model(
        id=hashlib.sha256(
            w.tobytes() + retriever.index.head[:64].tobytes() + retrieval.encode()
        ).hexdigest()[:16],
        fingerprint=Fingerprint.of(source, problem.source_words.keys),
        target_language=target.origin.language,
        translation_matrix=w,
        retrieval=retrieval,
        retriever=retriever,
        candidates=candidates,
        reranker=reranker,
        dictionary=_dictionary(given, target, candidates, held_out),
    )
    report = FitReport(
        source=source.origin.name,
        target=target.origin.name,
        candidates=len(selection),
        started_from="dictionary" if given else "structure" if shared == "none" else "shared keys",
        pairs_read=matches.read,
        pairs_used=0 if shared == "none" else len(problem.pairs),
        pairs_induced=len(pairs) - len(known) if found else 0,
        skipped=_skipped(source, target, matches),
        method=recipe.method,
        retrieval=retrieval,
        held_out=held_out,
        problems=diagnosis.problems(source, target, matches, held_out, len(selection))
        + [diagnosis.NOTHING_FOUND] * (not found),
        notes=diagnosis.notes(source, target, matches, held_out),
    )
    return model, report


def _final_maps(
    problem: Problem,
    recipe: Recipe,
    pairs: np.ndarray,
    quiz: Quiz | None,
    method: str,
    rng: np.random.Generator,
) -> tuple[LinearMap, np.ndarray]:
    """The map for retrieval, and W. Three methods leave the target as it is, so their map is W."""
    if method in ("least_squares", "sgd", "procrustes"):
        linear = recipe.solve(problem, pairs, rng)
        return linear, linear.source.matrix
    first, second = rng.spawn(2)
    jobs: list[Callable[[], Any]] = [
        partial(recipe.solve, problem, pairs, first),
        partial(fit_one_sided, problem, recipe, pairs, quiz, method != "whitened", second),
    ]
    linear, w = side_by_side(lambda job: job(), jobs)
    return linear, w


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
    reranker = model.reranker and replace(model.reranker, reference=problem.reference_spellings())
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
    retriever = retriever.prepared(RIVALS, FREQUENCY_PRIOR * _rank_agreement(pairs))
    probes = retriever.project(_spread(problem))
    return replace(retriever, index=retriever.index.widened_for(probes, SHORTLIST))


def _spread(problem: Problem) -> np.ndarray:
    """Source vectors from the whole table. Rare words are the hardest for the shortcut."""
    source = problem.source_words.space
    if not len(source):
        return problem.source.raw[:PROBES]
    return source.vectors(np.unique(np.linspace(0, 1, PROBES) ** 2 * (len(source) - 1)).astype(int))


def _rank_agreement(pairs: np.ndarray) -> float:
    """The correlation of partners' log ranks: about zero if either table's order means nothing."""
    ranks = np.log(pairs + 20.0)
    if len(pairs) < 50 or not ranks.std(axis=0).all():
        return 0.0
    return max(0.0, float(np.corrcoef(ranks.T)[0, 1]))


def _dictionary(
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


def _skipped(source: Space, target: Space, matches: Matches) -> dict[str, Skipped]:
    skipped = dict(matches.skipped)
    for side, space in (("source", source), ("target", target)):
        skipped |= {f"{side} {reason}": entry for reason, entry in space.skipped.items()}
    return skipped
