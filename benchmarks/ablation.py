"""What each step adds, on a quarter of the training words that is kept out of the fit."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.measuring import percent, row, table
from benchmarks.tasks import pairs, space
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.ranking import examiner, features, induction, learning, model, start


def without(group: tuple[str, ...]) -> Any:
    """The ranker gives a feature that never varies no weight."""
    real = features.gather_evidence

    def gather_evidence(*arguments: Any) -> features.Evidence:
        evidence = real(*arguments)
        evidence.values[..., [features.NAMES.index(name) for name in group]] = 0
        return evidence

    return patch.object(model, "gather_evidence", gather_evidence)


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
        ("without self-learning", {}, patch.object(start, "SELF_LEARNING_BELOW", 0)),
        ("without the ranker's pairs", {}, patch.object(induction, "MIN_INDUCED", 10**9)),
        ("without the ranker's own answers", {}, patch.object(examiner, "OWN_WORDS", 0)),
        ("without frequency", {}, without(features.FREQUENCY)),
        ("without spelling", {}, without(features.SPELLING + features.RIVALRY)),
        ("without competition", {}, without(("margin", "lead", *features.RIVALRY))),
        ("without endings", {}, patch.object(learning, "ENDING_PENALTY", 1e3)),
        ("without the hidden layer", {}, patch.object(learning, "HIDDEN_UNITS", 0)),
    ]
    for label, settings, change in steps:
        with change:
            fits = (
                (TranslationMatrix(space("en"), target, train, **settings), test)
                for target, train, test in tasks
            )
            row(label, *(percent(matrix.evaluate(test).precision_at[1]) for matrix, test in fits))
