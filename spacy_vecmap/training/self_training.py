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
from spacy_vecmap.training.shortlists import Shortlister, UnlabelledShortlists

MIN_INDUCED = 150  # pairs; fewer cannot teach the ranker
ASKED_WORDS, KEPT_SHARE = 22_000, 0.4  # asking more words and keeping fewer gives cleaner pairs
CHOOSING_UNITS = 8  # hidden, in the ranker that chooses them
STARTING_WEIGHT = 20.0  # of CSLS, where known pairs will teach the ranker more about geometry
SURENESS = Calibration(np.array([[-2, 0.5, 0, 4, 0, 0, 0]] * 2), 1.0, 1.0)
"""A clear lead on the shortlist, and a high cosine. Only the order of these scores matters."""


def self_trained(
    data: TrainingData, config: MapConfig, seeds: np.ndarray, are_true: bool, seed: int
) -> MapConfig:
    """The config with pairs grown from the seeds, and with what those teach the ranker.

    One search serves every step. Its map does without true seeds if it can, so that they teach as
    held-out words would. Seeds that are only guesses start the first round, and no more.
    """
    mutual = self_learn(config.closed_form, data.source, data.target, seeds, are_true)
    if len(mutual) < MIN_INDUCED:
        return replace(config, induced=mutual)

    known = seeds if are_true else seeds[:0]
    others = mutual[~np.isin(mutual[:, 0], known[:, 0])]
    grown = replace(config, known=known, induced=mutual)
    taught = others if len(others) >= len(known) else grown.pairs()
    shortlister = Shortlister.of(data, grown, config.closed_form(data.source, data.target, taught))
    asked = shortlister.unlabelled(ASKED_WORDS, known[:, 0])
    prior = Ranker.geometric() + _learn_from_induced(asked, mutual, seed)
    ranker = prior + learn(prior, [asked.labelled(known)], seed, units=CHOOSING_UNITS)
    induced = pseudo_labels(shortlister, asked, ranker, KEPT_SHARE, len(mutual))
    if are_true:  # or else the ranker's own answers would only harden its mistakes
        prior = Ranker.geometric(STARTING_WEIGHT) + _learn_from_induced(asked, induced, seed)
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


def _learn_from_induced(asked: UnlabelledShortlists, induced: np.ndarray, seed: int) -> Ranker:
    """Geometry found these pairs, so they can teach only what frequency and spelling add."""
    names = features.FREQUENCY + features.SPELLING + features.SHAPE
    return learn(Ranker.geometric(0), [asked.labelled(induced)], seed, names)
