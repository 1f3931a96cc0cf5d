"""The W behind `transform`, which has to work against the target's vectors as they are."""

from collections.abc import Callable
from functools import partial

import numpy as np

from spacy_vecmap.numerics import contrastive, solvers
from spacy_vecmap.numerics.linear import Cloud, LinearMap, unit
from spacy_vecmap.numerics.search import top_k
from spacy_vecmap.numerics.self_learning import united
from spacy_vecmap.ranking.induction import among_frequent, induced_pairs
from spacy_vecmap.ranking.problem import POOL, Problem, Quiz, rank_agreement
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.recipes import CONTRASTIVE_FROM, reciprocal_rank
from spacy_vecmap.ranking.start import Start

RARE_NEGATIVES, TEXT_WORDS = 30_000, 10_000
EXACT = 0.97  # mean reciprocal rank of a closed form that training could only blur


def fit_one_sided(
    problem: Problem,
    start: Start,
    linear: LinearMap,
    ranker: Ranker,
    method: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """The best closed form on held-out words, or softmax training, at the target's scale."""
    if method in ("least_squares", "sgd", "procrustes"):  # these leave the target as it is
        return linear.source.matrix
    source, target, pairs = problem.source, problem.target, start.pairs
    quiz = start.folds[0] if start.folds else None

    def regression(pairs: np.ndarray, strength: float) -> np.ndarray:
        x, z = source.raw[pairs[:, 0]], target.raw[pairs[:, 1]]
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        return solvers.ridge_regression(x / lengths, z / lengths, strength)

    def rotation(pairs: np.ndarray) -> np.ndarray:
        return solvers.procrustes(source, target, pairs).source.matrix

    def score(w: np.ndarray, quiz: Quiz) -> float:
        return reciprocal_rank(
            problem, quiz, lambda x: unit(x @ w), unit, lambda x, z: top_k(x, z, 10).rows
        )

    forms: list[Callable[[np.ndarray], np.ndarray]] = [
        partial(regression, strength=1e-5),
        partial(regression, strength=0.5),
        rotation,
    ]
    scores = [score(form(quiz.unseen(pairs)), quiz) for form in forms] if quiz else [0, 0, 0.1]
    w = forms[int(np.argmax(scores))](pairs)
    if method != "whitened" and len(pairs) >= CONTRASTIVE_FROM and max(scores) < EXACT:
        taught = pairs
        if not len(start.recipe.induced):  # the ranker knows more than W can learn from the pairs
            draft = among_frequent(problem, start.recipe, pairs, linear)
            taught = united(pairs, induced_pairs(draft, ranker))
        # Rare spellings crowd around a word, and a plain cosine has no other defence against them.
        space = problem.target_words.space
        rare = space.vectors(slice(POOL, None, len(space) // RARE_NEGATIVES + 1))
        wider = Cloud(np.vstack([target.raw, rare]))
        trained = contrastive.refine_one_sided(rotation(taught), source, wider, taught, rng)
        if not quiz or score(trained, quiz) >= score(w, quiz):
            w = _centred_on_text(trained, problem, rank_agreement(pairs))
    x, z = source.raw[pairs[:, 0]], target.raw[pairs[:, 1]]
    return w * (np.linalg.norm(z, axis=1).sum() / (np.linalg.norm(x @ w, axis=1).sum() + 1e-30))


def _centred_on_text(w: np.ndarray, problem: Problem, trust: float) -> np.ndarray:
    """The least change to W that turns the source's average text towards the target's.

    Training tells words apart and ignores what they share, which is most of a text's mean vector.
    Zipf's law stands in for the text, as far as `trust` says that the tables' orders are alike.
    """
    count = min(problem.source_words.count, problem.target_words.count, TEXT_WORDS)
    if count < 10 * problem.source.width:  # too few words to tell what would change them least
        return w
    x, z, zipf = problem.source.raw[:count], problem.target.raw[:count], 1 / np.arange(2, count + 2)
    mapped, wanted = zipf @ x @ w, unit(zipf @ z)
    direction = solvers.ridge_regression(x, zipf, 1e-3)
    change = np.outer(direction / (zipf @ x @ direction), np.linalg.norm(mapped) * wanted - mapped)
    return (w + trust * change).astype(np.float32)
