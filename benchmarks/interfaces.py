"""Every call that users make, on a small, a usual and a ten-times input."""

import gc
import statistics
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import spacy

from benchmarks.measuring import python, row, seconds, table
from benchmarks.tasks import PIPELINES, keyed_vectors, lines, pairs, space
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.cli.outputs import Output
from spacy_vecmap.inputs.collector import collector_paused
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.sides import as_space

IMPORT = "from spacy_vecmap import TranslationMatrix"
REPEATED_BELOW = 15  # seconds; such a call is timed three times


def median_time(work: Callable[[], Any]) -> float:
    times: list[float] = []
    while not times or (len(times) < 3 and times[0] < REPEATED_BELOW):
        gc.collect()  # or this call would pay for the garbage of earlier ones
        times.append(seconds(work))
    return statistics.median(times)


def timed(label: str, unit: str, sizes: Sequence[int], work: Callable[[int], Any]) -> None:
    times = [median_time(partial(work, n)) for n in sizes]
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
    kept = collector_paused()(lambda n: [d._.translations for d in docs[:n]])
    timed("the same, with the garbage collector off", "captions", sizes, kept)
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
    for label, work in (
        ("`matrix.save`", partial(matrix.save, folder / "map")),
        ("`TranslationMatrix.load`", partial(TranslationMatrix.load, folder / "map")),
        (f"`{IMPORT}`", partial(python, "-c", IMPORT)),
    ):
        row(label, f"{median_time(work):.1f}")


def commands(data: Path, folder: Path) -> None:
    pipeline, sides = folder / "en_de", (PIPELINES["en"], PIPELINES["de"])
    train, corpus = ("--pairs", data / "xling/en-de.train-5k.tsv"), folder / "captions.txt"
    corpus.write_text("\n".join(lines(data / "multi30k/train.en.gz")[:10_000]), "utf-8")
    annotate = "annotate", pipeline, corpus

    def command(output: str | None, *arguments: object) -> None:
        options = ("--output", Path(tempfile.mkdtemp(dir=folder), output)) if output else ()
        python("-m", "spacy_vecmap", *arguments, *options)

    for label, *arguments in (
        ("--help", None, "--help"),
        ("translate, a rare word", None, "translate", pipeline, "marzipan"),
        ("evaluate, 2,000 pairs", None, "evaluate", pipeline, data / "xling/en-de.test.tsv"),
        ("annotate, 10,000 captions", "out.jsonl", *annotate),
        ("annotate, the same with --processes 2", "shards", *annotate, "--processes", 2),
        ("export, a dictionary", "out.tsv", "export", pipeline),
        ("export, all vectors", "out.bin", "export", pipeline),
        ("audit, 5,000 pairs", None, "audit", *sides, *train),
        ("vectors, 10,000 captions", "out.vec", "vectors", corpus, "--lang", "en"),
        ("plot", "out.png", "plot", pipeline),
    ):
        row(f"`spacy-vecmap` {label}", f"{median_time(partial(command, *arguments)):.1f}")
