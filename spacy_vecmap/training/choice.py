"""Which pairs a fit starts from, and which map it fits on them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.matching import SHARED_AMONG, are_two_languages, shared_keys
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.numerics.self_learning import self_learn
from spacy_vecmap.numerics.structure import seeds_from_structure
from spacy_vecmap.training.data import TESTABLE, Fold, TrainingData, gain, rank_agreement
from spacy_vecmap.training.mapping import CLOSED_FORMS, MapConfig, best_closed_form, gain_on, trial
from spacy_vecmap.training.self_training import self_trained

SELF_LEARNING_BELOW = 2500  # pairs; above this it adds time and no accuracy
SEEDED_BELOW = 150  # pairs; from fewer, self-learning may never find its way


class Choice(NamedTuple):
    started_from: str
    config: MapConfig
    folds: list[Fold]
    """Empty unless the config has known pairs to test on."""
    is_believable: bool = True


def from_dictionary(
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
        known = folds[0].others(data.pairs)
        grown = self_trained(data, config, _further_seeds(data, config, known), known, seed)
        config = grown if gain_on(folds[0], data, config, grown) > -2 else config
    return Choice("dictionary", config, folds)


def _further_seeds(data: TrainingData, config: MapConfig, known: np.ndarray) -> np.ndarray:
    """For a small dictionary, the frequent shared keys, if their map finds some of its partners."""
    source, target = data.source_words, data.target_words
    if len(known) >= SEEDED_BELOW:
        return known[:0]
    shared = ((a.rank, b.rank) for a, b in shared_keys(source.space, target.space).pairs)
    seeds = np.array(list(shared), int).reshape(-1, 2)
    seeds = seeds[(seeds < [source.count, target.count]).all(axis=1)]
    if len(seeds) <= len(known):
        return known[:0]
    fold = data.fold(known)
    ranks = trial(data, config.closed_form(data.source, data.target, seeds), fold)
    return seeds if gain(0 * ranks, ranks - 3 / len(data.target)) > 2 else known[:0]


def from_shared_keys(data: TrainingData, method: str, seed: int) -> Choice:
    """The pairs are the keys that both sides have, which may mean much, little or nothing."""
    folds = data.folds(data.pairs, np.random.default_rng(seed))
    frequent = min(data.source_words.count, data.target_words.count, 2000)
    mostly_shared = 2 * (data.pairs < 2000).all(axis=1).sum() > frequent
    spaces = data.source_words.space, data.target_words.space
    are_languages = are_two_languages(*spaces)
    if are_languages and not mostly_shared:
        _check_order(*spaces)
    if len(data.pairs) < TESTABLE:
        are_useful = mostly_shared
    else:
        chance = 3 / len(data.target)
        are_useful = best_closed_form(data, "procrustes", folds)[1] >= min(0.5, 0.02 + 2 * chance)
    if not are_useful:
        return _from_structure(data, method, seed)
    # Self-learning pairs only frequent words, so it could not stand in for rare ones. But between
    # two languages those are quotations, from which the ranker would learn to copy every word.
    are_rare = np.median(data.pairs.max(axis=1)) >= SHARED_AMONG
    if mostly_shared or (are_rare and not are_languages):
        return from_dictionary(data, method, seed)._replace(started_from="shared keys")
    config = replace(best_closed_form(data, method, folds)[0], known=data.pairs[:0])
    config = self_trained(data, config, data.pairs, data.pairs[:0], seed)
    return Choice("shared keys", config, [])


def _check_order(source: Space, target: Space) -> None:
    for side, space in (("source", source), ("target", target)):
        if not space.origin.by_frequency:
            raise ValueError(
                f"{space.origin.name} is in alphabetical order, and a fit with no dictionary needs "
                "to know which words are frequent: give word pairs or plenty of parallel text, "
                f"list the words by frequency as {side}_words or, for a spaCy pipeline, install "
                "wordfreq (the wordfreq extra)."
            )


def _from_structure(data: TrainingData, method: str, seed: int) -> Choice:
    """A map always agrees with the pairs that it induced, so their frequencies choose the map."""
    clouds = data.source, data.target
    seeds, found = seeds_from_structure(*clouds, np.random.default_rng(seed))
    forms = CLOSED_FORMS[method][:2][::-1]  # the whitening for noisy spaces wins a tie
    configs = [MapConfig(*form, known=seeds[:0], induced=seeds) for form in forms]
    if not found:
        return Choice("structure", configs[0], [], False)
    induced = [self_learn(config.closed_form, *clouds, seeds, seeds[:0]) for config in configs]
    best = int(np.argmax(list(map(rank_agreement, induced))))
    return Choice(
        "structure", self_trained(data, configs[best], induced[best], seeds[:0], seed), []
    )
