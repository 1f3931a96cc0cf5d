"""Speed and memory, each beside its peer (en-de, default settings)."""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import spacy
from gensim import models
from gensim.test.utils import datapath

from benchmarks.measuring import measure, percent, python, row, seconds, table
from benchmarks.tasks import PIPELINES, Gensim, answers_of, pairs, space
from spacy_vecmap import TranslationMatrix, load_sample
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
BATCH, PLAIN = "gensim's 2,000 words,", {"method": "least_squares", "retrieval": "cosine"}
TINY = "{}.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt"


def run(data: Path) -> None:
    source, target = space("en"), space("de")
    train, test = pairs(data / "xling/en-de.train-5k.tsv"), pairs(data / "xling/en-de.test.tsv")
    words, matrix = list(answers_of(test)), TranslationMatrix(source, target)
    peak = measure(lambda: (matrix.train(train), matrix.translate(words, 10))).gigabytes

    peer = Gensim(source, target, train)
    peer_peak = measure(lambda: peer.translate(words)).gigabytes
    slow = seconds(lambda: peer.translate(words), 3)
    peer_single = seconds(lambda: peer.translate(words[:1]), 9)
    single = statistics.median(
        seconds(lambda w=word: matrix.translate([w], 10)) for word in words[:300]
    )
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "queries.npy"), Path(scratch, "table.npy")
        queries = unit(peer.x[list(peer.known(words).values())]) @ peer.matrix.translation_matrix
        np.save(files[0], queries)
        np.save(files[1], unit(peer.z.vectors))
        turns = [  # in turn, so that a busy spell of the machine slows both
            (float(python("-c", FAISS, *files)), seconds(lambda: matrix.translate(words, 10), 3))
            for _ in range(5)
        ]
    faiss, batch = np.median(turns, axis=0)

    table("Speed and memory", "Work", "Peer or yardstick", "Ours", "Ratio")
    beside("2,000 words, top 10", "gensim", slow, batch, True)
    beside("the same", "faiss", faiss, batch, True)
    beside("One word", "gensim", peer_single, single, True)
    row("Peak memory of a fit and 2,000 words", f"gensim {peer_peak:.1f} GB", f"{peak:.2f} GB", "")
    fits(data, peer, slow)
    commands(data, slow)
    pipeline(data)
    shortcut(matrix, words, test)


def beside(work: str, peer: str, theirs: float, ours: float, is_same_work: bool = False) -> None:
    """Where the peer does other work, its time is only a yardstick for the machine."""

    def shown(time: float) -> str:
        return f"{time:.3g} s" if time >= 0.1 else f"{1e3 * time:.2g} ms"

    ratio = f"{theirs / ours:.3g}× as fast" if is_same_work else f"{ours / theirs:.3g}× the time"
    row(work, f"{peer} {shown(theirs)}", shown(ours), ratio)


def fits(data: Path, peer: Gensim, batch: float) -> None:
    def fit(*sides_and_pairs: Any, **settings: Any) -> float:
        *sides, given = sides_and_pairs
        return seconds(lambda: TranslationMatrix(*sides, **settings).train(given), 3)

    for size in ("5k", "1k", "no"):
        given = None if size == "no" else pairs(data / f"xling/en-de.train-{size}.tsv")
        beside(f"Fit, {size} pairs", BATCH, batch, fit(peer.x, peer.z, given))
    sample = load_sample()
    beside("Fit, the sample", BATCH, batch, fit(sample.english, sample.german, sample.pairs))
    tiny = (
        *(models.KeyedVectors.load_word2vec_format(datapath(TINY.format(x))) for x in ("EN", "IT")),
        pairs(Path(datapath("OPUS_en_it_europarl_train_one2ten.txt"))),
    )
    for label, given, settings in (
        ("Fit, gensim's 20-word tables", tiny, {}),
        ("Fit, `least_squares` with `cosine`", (peer.x, peer.z, peer.pairs), PLAIN),
    ):
        theirs = seconds(lambda given=given: models.TranslationMatrix(*given), 3)
        beside(label, "gensim", theirs, fit(*given, **settings))
    given = peer.x, peer.z, peer.pairs
    beside(
        "the same, and a first word",
        "gensim",
        seconds(lambda: models.TranslationMatrix(*given).translate(["dog"]), 3),
        seconds(lambda: TranslationMatrix(*given, **PLAIN).translate(["dog"]), 3),
    )


def commands(data: Path, batch: float) -> None:
    def command(repeats: int, *arguments: object) -> float:
        return seconds(lambda: python("-m", "spacy_vecmap", *arguments), repeats)

    spacy_import = seconds(lambda: python("-c", "import spacy"), 7)
    with tempfile.TemporaryDirectory() as scratch:
        options = (
            "fit",
            PIPELINES["en"],
            PIPELINES["de"],
            "--pairs",
            data / "xling/en-de.train-5k.tsv",
        )
        times = [command(1, *options, "--output", Path(scratch, name)) for name in "abc"]
        beside("`spacy-vecmap fit`, two lg pipelines", BATCH, batch, statistics.median(times))
        word = command(7, "translate", Path(scratch, "a"), "dog")
    beside("`spacy-vecmap translate`, a common word", "`import spacy`", spacy_import, word)
    beside("`spacy-vecmap demo`", "`import spacy`", spacy_import, command(3, "demo"))


def pipeline(data: Path) -> None:
    nlp = spacy.load(PIPELINES["en"])
    pipe: Any = nlp.add_pipe("vecmap")
    pipe.fit(PIPELINES["de"], data / "xling/en-de.train-5k.tsv")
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
    (plain_load, *_), (load, cold_alone, cold, warm_alone, warm) = np.median(runs, axis=0)
    for label, alone, added in (
        ("`nlp.pipe` over pud, just loaded", cold_alone, cold),
        ("the same, warm", warm_alone, warm),
        ("`spacy.load`", plain_load, load - plain_load),
    ):
        row(label, f"alone {alone:.2f} s", f"{added:+.2f} s", f"{added / alone:+.0%}")
    row("Saved size", "", f"+{size / 1e6:.0f} MB", "")


def shortcut(matrix: TranslationMatrix, words: list[Any], test: list[Any]) -> None:
    translator = matrix.translator
    retriever = translator.retriever
    table("The shortcut against exact search", "Measure", "%")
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
        )
    quick = matrix.evaluate(test).precision_at[1]
    with patch.object(
        Index, "search", lambda index, queries, k, *_: index.exact_search(queries, k)
    ):
        row("P@1 lost", percent(matrix.evaluate(test).precision_at[1] - quick))
