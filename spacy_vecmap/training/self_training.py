"""Self-learning that ends with the ranker choosing the pairs.

Mutual neighbours repeat the map's own mistakes. The ranker also weighs spelling and frequency, so
its surest answers, as pseudo-labels, teach a map something that it did not know.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from spacy_vecmap.model import features
from spacy_vecmap.model.reranker import Calibration, Ranker, Reranker
from spacy_vecmap.model.translator import in_blocks
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.numerics.search import QUERIES_PER_BLOCK
from spacy_vecmap.numerics.self_learning import self_learn
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.training.data import Fold, TrainingData
from spacy_vecmap.training.mapping import MapConfig
from spacy_vecmap.training.reranker import learn
from spacy_vecmap.training.shortlists import Shortlister

MIN_INDUCED, TEACHING_PAIRS = 150, 3000  # the fewest that teach the ranker, and the most needed
ASKED_WORDS, KEPT_SHARE = 22_000, 0.4  # asking more words and keeping fewer gives cleaner pairs
SURENESS = Calibration(np.array([[-2, 0.5, 0, 4, 0, 0, 0]] * 2), 1.0, 1.0)
"""A clear lead on the shortlist, and a high cosine. Only the order of these scores matters."""


def self_trained(
    data: TrainingData, config: MapConfig, seeds: np.ndarray, folds: list[Fold], seed: int
) -> MapConfig:
    """The config with pairs grown from the seeds, and with what those teach the ranker.

    Seeds come with folds if they are known to be true. Otherwise they only start the first round.
    """
    mutual = self_learn(config.closed_form, data.source, data.target, seeds, bool(folds))
    if len(mutual) < MIN_INDUCED:
        return replace(config, induced=mutual)

    grown = replace(config, known=seeds if folds else seeds[:0], induced=mutual)
    shortlister = Shortlister.of(data, grown, grown.solve(data, seed))
    prior = _learn_from_induced(shortlister, mutual, seed)
    ranker = learn(prior, shortlister.out_of_fold(folds), seed)
    induced = pseudo_labels(shortlister, ranker, ASKED_WORDS, KEPT_SHARE, len(mutual))
    if folds:  # or else the ranker's own answers would only harden its mistakes
        prior = _learn_from_induced(shortlister, induced, seed)
    return replace(config, induced=induced, prior=prior)


def pseudo_labels(
    shortlister: Shortlister, ranker: Ranker, asked: int, share: float, at_least: int = 0
) -> np.ndarray:
    """The ranker's surest first answers for the frequent source words, as pairs."""
    data = shortlister.data
    words = list(map(data.source_words.word, range(min(asked, len(data.source)))))
    reranker = Reranker(ranker, SURENESS, data.reference_spellings)
    # An answer from beyond the ten nearest is never a sure one.
    rank = partial(reranker.rank, shortlister.retriever.rough(), shortlister.vocab, length=10)
    found = in_blocks(rank, words, QUERIES_PER_BLOCK)
    count = max(int(share * min(len(words), len(shortlister.selection))), at_least)
    surest = np.argsort(-found.scores[:, 0], kind="stable")[:count]
    pairs = np.column_stack([surest, found.rows[surest, 0]])
    return pairs[pairs[:, 1] != NO_ROW]


def _learn_from_induced(shortlister: Shortlister, induced: np.ndarray, seed: int) -> Ranker:
    """Geometry found these pairs, so they can teach only what frequency and spelling add.

    A weak map draws the shortlists, so that geometry's choice does not always lead them.
    """
    data, config = shortlister.data, shortlister.config
    induced = np.random.default_rng(seed).permutation(induced)
    few, others = np.split(induced, [min(500, len(induced) // 2)])
    weak = config.closed_form(data.source, data.target, few)
    halves = np.array_split(others[: min(TEACHING_PAIRS, len(data.source) // 6 + MIN_INDUCED)], 2)
    parts = thread_map(lambda pairs: shortlister.labelled(data.fold(pairs), weak), halves)
    names = features.FREQUENCY + features.SPELLING + features.SHAPE
    return Ranker.geometric() + learn(Ranker.geometric(0), parts, seed, names)
