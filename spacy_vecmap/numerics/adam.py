"""Adam (Kingma and Ba 2015) for one array."""

import numpy as np


class Adam:
    """Updates `weights` in place.

    With `shared_scale` all weights share one second moment, so a step keeps the gradient's
    direction. That overfits less when there are only a few steps from a good start.
    """

    def __init__(
        self, weights: np.ndarray, momentum: float = 0.9, shared_scale: bool = False
    ) -> None:
        self.weights, self.momentum, self.shared_scale = weights, momentum, shared_scale
        self.first, self.second, self.steps = np.zeros_like(weights), np.zeros(1, weights.dtype), 0

    def step(self, gradient: np.ndarray, rate: float) -> None:
        self.steps += 1
        square = np.square(gradient).mean() if self.shared_scale else np.square(gradient)
        self.first += (1 - self.momentum) * (gradient - self.first)
        self.second = self.second + 0.001 * (square - self.second)
        deviation = np.sqrt(self.second / (1 - 0.999**self.steps)) + 1e-8
        self.weights -= rate / (1 - self.momentum**self.steps) * self.first / deviation
