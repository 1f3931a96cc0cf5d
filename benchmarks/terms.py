"""What a large glossary costs, and what looking up words in pieces gains."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from spacy.tokens import Doc

from benchmarks.measuring import row, seconds, table
from benchmarks.tasks import PIPELINES, gold_docs, pairs, pipeline, space, treebank
from spacy_vecmap.pipeline import tokens, words


def run(data: Path) -> None:
    muse = pairs(data / "muse/en-de.train.txt")
    table(
        "pud, muse pairs: tokens whose first candidate a step changes",
        "Step",
        "Tokens",
        "In the translated sentence, without",
        "with",
    )
    for source, target, given in (("de", "en", [(b, a) for a, b in muse]), ("en", "de", muse)):
        nlp = pipeline(source)
        own, other = (treebank(data / f"pud/{language}.conllu") for language in (source, target))
        pipe: Any = nlp.create_pipe("vecmap")
        pipe.fit(PIPELINES[target], given)
        docs = list(nlp.pipe(gold_docs(nlp.vocab, own)))
        references = [{word.lower() for word, _ in sentence} for sentence in other]
        whole = firsts(pipe, docs, references)
        for step, undone in (
            ("Verb and particle", patch.object(tokens, "PARTICLES", np.ones(1, np.uint64))),
            ("Parts of a long word", patch.object(words, "parts_of", lambda *_: None)),
        ):
            with undone:
                changed = [
                    (a[1], b[1])
                    for a, b in zip(firsts(pipe, docs, references), whole, strict=True)
                    if a != b
                ]
            right = (sum(pair[side] for pair in changed) for side in (0, 1))
            if changed:
                row(f"{step}, {source}-{target}", len(changed), *right)
    costs(pipe, [doc.text for doc in docs])


def firsts(pipe: Any, docs: list[Doc], references: list[set[str]]) -> list[tuple[str, bool]]:
    """Each token's first candidate, and whether the translated sentence has it."""
    pipe.matrix = pipe.matrix  # empties the cache
    return [
        (token._.translation, token._.translation.lower() in words)
        for doc, words in zip(pipe.pipe(docs), references, strict=True)
        for token in doc
    ]


def costs(pipe: Any, texts: list[str]) -> None:
    """The terms are runs of one to three words, drawn from the 50,000 most frequent."""
    nlp, words, rng = pipeline("en"), space("en").words(50_000), np.random.default_rng(0)
    terms: dict[str, str] = {}
    while len(terms) < 100_000:
        terms[" ".join(str(words[i]) for i in rng.integers(50_000, size=rng.integers(1, 4)))] = "x"
    docs = list(nlp.pipe(texts))
    alone = seconds(lambda: list(nlp.pipe(texts)), 3)
    without = seconds(lambda: list(pipe.pipe(docs)), 9)

    table("100,000 terms", "Measure", "Result")
    loading = seconds(lambda: (pipe.add_terms(terms), pipe(docs[0])))
    row("Adding them, until the first Doc is done", f"{loading:.1f} s")
    added = seconds(lambda: list(pipe.pipe(docs)), 9) - without
    row("Time that they add to `nlp.pipe` over pud", f"{added / alone:+.1%}")
    corrections = {"bank": "Ufer", "purchase order": "Bestellung", "IT": "EDV"}
    correcting = seconds(lambda: (pipe.add_terms(corrections), pipe(docs[0])))
    row("Three more, until the next Doc is done", f"{correcting:.2f} s")
