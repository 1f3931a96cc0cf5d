"""The speed and memory targets, each beside its peer (en-de, default settings)."""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import spacy

from benchmarks.measuring import measure, percent, python, row, seconds, table
from benchmarks.tasks import PIPELINES, Gensim, answers_of, pairs, space
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.numerics.index import Index
from spacy_vecmap.numerics.linear import unit

FAISS = """
import sys, time, faiss, numpy
queries, table = (numpy.load(path) for path in sys.argv[1:])
index = faiss.IndexFlatIP(table.shape[1])
index.add(table)
times = []
for _ in range(3):
    start = time.perf_counter()
    index.search(queries, 10)
    times.append(time.perf_counter() - start)
print(sorted(times)[1])
"""
PIPELINE = """
import json, sys, time, spacy
texts = [line[9:] for line in open(sys.argv[2], encoding="utf-8") if line.startswith("# text = ")]
start = time.perf_counter()
nlp = spacy.load(sys.argv[1])
times = [time.perf_counter() - start]
ours = nlp.remove_pipe("vecmap")[1] if "vecmap" in nlp.pipe_names else None
for _ in range(2):  # just loaded, then warm
    start = time.perf_counter()
    docs = list(nlp.pipe(text.strip() for text in texts))
    middle = time.perf_counter()
    if ours:
        docs = list(ours.pipe(docs, batch_size=nlp.batch_size))
    times += [middle - start, time.perf_counter() - middle]
print(json.dumps(times))
"""
IMPORT = """
import time, spacy
start = time.perf_counter()
import spacy_vecmap.pipeline.factory
print(time.perf_counter() - start)
"""


def run(data: Path) -> None:
    source, target = space("en"), space("de")
    train, test = pairs(data / "xling/en-de.train-5k.tsv"), pairs(data / "xling/en-de.test.tsv")
    words, matrix = list(answers_of(test)), TranslationMatrix(source, target)
    peak = measure(lambda: (matrix.train(train), matrix.translate(words, 10))).gigabytes

    peer = Gensim(source, target, train)
    peer_batch = measure(lambda: peer.translate(words))
    peer_single = seconds(lambda: peer.translate(words[:1]), 9)
    single = statistics.median(
        seconds(lambda w=word: matrix.translate([w], 10)) for word in words[:300]
    )
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "queries.npy"), Path(scratch, "table.npy")
        np.save(
            files[0],
            unit(peer.x[list(peer.known(words).values())]) @ peer.matrix.translation_matrix,
        )
        np.save(files[1], unit(peer.z.vectors))
        peer = None
        turns = [  # in turn, so that a busy spell of the machine slows both
            (float(python("-c", FAISS, *files)), seconds(lambda: matrix.translate(words, 10), 3))
            for _ in range(5)
        ]
    faiss, batch = np.median(turns, axis=0)

    table("Speed and memory", "Work", "Peer", "Ours", "Ratio", "Target")
    slow = peer_batch.seconds
    row(
        "2,000 words, top 10",
        f"gensim {slow:.1f} s",
        f"{batch:.2f} s",
        f"{slow / batch:.1f}× faster",
        "25×",
    )
    row("the same", f"faiss {faiss:.2f} s", f"{batch:.2f} s", f"{faiss / batch:.1f}× faster", "2×")
    row(
        "One word",
        f"gensim {1e3 * peer_single:.0f} ms",
        f"{1e3 * single:.1f} ms",
        f"{peer_single / single:.0f}× faster",
        "100×",
    )
    for label, given, limit in (
        ("5k", train, 1),
        ("1k", pairs(data / "xling/en-de.train-1k.tsv"), 1.5),
        ("no", None, 1.5),
    ):
        time = seconds(lambda given=given: TranslationMatrix(source, target).train(given))
        row(
            f"Fit, {label} pairs",
            f"gensim's 2,000 words, {slow:.1f} s",
            f"{time:.1f} s",
            f"{time / slow:.2f} of it",
            limit,
        )
    row(
        "Peak memory of fit and translation",
        f"gensim {peer_batch.gigabytes:.1f} GB",
        f"{peak:.2f} GB",
        "",
        "1.5 GB",
    )
    pipeline(data, matrix)
    shortcut(matrix, words, test)


def pipeline(data: Path, matrix: TranslationMatrix) -> None:
    nlp = spacy.load(PIPELINES["en"])
    pipe: Any = nlp.add_pipe("vecmap")
    pipe.matrix = matrix
    with tempfile.TemporaryDirectory() as scratch:
        nlp.to_disk(Path(scratch, "with"))
        nlp.remove_pipe("vecmap")
        nlp.to_disk(Path(scratch, "without"))
        size = sum(file.stat().st_size for file in Path(scratch, "with/vecmap").rglob("*"))
        runs = [
            [
                json.loads(python("-c", PIPELINE, Path(scratch, name), data / "pud/en.conllu"))
                for name in ("without", "with")
            ]
            for _ in range(5)
        ]
    plain_load, load = np.min(runs, axis=0)[:, 0]  # page faults add up to a second at random
    _, cold_alone, cold, warm_alone, warm = np.median(runs, axis=0)[1]
    row(
        "`nlp.pipe` over pud, just loaded",
        f"alone {cold_alone:.2f} s",
        f"+{cold:.2f} s",
        f"+{cold / cold_alone:.1%}",
        "+20%",
    )
    row(
        "the same, warm",
        f"alone {warm_alone:.2f} s",
        f"+{warm:.3f} s",
        f"+{warm / warm_alone:.1%}",
        "+5%",
    )
    row("`spacy.load`", f"alone {plain_load:.2f} s", f"{load - plain_load:+.2f} s", "", "+1 s")
    row("Saved size", "", f"+{size / 1e6:.0f} MB", "", "+150 MB")
    row(
        "`spacy.blank`: importing our entry point",
        "",
        f"+{1e3 * float(python('-c', IMPORT)):.0f} ms",
        "",
        "+50 ms",
    )


def shortcut(matrix: TranslationMatrix, words: list[Any], test: list[Any]) -> None:
    translator = matrix.translator
    retriever = translator.retriever
    table("The shortcut against exact search", "Measure", "%", "Target")
    rare = translator.source.words()[50_000::150]
    for label, keys in (("test words", words), ("rare words", rare)):
        queries = retriever.project(
            np.array([w.vector for key in keys if (w := translator.source.find(key))])
        )
        exact, found = (
            retriever.index.exact_search(queries, 10).rows,
            retriever.index.search(queries, 32).rows,
        )
        row(
            f"Exact top 10 kept, {label}",
            percent((exact[:, :, None] == found[:, None]).any(axis=2).mean()),
            99,
        )
    quick = matrix.evaluate(test).precision_at[1]
    with patch.object(
        Index, "search", lambda index, queries, k, *_: index.exact_search(queries, k)
    ):
        row("P@1 lost", percent(matrix.evaluate(test).precision_at[1] - quick), 0.2)
