"""The token ranker's networks, and the default weights that ship in the package."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from spacy_vecmap.model.translator import Translator
from spacy_vecmap.numerics.network import Network
from spacy_vecmap.saving.schema import TOKEN_NETWORK

WEIGHTS = Path(__file__).with_name("weights.npz")
"""Made by scripts/make_weights.py. The NOTICE beside it credits their data."""

NETWORKS = ("word", "cbow", "skipgram")

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class NamedNetwork:
    names: list[str]
    network: Network
    metric: np.ndarray | None = None
    """Between a context and a candidate, in one map's shared space. It adds to their cosine."""

    def __call__(self, candidates: Columns, lists: Columns, owners: np.ndarray) -> np.ndarray:
        """The logits of m candidates, from their own columns (m,) and those of their lists.

        Double precision hides how the batch was summed. A feature with no weights is ignored.
        """
        own, shared = (self._products(columns) for columns in (candidates, lists))
        units = own[:, 1:] + (shared[:, 1:] + self.network.bias)[owners]
        return own[:, 0] + np.maximum(units, 0, out=units) @ self.network.output.astype(float)

    def __add__(self, other: "NamedNetwork") -> "NamedNetwork":
        names = list(dict.fromkeys(self.names + other.names))
        return NamedNetwork(names, self._over(names) + other._over(names))

    def _over(self, names: list[str]) -> Network:
        """The same function of more features."""
        rows = [self.names.index(name) if name in self.names else -1 for name in names]
        linear, hidden = (np.concatenate([a, 0 * a[:1]])[rows] for a in self.network[:2])
        return self.network._replace(linear=linear, hidden=hidden)

    def _products(self, columns: Columns) -> np.ndarray:
        used = [i for i, name in enumerate(self.names) if name in columns]
        planes = np.array([columns[self.names[i]] for i in used], float)
        return planes.T @ np.column_stack([self.network.linear, self.network.hidden])[used]


Networks = dict[str, NamedNetwork]
"""`word` scores a token by itself. `cbow` and `skipgram` each add what its context says."""


@cache
def default_networks() -> Networks:
    with np.load(WEIGHTS, allow_pickle=False) as arrays:
        return {
            name: NamedNetwork(
                arrays[f"{name}.names"].item().decode().split(),
                Network(*(arrays[f"{name}.{part}"].astype(np.float32) for part in Network._fields)),
            )
            for name in NETWORKS
        }


def networks_of(translator: Translator) -> Networks:
    """Those that were trained with this map, or else the default ones."""
    return {
        name: NamedNetwork(own["names"], Network(*map(own.get, Network._fields)), own["metric"])
        for name, own in (translator.token_ranker or {}).items()
    } or default_networks()


def with_networks(translator: Translator, networks: Networks) -> Translator:
    fields = {name: vars(named) | named.network._asdict() for name, named in networks.items()}
    plain = {name: {k: own[k] for k in TOKEN_NETWORK.split()} for name, own in fields.items()}
    return replace(translator, token_ranker=plain)
