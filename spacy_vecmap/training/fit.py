"""The whole fit: choose a map on held-out pairs, fit it on all, then learn to rank and score."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.matching import Matches, shared_keys
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.space import Fingerprint, Space
from spacy_vecmap.model.evaluation import CUTOFFS, Evaluation
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.retrieval import SHORTCUT_FROM
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW, Dictionary, TargetVocab, select_candidates
from spacy_vecmap.numerics.structure import seeds_from_structure
from spacy_vecmap.training import report
from spacy_vecmap.training.data import Fold, TrainingData
from spacy_vecmap.training.mapping import (
    CLOSED_FORMS,
    MapConfig,
    best_closed_form,
    gain_on,
)
from spacy_vecmap.training.reranker import fit_reranker
from spacy_vecmap.training.self_training import self_trained
from spacy_vecmap.training.shortlists import Shortlister
from spacy_vecmap.training.transform import fit_transform

SELF_LEARNING_BELOW = 2500  # pairs; above this it adds time and no accuracy
UNTRUSTED = 0.01  # the most that anything scores after a fit that failed


class Choice(NamedTuple):
    started_from: str
    config: MapConfig
    folds: list[Fold]
    """Empty unless the config has known pairs to test on."""
    is_believable: bool = True


def fit(source: Space, target: Space, given: Matches | None, settings: Settings) -> Translator:
    _check_sides(source, target, given)
    retrieval = "reranked" if settings.retrieval == "auto" else settings.retrieval
    matches, method, seed = given or shared_keys(source, target), settings.method, settings.seed
    with progress(None, "Fitting", 4) as bar:
        data = TrainingData(source, target, matches.pairs)
        choice = (_from_dictionary if given else _from_shared_keys)(data, method, seed)
        bar.update()

        wanted = [right for _, right in matches.pairs] if given else []
        selection = select_candidates(target, settings.max_candidates, wanted)
        has_shortcut = retrieval == "reranked" and len(selection) >= SHORTCUT_FROM
        config = choice.config.sharpened() if has_shortcut else choice.config
        if method == "contrastive":  # `auto` does without: it gains nothing beyond noise
            config = replace(config, method=method)
        linear = config.solve(data, seed)
        shortlister = Shortlister.of(data, config, linear, selection, retrieval)
        bar.update()

        if retrieval == "reranked":
            reranker, held_out = fit_reranker(shortlister, choice.folds, seed)
        else:
            reranker, held_out = None, _evaluate(shortlister, choice.folds[:1], retrieval, seed)
        bar.update()

        w = linear.source.matrix  # of the methods that leave the target as it is
        if method not in ("least_squares", "sgd", "procrustes"):
            ranker = None if method == "whitened" else reranker.ranker if reranker else config.prior
            w = fit_transform(data, config, choice.folds, ranker, seed)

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
    identity = w.tobytes() + shortlister.retriever.index.head[:64].tobytes() + retrieval.encode()
    return Translator(
        id=hashlib.sha256(identity).hexdigest()[:16],
        source=source,
        fingerprint=Fingerprint.of(source, data.source_words.keys),
        translation_matrix=w,
        retriever=shortlister.retriever,
        vocab=shortlister.vocab,
        reranker=reranker,
        dictionary=_dictionary(given, target, shortlister.vocab, held_out),
        settings=settings,
        report=FitReport(
            source=source.origin.name,
            target=target.origin.name,
            candidates=len(selection),
            started_from=choice.started_from,
            pairs_read=matches.read,
            pairs_used=0 if choice.started_from == "structure" else len(data.pairs),
            pairs_induced=len(config.pairs()) - len(config.known) if choice.is_believable else 0,
            skipped=skipped,
            method=config.method,
            retrieval=retrieval,
            held_out=held_out,
            problems=problems,
            notes=report.notes(source, target, matches, held_out),
        ),
    )


def _check_sides(source: Space, target: Space, given: Matches | None) -> None:
    """A floret source can do without a list of words if there are pairs. A target cannot."""
    for side, space, needs_words in (("source", source, not given), ("target", target, True)):
        if needs_words and not len(space):
            raise ValueError(
                f"{space.origin.name} has floret vectors, which list no words: install wordfreq "
                f"(the wordfreq extra), or give a word list as {side}_words."
            )


def _from_dictionary(data: TrainingData, method: str, seed: int) -> Choice:
    folds = data.folds(data.all_pairs, np.random.default_rng(seed))
    config = best_closed_form(data, method, folds)[0]
    if not folds:
        return Choice("dictionary", config, [])
    if method in ("auto", "contrastive") and len(data.pairs) < SELF_LEARNING_BELOW:
        grown = self_trained(data, config, folds[0].others(data.pairs), folds[1:], seed)
        config = grown if gain_on(folds[0], data, config, grown) > -2 else config
    return Choice("dictionary", config, folds)


def _from_shared_keys(data: TrainingData, method: str, seed: int) -> Choice:
    """The pairs are the keys that both sides have, which may mean much, little or nothing."""
    folds = data.folds(data.pairs, np.random.default_rng(seed))
    frequent = min(data.source_words.count, data.target_words.count, 2000)
    mostly_shared = 2 * (data.pairs < 2000).all(axis=1).sum() > frequent
    if len(data.pairs) < 12:  # too few to test
        are_useful = mostly_shared
    else:
        chance = 3 / len(data.target)
        are_useful = best_closed_form(data, "procrustes", folds)[1] >= min(0.5, 0.02 + 2 * chance)
    if not are_useful:
        return _from_structure(data, method, seed)
    if mostly_shared:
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
    if not folds or not (fold := folds[0]).fair.any():
        return None
    data = shortlister.data
    retriever = shortlister.retriever_of(shortlister.config.solve(data, seed, fold))
    found = retriever.search(retrieval, retriever.project(data.source.raw[fold.rows]), max(CUTOFFS))
    right = fold.label(found.rows, shortlister.vocab.keys)[fold.fair]
    return Evaluation.of(right, found.scores[fold.fair, 0], len(right), calibrated=False)


def _dictionary(
    given: Matches | None, target: Space, vocab: TargetVocab, held_out: Evaluation | None
) -> Dictionary:
    pairs = given.pairs if given else []
    rows = [vocab.lexicon.positions.get(target.owner(right), NO_ROW) for _, right in pairs]
    targets = [right.key for _, right in pairs]
    if given and not given.is_cased:  # show hund as Hund
        targets = [
            key if row == NO_ROW or key != vocab.keys[row] else vocab.keys[vocab.canonical[row]]
            for key, row in zip(targets, rows, strict=True)
        ]
    # Pairs that a map cannot learn from are likely out of step with each other.
    score = UNTRUSTED if report.is_at_chance(held_out, len(vocab.keys)) else 1.0
    return Dictionary([left.key for left, _ in pairs], targets, np.array(rows, np.int32), score)
