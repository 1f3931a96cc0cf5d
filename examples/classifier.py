"""Train a classifier on German vectors, and apply it to English text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spacy_vecmap import load_sample

SUBJECTS = {
    "animals": {"dog", "dogs", "horse", "horses", "cat", "bird"},
    "music": {"guitar", "band", "singing", "sings", "drums", "musician"},
    "water": {"beach", "ocean", "lake", "river", "pool", "boat"},
    "food": {"food", "eating", "cooking", "kitchen", "restaurant", "meal"},
    "cycling": {"bike", "bicycle", "bikes", "bicycles", "cyclist", "biker"},
}


def subject(caption: str) -> str | None:
    """A label by keyword, for corpora that have none. The benchmark uses it on multi30k."""
    words = set(caption.lower().rstrip(".").split())
    found = [name for name, keywords in SUBJECTS.items() if words & keywords]
    return found[0] if len(found) == 1 else None


def train(vectors: Sequence[np.ndarray], labels: Sequence[str]) -> Callable[[Any], np.ndarray]:
    """Ridge regression onto the labels. Each batch is centred, as two languages' means differ."""

    def prepared(batch: Any) -> np.ndarray:
        centred = np.asarray(batch) - np.mean(batch, axis=0)
        return centred / np.linalg.norm(centred, axis=1, keepdims=True)

    x, (names, numbers) = prepared(vectors), np.unique(labels, return_inverse=True)
    y = np.eye(len(names))[numbers]
    weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ (y - y.mean(axis=0)))
    return lambda batch: names[(prepared(batch) @ weights + y.mean(axis=0)).argmax(axis=1)]


def main() -> None:
    sample = load_sample()
    sample.nlp.add_pipe("vecmap").fit(sample.german, sample.pairs)
    german = {
        "food": ["Wir essen Brot mit Käse", "Die Suppe ist heiß", "Er möchte Kuchen und Kaffee"],
        "politics": [
            "Die Regierung plant ein Gesetz",
            "Die Partei gewinnt die Wahl",
            "Der Minister spricht im Parlament",
        ],
        "sport": [
            "Die Mannschaft gewinnt das Spiel",
            "Der Trainer lobt die Spieler",
            "Ein Tor in der Saison",
        ],
    }
    vectors = [
        sample.german.get_mean_vector(text.split()) for texts in german.values() for text in texts
    ]
    classify = train(vectors, [label for label, texts in german.items() for _ in texts])
    english = [
        "She cooked rice and chicken",
        "Voters elected a new senator",
        "The coach left the league",
    ]
    for text, label in zip(
        english, classify([sample.nlp(text)._.mapped_vector for text in english]), strict=True
    ):
        print(f"{label:10}{text}")


if __name__ == "__main__":
    main()
