"""Word translation with default settings, beside gensim."""

from pathlib import Path

import numpy as np

from benchmarks.measuring import percent, row, table
from benchmarks.tasks import CANDIDATES, Gensim, answers_of, keyed_vectors, pairs, precision, space
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.dictionary import Pair
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.numerics.search import top_k

TASKS = [
    ("en-de", "xling 5k"),
    ("en-de", "xling 1k"),
    ("en-de", "none"),
    ("en-de", "muse"),
    ("en-ru", "xling 5k"),
    ("ja-en", "muse"),
    ("en-fr", "xling 5k"),
    ("en-es", "muse"),
    ("en-fi", "xling 5k"),
    ("en-ja", "muse"),
]


def task(data: Path, languages: str, dictionary: str) -> tuple[list[Pair] | None, list[Pair]]:
    if dictionary == "muse":
        return pairs(data / f"muse/{languages}.train.txt"), pairs(
            data / f"muse/{languages}.test.txt"
        )
    train = (
        None
        if dictionary == "none"
        else pairs(data / f"xling/{languages}.train-{dictionary[-2:]}.tsv")
    )
    return train, pairs(data / f"xling/{languages}.test.tsv")


def run(data: Path) -> None:
    table(
        "Word translation, %",
        "Task",
        "Dictionary",
        "gensim P@1",
        "P@1",
        "P@10",
        "Calibration error",
    )
    for languages, dictionary in TASKS:
        source, target = map(space, languages.split("-"))
        train, test = task(data, languages, dictionary)
        peer = train and percent(
            precision(Gensim(source, target, train).translate(list(answers_of(test))), test)
        )
        matrix = TranslationMatrix(source, target)
        matrix.train(train)
        result = matrix.evaluate(test)
        scores = percent(result.precision_at[1]), percent(result.precision_at[10])
        row(languages, dictionary, peer or "cannot", *scores, f"{result.calibration_error:.3f}")
        if (languages, dictionary) == TASKS[0]:
            main, main_test = matrix, test

    result = main.evaluate(main_test)
    table("Confidence and transform, en-de xling 5k", "Measure", "Result")
    half = next(threshold for threshold in result.thresholds if threshold.coverage >= 0.499)
    row("Precision of the more confident half, %", percent(half.precision))
    row("P@1 of `transform` and a plain cosine, %", percent(plain_cosine(main, main_test)))
    scrambled(main_test)


def plain_cosine(matrix: TranslationMatrix, test: list[Pair]) -> float:
    source, target = space("en"), space("de")
    known = {word: found.vector for word in answers_of(test) if (found := source.find(word))}
    mapped, keys = matrix.transform(np.array(list(known.values()))), target.words(CANDIDATES)
    rows = top_k(mapped, unit(target.vectors(slice(CANDIDATES))), 1).rows[:, 0]
    return precision({word: [keys[row]] for word, row in zip(known, rows, strict=True)}, test)


def scrambled(test: list[Pair]) -> None:
    german = keyed_vectors(space("de"))
    codes = [f"#{code:x}" for code in np.random.default_rng(0).permutation(len(german))]
    names = dict(zip(codes, german.index_to_key, strict=True))
    matrix = TranslationMatrix(space("en"), Space(codes, german.vectors))
    report = matrix.train()
    found = {
        word: [names[c] for c in codes]
        for word, codes in matrix.translate(answers_of(test), 10).items()
    }
    table("No dictionary and scrambled German keys", "Started from", "P@1", "P@10")
    scores = (percent(precision(found, test, k)) for k in (1, 10))
    row(report.started_from, *scores)
