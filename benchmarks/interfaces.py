"""Every call that users make, on a small, a usual and a ten-times input."""

import gc
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import spacy

from benchmarks.measuring import python, row, seconds, table
from benchmarks.tasks import PIPELINES, keyed_vectors, lines, pairs, space
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.cli.outputs import Output
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.sides import as_space

REPEATED_BELOW = 2.5  # seconds; such a call is timed three times


def timed(label: str, unit: str, sizes: Sequence[int], work: Callable[[int], Any]) -> None:
    times = []
    for n in sizes:
        gc.collect()  # or this call would pay for the garbage of earlier ones
        first = seconds(lambda n=n: work(n))
        more = [seconds(lambda n=n: work(n)) for _ in range(2 * (first < REPEATED_BELOW))]
        times.append(statistics.median([first, *more]))
    row(label, ", ".join(f"{n:,}" for n in sizes) + f" {unit}", *(f"{1e3 * t:,.1f}" for t in times))


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        library(data, Path(scratch))
        commands(data, Path(scratch))


def library(data: Path, folder: Path) -> None:
    table("Calls, ms", "Call", "Input", "Small", "Usual", "Ten times")
    source, target, train = space("en"), space("de"), pairs(data / "xling/en-de.train-5k.tsv")
    words, test = source.words(60_000)[40_000:], pairs(data / "muse/en-de.train.txt")
    for n in (50, 5000, 50_000):
        Output(folder / f"{n}.tsv").write_table(zip(source.words(n), target.words(n), strict=True))
        for suffix in ("vec", "bin"):
            Output(folder / f"{n}.{suffix}").write_vectors(keyed_vectors(source, n))
    timed(
        "Read a dictionary", "pairs", (50, 5000, 50_000), lambda n: read_pairs(folder / f"{n}.tsv")
    )
    timed("Read text vectors", "rows", (50, 5000, 50_000), lambda n: as_space(folder / f"{n}.vec"))
    timed(
        "Read binary vectors", "rows", (50, 5000, 50_000), lambda n: as_space(folder / f"{n}.bin")
    )
    matrix = TranslationMatrix(source, target)
    timed("`train`", "pairs", (150, 500, 5000), lambda n: matrix.train(train[:n]))
    sizes = (1, 2000, 20_000)
    timed("`translate`", "words", sizes, lambda n: matrix.translate(words[:n]))
    timed("`candidates`", "words", sizes, lambda n: matrix.candidates(words[:n]))
    timed("`transform`", "vectors", sizes, lambda n: matrix.transform(source.table[:n]))
    timed("`evaluate`", "pairs", (10, 1400, 14_000), lambda n: matrix.evaluate(test[:n]))
    english, german = (lines(data / f"multi30k/train.{language}.gz") for language in ("en", "de"))
    sizes = (1, 500, 5000)
    timed(
        "`similarity`",
        "texts a side",
        sizes,
        lambda n: matrix.similarity(*([t.split() for t in side[:n]] for side in (english, german))),
    )

    nlp = spacy.load(PIPELINES["en"])
    timed(
        "`nlp.pipe` without the component", "captions", sizes, lambda n: list(nlp.pipe(english[:n]))
    )
    docs = list(nlp.pipe(english[:5000]))
    pipe: Any = nlp.add_pipe("vecmap")
    pipe.fit(PIPELINES["de"], train)
    nlp.to_disk(folder / "en_de")
    timed("`fit_context`", "captions", (10, 1000, 10_000), lambda n: pipe.fit_context(german[:n]))
    for pipe.context in ("none", "cbow", "skipgram", "rnn"):
        list(pipe.pipe(docs))  # warm the cache
        timed(
            f"The component, `{pipe.context}`",
            "captions",
            sizes,
            lambda n: list(pipe.pipe(docs[:n])),
        )
    pipe.context = "cbow"
    list(pipe.pipe(docs))
    timed("`doc._.translations`", "captions", sizes, lambda n: [d._.translations for d in docs[:n]])
    timed(
        "`token._.translations`",
        "captions",
        sizes,
        lambda n: [t._.translations for d in docs[:n] for t in d],
    )
    timed(
        "`doc._.mapped_vector`", "captions", sizes, lambda n: [d._.mapped_vector for d in docs[:n]]
    )
    timed(
        "`token._.mapped_vector`",
        "captions",
        sizes,
        lambda n: [t._.mapped_vector for d in docs[:n] for t in d],
    )
    pipe.base_forms = True
    list(pipe.pipe(docs))
    timed("The component, `base_forms`", "captions", sizes, lambda n: list(pipe.pipe(docs[:n])))
    pipe.base_forms, phrases = False, [" ".join(text.split()[1:3]) for text in english[:5000]]
    terms = [
        (f"{word} {other}", "x")
        for word, other in zip(source.words(50_000), words * 3, strict=False)
    ]
    timed("`add_terms`", "phrases", (5, 5000, 50_000), lambda n: pipe.add_terms(terms[:n]))
    pipe.add_terms(dict.fromkeys(phrases, "x"))
    list(pipe.pipe(docs))
    timed("The component, a phrase in each", "captions", sizes, lambda n: list(pipe.pipe(docs[:n])))
    both = list(zip(english, german, strict=True))
    timed(
        "`train(parallel=...)`",
        "captions",
        (30, 2900, 29_000),
        lambda n: matrix.train(parallel=both[:n]),
    )
    table("Whole operations, s", "Operation", "Time")
    row("`matrix.save`", f"{seconds(lambda: matrix.save(folder / 'map')):.1f}")
    row(
        "`TranslationMatrix.load`", f"{seconds(lambda: TranslationMatrix.load(folder / 'map')):.1f}"
    )
    row(
        "`from spacy_vecmap import TranslationMatrix`",
        f"{seconds(lambda: python('-c', 'from spacy_vecmap import TranslationMatrix')):.1f}",
    )


def commands(data: Path, folder: Path) -> None:
    pipeline, sides = folder / "en_de", (PIPELINES["en"], PIPELINES["de"])
    train, corpus = ("--pairs", data / "xling/en-de.train-5k.tsv"), folder / "captions.txt"
    corpus.write_text("\n".join(lines(data / "multi30k/train.en.gz")[:10_000]), "utf-8")
    for label, *arguments in (
        ("--help", "--help"),
        ("translate, a rare word", "translate", pipeline, "marzipan"),
        ("evaluate, 2,000 pairs", "evaluate", pipeline, data / "xling/en-de.test.tsv"),
        (
            "annotate, 10,000 captions",
            "annotate",
            pipeline,
            corpus,
            "--output",
            folder / "one.jsonl",
        ),
        (
            "annotate, the same with --processes 2",
            "annotate",
            pipeline,
            corpus,
            "--processes",
            2,
            "--output",
            folder / "two",
        ),
        ("export, a dictionary", "export", pipeline, "--output", folder / "out.tsv"),
        ("export, all vectors", "export", pipeline, "--output", folder / "out.bin"),
        ("audit, 5,000 pairs", "audit", *sides, *train),
        (
            "vectors, 10,000 captions",
            "vectors",
            corpus,
            "--lang",
            "en",
            "--output",
            folder / "out.vec",
        ),
        ("plot", "plot", pipeline, "--output", folder / "out.png"),
    ):
        row(
            f"`spacy-vecmap` {label}",
            f"{seconds(lambda a=arguments: python('-m', 'spacy_vecmap', *a)):.1f}",
        )
