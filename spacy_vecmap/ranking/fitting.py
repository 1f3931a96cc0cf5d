"""The whole fit: choose a recipe on held-out pairs, refit on all, then learn to rank and score."""

import hashlib
from dataclasses import replace

import numpy as np

from spacy_vecmap.inputs.matching import Matches, shared_keys
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.skipped import Skipped
from spacy_vecmap.inputs.space import Fingerprint, Space
from spacy_vecmap.ranking import diagnosis
from spacy_vecmap.ranking.assembly import (
    UNTRUSTED,
    build_dictionary,
    select_candidates,
)
from spacy_vecmap.ranking.draft import Draft
from spacy_vecmap.ranking.examiner import examine
from spacy_vecmap.ranking.model import Model
from spacy_vecmap.ranking.one_sided import fit_one_sided
from spacy_vecmap.ranking.problem import Problem
from spacy_vecmap.ranking.report import FitReport
from spacy_vecmap.ranking.settings import Settings
from spacy_vecmap.ranking.start import from_dictionary, from_nothing


def fit(
    source: Space, target: Space, given: Matches | None, settings: Settings
) -> tuple[Model, FitReport]:
    _check_sides(source, target, given)
    retrieval = "reranked" if settings.retrieval == "auto" else settings.retrieval
    matches, rng = given or shared_keys(source, target), np.random.default_rng(settings.seed)
    with progress(None, "Fitting", 4) as bar:
        problem = Problem(source, target, matches.pairs)
        start = (from_dictionary if given else from_nothing)(problem, settings.method, rng)
        bar.update()

        wanted = [right for _, right in matches.pairs] if given else []
        selection = select_candidates(target, settings.max_candidates, wanted)
        linear = start.final_map(problem, rng)
        draft = Draft.of(problem, start.recipe, start.pairs, linear, selection, retrieval)
        bar.update()

        reranker, held_out = examine(draft, start, retrieval, rng)
        bar.update()

        ranker = reranker.ranker if reranker else start.recipe.prior
        w = fit_one_sided(problem, start, linear, ranker, settings.method, rng)

    retriever, candidates = draft.retriever, draft.candidates
    problems = diagnosis.problems(source, target, matches, held_out, len(selection))
    if not start.is_believable:
        problems.append(diagnosis.NOTHING_FOUND)
        reranker = reranker and replace(
            reranker, calibration=replace(reranker.calibration, ceiling=UNTRUSTED)
        )
    identity = w.tobytes() + retriever.index.head[:64].tobytes() + retrieval.encode()
    model = Model(
        id=hashlib.sha256(identity).hexdigest()[:16],
        fingerprint=Fingerprint.of(source, problem.source_words.keys),
        target_language=target.origin.language,
        translation_matrix=w,
        retrieval=retrieval,
        retriever=retriever,
        candidates=candidates,
        reranker=reranker,
        dictionary=build_dictionary(given, target, candidates, held_out),
    )
    return model, FitReport(
        source=source.origin.name,
        target=target.origin.name,
        candidates=len(selection),
        started_from=start.name,
        pairs_read=matches.read,
        pairs_used=0 if start.name == "structure" else len(problem.pairs),
        pairs_induced=len(start.pairs) - len(start.known) if start.is_believable else 0,
        skipped=_skipped(source, target, matches),
        method=start.recipe.method,
        retrieval=retrieval,
        held_out=held_out,
        problems=problems,
        notes=diagnosis.notes(source, target, matches, held_out),
    )


def _check_sides(source: Space, target: Space, given: Matches | None) -> None:
    """A floret source can do without a list of words if there are pairs. A target cannot."""
    for side, space, needs_words in (("source", source, not given), ("target", target, True)):
        if needs_words and not len(space):
            raise ValueError(
                f"{space.origin.name} has floret vectors, which list no words: install wordfreq "
                f"(the wordfreq extra), or give a word list as {side}_words."
            )


def _skipped(source: Space, target: Space, matches: Matches) -> dict[str, Skipped]:
    skipped = dict(matches.skipped)
    for side, space in (("source", source), ("target", target)):
        skipped |= {f"{side} {reason}": entry for reason, entry in space.skipped.items()}
    return skipped
