"""L-BFGS (Nocedal 1980) with a backtracking line search.

SciPy's holds Python's lock, and brings a second BLAS whose idle threads spin against NumPy's.
Fits that ran side by side were many times slower for it.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From weights to the loss and its gradient."""

MEMORY = 5  # steps; a longer memory is slower, and no better
SETTLED = 1e-7  # of the loss: a smaller gain is float32's rounding
SHORTEST_STEP, SUFFICIENT = 1e-6, 1e-4  # and the share of its promised gain that a step must bring


def minimise(objective: Objective, start: np.ndarray, iterations: int) -> np.ndarray:
    weights, history = start, deque[tuple[np.ndarray, np.ndarray]](maxlen=MEMORY)
    loss, gradient = objective(weights)
    for _ in range(iterations):
        step = -_by_inverse_hessian(gradient, history)
        promised, length = -float(gradient @ step), 1.0
        if promised <= SETTLED * abs(loss):
            break
        while True:
            new_loss, new_gradient = objective(weights + length * step)
            if new_loss <= loss - SUFFICIENT * length * promised:
                break
            if (length := length / 3) < SHORTEST_STEP:
                return weights
        step, change = length * step, new_gradient - gradient
        if step @ change > 0:  # or the loss is not convex here, and the step tells nothing
            history.append((step, change))
        weights, loss, gradient = weights + step, new_loss, new_gradient
    return weights


def _by_inverse_hessian(
    gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """The two-loop recursion, over steps s and the changes y of the gradient that they made."""
    if not history:
        return gradient / max(float(np.linalg.norm(gradient)), 1.0)
    q, alphas = gradient.copy(), []
    for s, y in reversed(history):
        alphas.append(s @ q / (s @ y))
        q -= alphas[-1] * y
    s, y = history[-1]
    q *= s @ y / (y @ y)
    for (s, y), alpha in zip(history, reversed(alphas), strict=True):
        q += (alpha - y @ q / (s @ y)) * s
    return q
