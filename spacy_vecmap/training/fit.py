"""The whole fit: choose a map on held-out pairs, fit it on all, then learn to rank and score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.fingerprint import Fingerprint
from spacy_vecmap.inputs.matching import SHARED_AMONG, Matches, shared_keys
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.inputs.width import check_width
from spacy_vecmap.model.evaluation import CUTOFFS, Evaluation
from spacy_vecmap.model.rebinding import identify
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.retrieval import SHORTCUT_FROM
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.translator import UNTRUSTED, Translator
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.model.vocabulary import Dictionary, TargetVocab, select_candidates
from spacy_vecmap.numerics.structure import seeds_from_structure
from spacy_vecmap.training import report
from spacy_vecmap.training.data import Fold, TrainingData
from spacy_vecmap.training.mapping import (
    CLOSED_FORMS,
    TRIAL_WORDS,
    MapConfig,
    best_closed_form,
    gain_on,
)
from spacy_vecmap.training.reranker import fit_reranker
from spacy_vecmap.training.self_training import self_trained
from spacy_vecmap.training.shortlists import Shortlister
from spacy_vecmap.training.transform import fit_transform

SELF_LEARNING_BELOW = 2500  # pairs; above this it adds time and no accuracy
TESTABLE = 12  # pairs; fewer cannot tell one map from another
ENOUGH_LINKS = 300  # or a tenth of a small table, to stand in for a dictionary; fewer are seeds


class Choice(NamedTuple):
    started_from: str
    config: MapConfig
    folds: list[Fold]
    """Empty unless the config has known pairs to test on."""
    is_believable: bool = True


def fit(
    source: Space,
    target: Space,
    given: Matches | None,
    settings: Settings,
    linked: Sequence[tuple[Word, Word]] = (),
) -> Translator:
    """`linked` pairs come from parallel text. Beside a dictionary they teach only the map."""
    _check_sides(source, target, bool(given or linked))
    retrieval = "reranked" if settings.retrieval == "auto" else settings.retrieval
    are_enough = len(linked) >= min(ENOUGH_LINKS, len(source) // 10 + 1)
    is_linked = not given and are_enough
    variants = Variants(source), Variants(target)
    if given:
        matches = _as_meant(given, *variants)
    else:
        matches = Matches([], Tally()) if is_linked else shared_keys(source, target)
    pairs = list({(a.key, b.key): (a, b) for a, b in (*matches.pairs, *linked)}.values())
    method, seed = settings.method, settings.seed
    with progress(None, "Fitting", 4) as bar:
        data = TrainingData(source, variants[1], pairs)
        if given or is_linked:
            are_tested = are_enough and len(matches.pairs) < min(ENOUGH_LINKS, len(linked))
            choice = _from_dictionary(
                data, method, seed, len(pairs) - len(matches.pairs), are_tested
            )
        else:
            choice = _from_shared_keys(data, method, seed)
        bar.update()

        wanted = [right for _, right in (pairs if given else linked)]
        selection = select_candidates(target, settings.max_candidates, wanted)
        has_shortcut = retrieval == "reranked" and len(selection) >= SHORTCUT_FROM
        is_steady = len(choice.config.pairs()) >= SELF_LEARNING_BELOW  # or weak axes matter more
        config = choice.config.sharpened() if has_shortcut and is_steady else choice.config
        if method == "contrastive":  # `auto` does without: it gains nothing beyond noise
            config = replace(config, method=method)
        linear = config.solve(data, seed)
        limit = settings.max_candidates if retrieval == "reranked" else 0  # of aliases too
        shortlister = Shortlister.of(data, config, linear, selection, retrieval, limit)
        bar.update()

        if retrieval == "reranked":
            reranker, held_out = fit_reranker(shortlister, choice.folds, seed)
        else:
            reranker, held_out = None, _evaluate(shortlister, choice.folds[:1], retrieval, seed)
        bar.update()

        w = linear.source.matrix  # of the methods that leave the target as it is
        if method not in ("least_squares", "sgd", "procrustes"):
            ranker = None if method == "whitened" else reranker.ranker if reranker else config.prior
            w = fit_transform(shortlister, choice.folds, ranker, seed)

    problems = report.problems(source, target, matches, held_out, len(selection))
    if not choice.is_believable:
        problems.append(report.NOTHING_FOUND)
        if reranker:
            reranker = replace(
                reranker, calibration=replace(reranker.calibration, ceiling=UNTRUSTED)
            )
    skipped = dict(matches.skipped)
    for side, space in (("source", source), ("target", target)):
        skipped |= {f"{side} {reason}": entry for reason, entry in space.skipped.items()}
    dictionary = _dictionary(matches, variants[0], target, shortlister.vocab)
    if report.is_at_chance(held_out, len(selection)):  # its lines are likely out of step
        dictionary = replace(dictionary, score=UNTRUSTED)
    return Translator(
        id=identify(w, shortlister.retriever, retrieval),
        source=source,
        fingerprint=Fingerprint.of(source),
        translation_matrix=w,
        retriever=shortlister.retriever,
        vocab=shortlister.vocab,
        reranker=reranker,
        dictionary=dictionary,
        settings=settings,
        report=FitReport(
            source=source.origin.name,
            target=target.origin.name,
            candidates=len(shortlister.vocab.keys),
            started_from="parallel text" if is_linked else choice.started_from,
            pairs_read=matches.read,
            pairs_used=0 if choice.started_from == "structure" else len(data.pairs),
            pairs_linked=len(pairs) - len(matches.pairs),
            pairs_induced=len(config.pairs()) - len(config.known) if choice.is_believable else 0,
            skipped=skipped,
            method=config.method,
            retrieval=retrieval,
            held_out=held_out,
            problems=problems,
            notes=report.notes(source, target, matches, len(pairs), held_out),
        ),
    )


def _check_sides(source: Space, target: Space, has_pairs: bool) -> None:
    """A floret source can do without a list of words if there are pairs. A target cannot."""
    for side, space, needs_words in (("source", source, not has_pairs), ("target", target, True)):
        check_width(space.width, space.origin.name)
        if needs_words and not len(space):
            raise ValueError(
                f"{space.origin.name} has floret vectors, which list no words: install wordfreq "
                f"(the wordfreq extra), or give a word list as {side}_words."
            )


def _from_dictionary(
    data: TrainingData, method: str, seed: int, links: int = 0, are_tested: bool = False
) -> Choice:
    """The last pairs may be `links`. Those cover one subject, so self-learning adds to them."""
    tested = data.all_pairs if are_tested else data.all_pairs[: len(data.all_pairs) - links]
    folds = data.folds(tested, np.random.default_rng(seed))
    is_open = len(CLOSED_FORMS[method]) > 1 and len(data.pairs) >= max(
        TESTABLE, data.source.width / 10
    )
    config = best_closed_form(data, method, folds if is_open else [])[0]
    if not folds:
        return Choice("dictionary", config, [])
    if method in ("auto", "contrastive") and len(data.pairs) - links < SELF_LEARNING_BELOW:
        grown = self_trained(data, config, folds[0].others(data.pairs), folds[1:], seed)
        config = grown if gain_on(folds[0], data, config, grown) > -2 else config
    return Choice("dictionary", config, folds)


def _from_shared_keys(data: TrainingData, method: str, seed: int) -> Choice:
    """The pairs are the keys that both sides have, which may mean much, little or nothing."""
    folds = data.folds(data.pairs, np.random.default_rng(seed))
    frequent = min(data.source_words.count, data.target_words.count, 2000)
    mostly_shared = 2 * (data.pairs < 2000).all(axis=1).sum() > frequent
    if len(data.pairs) < TESTABLE:
        are_useful = mostly_shared
    else:
        chance = 3 / len(data.target)
        are_useful = best_closed_form(data, "procrustes", folds)[1] >= min(0.5, 0.02 + 2 * chance)
    if not are_useful:
        return _from_structure(data, method, seed)
    # Self-learning pairs only frequent words, so it could not stand in for rare ones.
    if mostly_shared or np.median(data.pairs.max(axis=1)) >= SHARED_AMONG:
        return _from_dictionary(data, method, seed)._replace(started_from="shared keys")
    config = replace(best_closed_form(data, method, folds)[0], known=data.pairs[:0])
    config = self_trained(data, config, data.pairs, [], seed)
    return Choice("shared keys", config, [])


def _from_structure(data: TrainingData, method: str, seed: int) -> Choice:
    seeds, found = seeds_from_structure(data.source, data.target, np.random.default_rng(seed))
    forms = CLOSED_FORMS[method]  # the second whitening is the one for noisy pairs
    config = MapConfig(*forms[min(1, len(forms) - 1)], known=seeds[:0], induced=seeds)
    if found:
        config = self_trained(data, config, seeds, [], seed)
    return Choice("structure", config, [], found)


def _evaluate(
    shortlister: Shortlister, folds: list[Fold], retrieval: str, seed: int
) -> Evaluation | None:
    """A geometric retrieval has nothing to learn from the folds, so one serves for its estimate."""
    if not folds or not (fold := folds[0].sample(TRIAL_WORDS)).fair.any():
        return None
    retriever, queries = shortlister.as_under(
        shortlister.config.solve(shortlister.data, seed, fold), fold
    )
    found = retriever.search(retrieval, queries, max(CUTOFFS))
    right = fold.label(found.rows, shortlister.vocab.keys)[fold.fair]
    return Evaluation.of(right, found.scores[fold.fair, 0], len(right), calibrated=False)


def _as_meant(given: Matches, left: Variants, right: Variants) -> Matches:
    """With each slip of case, such as tisch, taken for the word that it stands for."""
    entries = [(p, a and left.meant(a), b and right.meant(b)) for p, a, b in given.entries]
    pairs = {(a.key, b.key): (a, b) for _, a, b in entries if a and b}
    return Matches(list(pairs.values()), given.skipped, entries)


def _dictionary(
    given: Matches, variants: Variants, target: Space, vocab: TargetVocab
) -> Dictionary:
    """Pairs that could not train the map, for want of a vector, are entries all the same."""
    entries = given.entries
    return Dictionary(
        sources=[pair[0] if not a or isinstance(a.key, str) else a.key for pair, a, _ in entries],
        headwords=[variants.usual(a).key if a else pair[0] for pair, a, _ in entries],
        targets=[b.typed if b else pair[1] for pair, _, b in entries],
        rows=vocab.rows_of([b for _, _, b in entries], target),
        score=1.0,
    )
