"""A gated recurrent unit (Cho et al. 2014) as a thinc layer whose state can also be stepped.

thinc's own LSTM runs only over whole sequences, and a beam search needs one step at a time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from thinc.api import Model, NumpyOps

Weights = dict[str, np.ndarray]


def make_gru(width: int, hidden: int, rng: np.random.Generator) -> Model:
    """(steps, batch, width) inputs to (steps, batch, width) outputs."""

    def glorot(rows: int, columns: int) -> np.ndarray:
        return rng.normal(0, np.sqrt(2 / (rows + columns)), (rows, columns)).astype(np.float32)

    params: dict[str, Any] = {
        "input": glorot(width, 3 * hidden),
        "recurrent": glorot(hidden, 3 * hidden),
        "bias": np.zeros(3 * hidden, np.float32),
        "output": glorot(hidden, width) / 4,
    }
    return Model("gru", _forward, params=params, ops=NumpyOps())


def weights_of(model: Model) -> Weights:
    return {name: np.asarray(model.get_param(name)) for name in model.param_names}


def step(weights: Weights, driven: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, ...]:
    """The next state, then its gates. `driven` is the input times its weights, plus the bias."""
    n, echo = state.shape[1], state @ weights["recurrent"]
    gates = (1 + np.tanh((driven[:, : 2 * n] + echo[:, : 2 * n]) / 2)) / 2
    reset, keep = gates[:, :n], gates[:, n:]
    new = np.tanh(driven[:, 2 * n :] + reset * echo[:, 2 * n :])
    return new + keep * (state - new), reset, keep, new, echo[:, 2 * n :]


def _forward(model: Model, inputs: np.ndarray, is_train: bool) -> tuple[np.ndarray, Callable]:
    weights, (steps, batch, width) = weights_of(model), inputs.shape
    flat = inputs.reshape(-1, width)
    driven = (flat @ weights["input"] + weights["bias"]).reshape(steps, batch, -1)
    states = np.zeros((steps + 1, batch, len(weights["recurrent"])), inputs.dtype)
    gates = []
    for t in range(steps):
        states[t + 1], *gates_now = step(weights, driven[t], states[t])
        gates.append(gates_now)
    before, after = (s.reshape(steps * batch, -1) for s in (states[:-1], states[1:]))

    def backward(d_outputs: np.ndarray) -> None:
        """The inputs are frozen vectors, so no gradient goes back to them."""
        d_outputs = d_outputs.reshape(-1, width)
        d_states = (d_outputs @ weights["output"].T).reshape(steps, batch, -1)
        d_driven, d_echo, carried = np.empty_like(driven), np.empty_like(driven), 0
        for t in reversed(range(steps)):
            reset, keep, new, echo = gates[t]
            d_state = d_states[t] + carried
            d_new = d_state * (1 - keep) * (1 - new * new)
            d_reset = d_new * echo * reset * (1 - reset)
            d_keep = d_state * (states[t] - new) * keep * (1 - keep)
            d_driven[t] = np.hstack([d_reset, d_keep, d_new])
            d_echo[t] = np.hstack([d_reset, d_keep, d_new * reset])
            carried = d_state * keep + d_echo[t] @ weights["recurrent"].T
        gradients: dict[str, Any] = {
            "input": flat.T @ d_driven.reshape(len(flat), -1),
            "recurrent": before.T @ d_echo.reshape(len(flat), -1),
            "bias": d_driven.sum(axis=(0, 1)),
            "output": after.T @ d_outputs,
        }
        for name, gradient in gradients.items():
            model.inc_grad(name, gradient)

    return (after @ weights["output"]).reshape(steps, batch, width), backward
