"""Ten times the candidates, the pairs and the tokens."""

from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import spacy

from benchmarks.measuring import measure, row, seconds, table
from benchmarks.tasks import CANDIDATES, PIPELINES, lines, pairs, space
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.space import Space


def run(data: Path) -> None:
    source, target, train = space("en"), space("de"), pairs(data / "xling/en-de.train-5k.tsv")
    words, matrix = source.words(32_000)[-2000:], TranslationMatrix(source, target)
    table(
        "Ten times the input",
        "Work",
        "Usual",
        "Ten times",
        "Ratio",
        "Memory above inputs",
    )

    def compare(label: str, usual: float, work: Any) -> None:
        cost = measure(work)
        row(
            label,
            f"{usual:.2f} s",
            f"{cost.seconds:.2f} s",
            f"{cost.seconds / usual:.1f}×",
            f"{cost.gigabytes:.2f} GB",
        )

    fit = seconds(lambda: matrix.train(train))
    search = seconds(lambda: matrix.translate(words, 10), 3)
    large = TranslationMatrix(source, two_million(target))
    compare("Fit, 2,000,000 candidates", fit, lambda: large.train(train))
    compare("2,000 words among them", search, lambda: large.translate(words, 10))
    large = TranslationMatrix(source, target)
    induced = [(a, b) for a, b, _ in matrix.dictionary(0.0, 5000)]
    compare(f"Fit, {len(induced):,} pairs", fit, lambda: large.train(induced))

    nlp = spacy.blank("en", vocab=spacy.load(PIPELINES["en"]).vocab)
    pipe: Any = nlp.add_pipe("vecmap")
    pipe.matrix = matrix
    captions, resident = lines(data / "multi30k/train.en.gz"), []

    def stream(millions: int) -> None:
        """Every caption ends in a new word. A caption has 14 tokens."""
        texts = (f"{text} w{len(resident)}x{i}q" for i, text in enumerate(cycle(captions)))
        for _ in range(millions * 10):
            with nlp.memory_zone():
                for _ in nlp.pipe(islice(texts, 7150)):
                    pass
            resident.append(psutil.Process().memory_info().rss / 1e9)

    stream(1)
    compare("10,000,000 tokens, blank pipeline", seconds(lambda: stream(1)), lambda: stream(10))
    print(
        f"\nResident memory: {resident[29]:.2f} GB after a tenth of that stream, "
        f"{resident[-1]:.2f} GB at its end."
    )


def two_million(target: Space) -> Space:
    """The real 200,000, then nine noisy copies of them under other keys."""
    rng, real, keys = (
        np.random.default_rng(0),
        target.vectors(slice(CANDIDATES)),
        target.words(CANDIDATES),
    )
    table = np.tile(real, (10, 1))
    for copy in np.split(table, 10)[1:]:
        copy += rng.standard_normal(real.shape, np.float32) * real.std(axis=1, keepdims=True)
    return Space(keys + [f"{key}#{i}" for i in range(9) for key in keys], table)
