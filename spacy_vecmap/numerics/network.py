"""A scorer with one hidden layer, and the listwise loss that trains it."""

from typing import NamedTuple

import numpy as np

EXCLUDED = np.float32(-1e4)
"""The logit of a place that holds no candidate."""


class Network(NamedTuple):
    """x·linear + relu(x·hidden + bias)·output"""

    linear: np.ndarray  # (features,)
    hidden: np.ndarray  # (features, units)
    bias: np.ndarray  # (units,)
    output: np.ndarray  # (units,)

    @classmethod
    def without_units(cls, linear: np.ndarray) -> "Network":
        return cls(linear, linear[:, None][:, :0], linear[:0], linear[:0])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x @ self.linear + self.units(x) @ self.output

    def units(self, x: np.ndarray) -> np.ndarray:
        units = x @ self.hidden
        units += self.bias
        return np.maximum(units, 0, out=units)

    def __add__(self, other: "Network") -> "Network":  # type: ignore[override]
        """The network whose output is the sum of the two's."""
        joined = (np.concatenate(parts, -1) for parts in zip(self[1:], other[1:], strict=True))
        return Network(self.linear + other.linear, *joined)

    def gradient(self, x: np.ndarray, units: np.ndarray, d_output: np.ndarray) -> "Network":
        """By the weights, for x (n, features), its units (n, units) and the gradient (n,)."""
        active = (units > 0).astype(x.dtype)
        d_bias = d_output @ active
        d_hidden = x.T @ np.multiply(active, d_output[:, None], out=active)
        return Network(d_output @ x, d_hidden * self.output, d_bias * self.output, d_output @ units)

    def on_raw_features(self, mean: np.ndarray, scale: np.ndarray) -> "Network":
        """This network of (x − mean)·scale as one of x, but for a constant."""
        hidden = self.hidden * scale[:, None]
        return Network(self.linear * scale, hidden, self.bias - mean @ hidden, self.output)


def bilinear(vectors: np.ndarray, contexts: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """context·metric·vector, for vectors (n, k, width) and contexts (n, context width)."""
    return (vectors @ (contexts @ metric)[..., None])[..., 0]


def listwise_loss(logits: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each list's softmax cross-entropy, where any right place will do, and its gradient."""
    p = softmax(logits)
    chances = (p * right).sum(axis=1, keepdims=True)
    return -np.log(chances[:, 0]), p - p * right / chances


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))
    return powers / powers.sum(axis=1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2
