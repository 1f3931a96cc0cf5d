"""Catalogues, corpora, audits, drift, Doc2Vec and three languages in one space."""

import csv
import gzip
import hashlib
import json
import tempfile
from pathlib import Path

import numpy as np
from gensim.models import Doc2Vec, KeyedVectors
from gensim.models.doc2vec import TaggedDocument
from gensim.models.translation_matrix import BackMappingTranslationMatrix

from benchmarks.measuring import percent, python, row, table
from benchmarks.tasks import Gensim, answers_of, lines, pairs, precision, space
from examples.catalogues import product_vectors
from spacy_vecmap import TranslationMatrix, audit
from spacy_vecmap.inputs.dictionary import Pair
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.numerics.linear import unit


def run(data: Path) -> None:
    catalogues(data)
    corpora(data)
    audits(data)
    doc2vec(data)
    one_space(data)


def opaque(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:10]


def two_shops(data: Path) -> tuple[KeyedVectors, KeyedVectors, list[Pair], list[Pair]]:
    """Each shop's vectors, the products that are given, and those to find."""
    invoices: list[dict[str, list[str]]] = [{}, {}]
    with gzip.open(data / "online-retail/online_retail.csv.gz", "rt", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            if line["CustomerID"].isdigit() and not line["InvoiceNo"].startswith("C"):
                shop, code = int(line["CustomerID"]) % 2, line["StockCode"]
                invoices[shop].setdefault(line["InvoiceNo"], []).append(
                    opaque(code) if shop else code
                )
    a, b = (product_vectors(list(shop.values())) for shop in invoices)
    shared = [(code, opaque(code)) for code in a.index_to_key if opaque(code) in b]
    shuffled = [shared[i] for i in np.random.default_rng(0).permutation(len(shared))]
    return a, b, shuffled[: len(shared) // 10], shuffled[len(shared) // 10 :]


def catalogues(data: Path) -> None:
    a, b, train, test = two_shops(data)
    table(f"Catalogues: {len(train)} products given, {len(test):,} to find", "", "P@1", "P@10")
    found = Gensim(as_space(a), as_space(b), train).translate(list(answers_of(test)))
    row("gensim", *(percent(precision(found, test, k)) for k in (1, 10)))
    for label, given in (("default", train), ("no pairs, from structure", None)):
        (matrix := TranslationMatrix(a, b)).train(given)
        row(label, *(percent(matrix.evaluate(test).precision_at[k]) for k in (1, 10)))


def corpora(data: Path) -> None:
    table(
        "From non-parallel halves of multi30k, with muse's pairs: held out",
        "Architecture",
        "Pairs used",
        "P@1",
        "P@10",
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for architecture in ("cbow", "skipgram"):
            for language, half in (("en", slice(14_500)), ("de", slice(14_500, None))):
                text = folder / f"{language}.txt"
                text.write_text(
                    "\n".join(lines(data / f"multi30k/train.{language}.gz")[half]), "utf-8"
                )
                python(
                    "-m",
                    "spacy_vecmap",
                    "vectors",
                    text,
                    "--lang",
                    language,
                    f"--{architecture}",
                    "--output",
                    folder / f"{language}.vec",
                )
            sides = folder / "en.vec", folder / "de.vec"
            options = "--pairs", data / "muse/en-de.train.txt", "--output", folder / "map", "--json"
            report = json.loads(
                python("-W", "ignore", "-m", "spacy_vecmap", "fit", *sides, *options)
            )
            scores = (percent(report["held_out"]["precision_at"][k]) for k in ("1", "10"))
            row(architecture, report["pairs_used"], *scores)


def audits(data: Path) -> None:
    given, rng = pairs(data / "xling/en-de.train-5k.tsv"), np.random.default_rng(0)
    chosen = rng.choice(len(given), len(given) // 20, replace=False)
    spoilt = {
        i: (given[i][0], given[j][1]) for i, j in zip(chosen, np.roll(chosen, 1), strict=True)
    }
    findings = audit(
        space("en"), space("de"), [spoilt.get(i, pair) for i, pair in enumerate(given)]
    )
    worst = {str(finding.source).lower(): finding for finding in findings[: len(findings) // 10]}
    caught = [i for i, (word, _) in spoilt.items() if str(word).lower() in worst]
    mended = [
        str(given[i][1]).lower()
        in str(worst[str(given[i][0]).lower()].suggestions).lower().split("'")
        for i in caught
    ]
    table("Audit of xling en-de with 5% of its pairs shuffled", "Measure", "%")
    row("Shuffled pairs in the worst tenth", percent(len(caught) / len(spoilt)))
    row("Of those, the original is among three suggestions", percent(np.mean(mended)))


def doc2vec(data: Path) -> None:
    captions = lines(data / "multi30k/train.en.gz")[:10_000]
    docs = [TaggedDocument(text.lower().split(), [f"d{i}"]) for i, text in enumerate(captions)]
    old, new = (Doc2Vec(docs[:n], dm=0, vector_size=50, epochs=30, seed=n) for n in (6000, 10_000))
    tags = [doc.tags[0] for doc in docs[:6000]]
    peer = BackMappingTranslationMatrix(old, new, docs[:5000])
    matrix = TranslationMatrix(new, old, [(tag, tag) for tag in tags[:5000]])
    table(
        "Doc2Vec: 1,000 unseen documents carried into an old model of 6,000",
        "",
        "Nearest is itself, %",
    )
    for label, carry in (("gensim", peer.infer_vector), ("`transform`", matrix.transform)):
        nearest = (carry(new.dv[tags[5000:]]) @ unit(old.dv[tags]).T).argmax(axis=1)
        row(label, percent(np.mean(nearest == np.arange(5000, 6000))))


def one_space(data: Path) -> None:
    """German, French and Russian are each fitted to English, and never to one another."""
    mapped, tests = {}, {}
    for language in ("de", "fr", "ru"):
        train = [(b, a) for a, b in pairs(data / f"xling/en-{language}.train-5k.tsv")]
        mapped[language] = as_space(
            TranslationMatrix(space(language), space("en"), train).mapped_vectors(20_000)
        )
        tests[language] = dict(pairs(data / f"xling/en-{language}.test.tsv"))
    table(
        "Three languages exported to English's space: plain cosine among 20,000", "", "P@1", "P@10"
    )
    for a, b in (("de", "fr"), ("fr", "ru"), ("ru", "de")):
        test = [(tests[a][word], tests[b][word]) for word in tests[a] if word in tests[b]]
        table_b, keys = unit(mapped[b].vectors(slice(None))), mapped[b].words()
        found = {
            word: [keys[i] for i in np.argsort(-(table_b @ known.vector))[:10]]
            for word, _ in test
            if (known := mapped[a].find(word))
        }
        row(f"{a}-{b}", *(percent(precision(found, test, k)) for k in (1, 10)))
