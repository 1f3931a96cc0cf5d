"""What each step adds, on a quarter of the training words that is kept out of the fit."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.measuring import percent, row, table
from benchmarks.tasks import pairs, space
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.model import features
from spacy_vecmap.training import choice, reranker, self_training


def without(group: tuple[str, ...]) -> Any:
    """The ranker gives a feature that never varies no weight."""
    real = features.Features.of

    def of(*arguments: Any) -> features.Features:
        found = real(*arguments)
        found.values[..., [features.NAMES.index(name) for name in group]] = 0
        return found

    return patch.object(features.Features, "of", of)


def without_endings() -> Any:
    real = features._ending_slots
    return patch.object(features, "_ending_slots", lambda *words: 0 * real(*words))


def run(data: Path) -> None:
    tasks = []
    for language, size in (("de", "5k"), ("ru", "1k")):
        test = pairs(data / f"xling/en-{language}.train-5k.tsv")[2::4]
        given, held = pairs(data / f"xling/en-{language}.train-{size}.tsv"), {a for a, _ in test}
        tasks.append((space(language), [pair for pair in given if pair[0] not in held], test))

    table(
        "Ablation, P@1 on held-out training words",
        "Setting",
        "en-de, 3,750 pairs",
        "en-ru, 750 pairs",
    )
    steps: list[tuple[str, dict[str, str], Any]] = [
        (f"`{method}`, `{retrieval}`", {"method": method, "retrieval": retrieval}, nullcontext())
        for method, retrieval in (
            ("least_squares", "cosine"),
            ("whitened", "cosine"),
            ("whitened", "csls"),
            ("contrastive", "csls"),
            ("least_squares", "reranked"),
            ("whitened", "reranked"),
            ("contrastive", "reranked"),
            ("auto", "auto"),
        )
    ]
    steps += [
        ("without self-learning", {}, patch.object(choice, "SELF_LEARNING_BELOW", 0)),
        ("without the ranker's pairs", {}, patch.object(self_training, "MIN_INDUCED", 10**9)),
        ("without frequency", {}, without(features.FREQUENCY)),
        ("without spelling", {}, without(features.SPELLING + features.RIVALRY)),
        ("without competition", {}, without(("margin", "lead", *features.RIVALRY))),
        ("without endings", {}, without_endings()),
        ("without the hidden layer", {}, patch.object(reranker, "HIDDEN_FROM", 10**9)),
    ]
    for label, settings, change in steps:
        with change:
            fits = (
                (TranslationMatrix(space("en"), target, train, **settings), test)
                for target, train, test in tasks
            )
            row(label, *(percent(matrix.evaluate(test).precision_at[1]) for matrix, test in fits))
