"""The W behind `transform`, which has to work against the target's vectors as they are."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from spacy_vecmap.model.reranker import Ranker
from spacy_vecmap.numerics import contrastive, solvers
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.numerics.search import top_k
from spacy_vecmap.training.data import Fold, TrainingData, gain, rank_agreement
from spacy_vecmap.training.mapping import ranks_of
from spacy_vecmap.training.self_training import pseudo_labels
from spacy_vecmap.training.shortlists import Shortlister

TRAINED_FROM = 200  # pairs; training would only memorise fewer
GUARD_WORDS = 300  # that W never trains on: enough to show harm, and too few to be missed
ASKED_WORDS, KEPT_SHARE = 14_000, 0.6  # for pseudo-labels; asking more gains W nothing
TEXT_WORDS = 10_000  # which make up nearly all of an average text


def fit_transform(
    shortlister: Shortlister, folds: list[Fold], ranker: Ranker | None, seed: int
) -> np.ndarray:
    """The best closed form on held-out words, at the target's scale.

    Given a ranker to add pairs, softmax training replaces it if that does better on those words.
    """
    data, config = shortlister.data, shortlister.config
    pairs, guard, best = config.pairs(), None, 0
    forms: list[Callable[..., np.ndarray]] = [
        _rotation,
        partial(_regression, 1e-5),
        partial(_regression, 0.5),
    ]
    if folds:
        guard = data.fold(
            data.all_pairs[np.isin(data.all_pairs[:, 0], folds[0].rows[:GUARD_WORDS])]
        )
        ranks = [_ranks(data, form(data, config.pairs(guard)), guard) for form in forms]
        best = int(np.argmax(np.sum(ranks, axis=1)))
    is_trained = False
    if ranker and len(pairs) >= TRAINED_FROM:
        w = _trained(shortlister, guard, ranker, seed)
        is_trained = not guard or gain(ranks[best], _ranks(data, w, guard)) > 0
    w = _centred_on_text(w, data, rank_agreement(pairs)) if is_trained else forms[best](data, pairs)
    x, z = data.source.raw[pairs[:, 0]], data.target.raw[pairs[:, 1]]
    return w * (np.linalg.norm(z, axis=1).sum() / (np.linalg.norm(x @ w, axis=1).sum() + 1e-30))


def _rotation(data: TrainingData, pairs: np.ndarray) -> np.ndarray:
    return solvers.procrustes(data.source, data.target, pairs).source.matrix


def _regression(strength: float, data: TrainingData, pairs: np.ndarray) -> np.ndarray:
    x, z = data.source.raw[pairs[:, 0]], data.target.raw[pairs[:, 1]]
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    return solvers.ridge_regression(x / lengths, z / lengths, strength)


def _ranks(data: TrainingData, w: np.ndarray, fold: Fold) -> np.ndarray:
    return ranks_of(data, fold, lambda x, z: top_k(unit(x @ w), unit(z), 10).rows)


def _trained(shortlister: Shortlister, guard: Fold | None, ranker: Ranker, seed: int) -> np.ndarray:
    data, config = shortlister.data, shortlister.config
    if not len(config.induced):  # the ranker knows more than W can learn from the pairs alone
        frequent = shortlister.frequent()
        asked = frequent.unlabelled(ASKED_WORDS)
        config = replace(config, induced=pseudo_labels(frequent, asked, ranker, KEPT_SHARE))
    pairs, space, count = config.pairs(guard), data.target_words.space, data.target_words.count
    rng = np.random.default_rng(seed)

    def rare(most: int) -> np.ndarray:
        """Rare spellings crowd around a word, and a plain cosine has no other defence."""
        size = most * (len(space) - count) // len(space)
        return space.vectors(rng.integers(count, len(space), size))

    start = _rotation(data, pairs)
    return contrastive.refine_one_sided(start, data.source, data.target, pairs, rng, rare)


def _centred_on_text(w: np.ndarray, data: TrainingData, trust: float) -> np.ndarray:
    """The least change to W that turns the source's average text towards the target's.

    Training tells words apart and ignores what they share, which is most of a text's mean vector.
    Zipf's law stands in for the text, as far as `trust` says that the tables' orders are alike.
    """
    count = min(data.source_words.count, data.target_words.count, TEXT_WORDS)
    if count < 10 * data.source.width:  # too few words to tell what would change them least
        return w
    x, z, zipf = data.source.raw[:count], data.target.raw[:count], 1 / np.arange(2, count + 2)
    mapped, wanted = zipf @ x @ w, unit(zipf @ z)
    direction = solvers.ridge_regression(x, zipf, 1e-3)
    change = np.outer(direction / (zipf @ x @ direction), np.linalg.norm(mapped) * wanted - mapped)
    return (w + trust * change).astype(np.float32)
