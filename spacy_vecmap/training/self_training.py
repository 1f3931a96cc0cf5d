"""Self-learning that ends with the ranker choosing the pairs.

Mutual neighbours repeat the map's own mistakes. The ranker also weighs spelling and frequency, so
its surest answers, as pseudo-labels, teach a map something that it did not know.
"""

from dataclasses import replace

import numpy as np

from spacy_vecmap.model import features
from spacy_vecmap.model.reranker import Calibration, Ranker, Reranker
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.numerics.search import Neighbours
from spacy_vecmap.numerics.self_learning import self_learn
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.training.data import TrainingData
from spacy_vecmap.training.mapping import MapConfig
from spacy_vecmap.training.reranker import learn
from spacy_vecmap.training.shortlists import LabelledShortlists, Shortlister, UnlabelledShortlists

MIN_INDUCED = 150  # pairs; fewer cannot teach the ranker
ENOUGH_KNOWN = 100  # pairs; with fewer, what it learns from induced ones stands almost alone
WEAK_PAIRS, TEACHING_PAIRS = 500, 3000  # for a weak map, and the most that are labelled under it
ASKED_WORDS, KEPT_SHARE = 22_000, 0.4  # asking more words and keeping fewer gives cleaner pairs
CHOOSING_UNITS = 8  # hidden, in the ranker that chooses them
STARTING_WEIGHT = 20.0  # of CSLS, where known pairs will teach the ranker more about geometry
SURENESS = Calibration(np.array([[-2, 0.5, 0, 4, 0, 0, 0]] * 2), 1.0, 1.0)
"""A clear lead on the shortlist, and a high cosine. Only the order of these scores matters."""


def self_trained(
    data: TrainingData, config: MapConfig, seeds: np.ndarray, known: np.ndarray, seed: int
) -> MapConfig:
    """The config with pairs grown from these, and with what they teach the ranker.

    One search finds the pseudo-labels. Its map does without known pairs if it can, so that they
    teach as held-out words would. Seeds are only guesses: they start the first round, and no more.
    """
    mutual = self_learn(config.closed_form, data.source, data.target, seeds, known)
    if len(mutual) < MIN_INDUCED:
        return replace(config, induced=mutual)

    others = mutual[~np.isin(mutual[:, 0], known[:, 0])]
    grown = replace(config, known=known, induced=mutual)
    taught = others if len(others) >= len(known) else grown.pairs()
    shortlister = Shortlister.of(data, grown, config.closed_form(data.source, data.target, taught))
    asked = shortlister.unlabelled(ASKED_WORDS, known[:, 0])

    def by_form(induced: np.ndarray) -> Ranker:
        """Geometry found these pairs, so they can teach only what frequency and spelling add."""
        parts = (
            [asked.labelled(induced)] if has_teacher else _by_weak_map(shortlister, induced, seed)
        )
        names = features.FREQUENCY + features.SPELLING + features.SHAPE
        return learn(Ranker.geometric(0), parts, seed, names)

    has_teacher = len(known) >= ENOUGH_KNOWN
    prior = Ranker.geometric() + by_form(mutual)
    ranker = prior + learn(prior, [asked.labelled(known)], seed, units=CHOOSING_UNITS)
    induced = pseudo_labels(shortlister, asked, ranker, KEPT_SHARE, len(mutual))
    if len(known):  # or else the ranker's own answers would only harden its mistakes
        start = Ranker.geometric(STARTING_WEIGHT) if has_teacher else Ranker.geometric()
        prior = start + by_form(induced)
    return replace(config, induced=induced, prior=prior)


def pseudo_labels(
    shortlister: Shortlister,
    asked: UnlabelledShortlists,
    ranker: Ranker,
    share: float,
    at_least: int = 0,
) -> np.ndarray:
    """The ranker's surest first answers, as pairs."""
    reranker = Reranker(ranker, SURENESS, shortlister.data.reference_spellings)
    found = Neighbours.joined(thread_map(reranker.ranked, asked.blocks))
    count = max(int(share * min(len(asked.words), len(shortlister.selection))), at_least)
    surest = np.argsort(-found.scores[:, 0], kind="stable")[:count]
    pairs = np.column_stack([asked.words[surest], found.rows[surest, 0]])
    return pairs[pairs[:, 1] != NO_ROW]


def _by_weak_map(
    shortlister: Shortlister, induced: np.ndarray, seed: int
) -> list[LabelledShortlists]:
    """Shortlists that geometry's choice does not always lead.

    Under the map that found the pairs, the ranker would learn that map's taste in word forms, and
    with few known pairs nothing corrects it.
    """
    data, config = shortlister.data, shortlister.config
    induced = np.random.default_rng(seed).permutation(induced)
    few, others = np.split(induced, [min(WEAK_PAIRS, len(induced) // 2)])
    weak = config.closed_form(data.source, data.target, few)
    halves = np.array_split(others[: min(TEACHING_PAIRS, len(data.source) // 6 + MIN_INDUCED)], 2)
    return thread_map(lambda pairs: shortlister.labelled(data.fold(pairs), weak), halves)
