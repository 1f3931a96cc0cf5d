"""The W behind `transform`, which has to work against the target's vectors as they are."""

from collections.abc import Callable
from functools import partial

import numpy as np

from spacy_vecmap.numerics import contrastive, solvers
from spacy_vecmap.numerics.linear import Cloud, unit
from spacy_vecmap.numerics.search import top_k
from spacy_vecmap.ranking.problem import POOL, Problem, Quiz
from spacy_vecmap.ranking.recipes import CONTRASTIVE_FROM, reciprocal_rank

RARE_NEGATIVES = 30_000
EXACT = 0.97  # mean reciprocal rank of a closed form that training could only blur


def fit_one_sided(
    problem: Problem,
    pairs: np.ndarray,
    quiz: Quiz | None,
    teacher: Callable[[], np.ndarray] | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """The best closed form on the quiz, or softmax training, at the target's scale.

    The teacher gives the pairs to train on: the finished map knows more than the dictionary does.
    """
    source, target = problem.source, problem.target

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

    starts: list[Callable[[np.ndarray], np.ndarray]] = [
        partial(regression, strength=1e-5),
        partial(regression, strength=0.5),
        rotation,
    ]
    scores = [score(start(quiz.unseen(pairs)), quiz) for start in starts] if quiz else [0, 0, 0.1]
    w = starts[int(np.argmax(scores))](pairs)
    if teacher and len(pairs) >= CONTRASTIVE_FROM and max(scores) < EXACT:
        taught = teacher()
        # Rare spellings crowd around a word, and a plain cosine has no other defence against them.
        space = problem.target_words.space
        rare = space.vectors(slice(POOL, None, len(space) // RARE_NEGATIVES + 1))
        wider = Cloud(np.vstack([target.raw, rare]))
        trained = contrastive.refine_one_sided(rotation(taught), source, wider, taught, rng)
        if not quiz or score(trained, quiz) >= score(w, quiz):
            w = trained
    x, z = source.raw[pairs[:, 0]], target.raw[pairs[:, 1]]
    return w * (np.linalg.norm(z, axis=1).sum() / (np.linalg.norm(x @ w, axis=1).sum() + 1e-30))
