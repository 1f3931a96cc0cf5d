"""Candidates in running text, and whole texts across the two languages (en-de)."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from benchmarks.measuring import percent, row, table
from benchmarks.tasks import PIPELINES, gold_docs, lines, space, treebank
from examples import classifier
from spacy_vecmap.model.similarity import weight_of_rank
from spacy_vecmap.numerics.linear import unit


def first_candidates(docs: Sequence[Doc]) -> list[list[str]]:
    return [
        [str(found[0].word).lower() if found else "" for found in doc._.translations]
        for doc in docs
    ]


def capitals(docs: Sequence[Doc]) -> None:
    """German capitalises its nouns, so a candidate's case shows its part of speech."""
    table(
        "pud, muse pairs: the first candidate's case, %",
        "A noun's is capitalised",
        "A verb's is not",
    )
    firsts = [
        (t.pos_, t._.translation[0].isupper()) for doc in docs for t in doc if t._.translation
    ]
    cases = (("NOUN", True), ("VERB", False))
    row(
        *(
            percent(np.mean([upper == wanted for pos, upper in firsts if pos == tag]))
            for tag, wanted in cases
        )
    )


def unigram_precision(
    docs: Sequence[Doc], guessed: list[list[str]], references: list[str]
) -> float:
    """Clipped, ignoring case and punctuation."""
    tokenizer, matched, total = spacy.blank("de").tokenizer, 0, 0
    for doc, firsts, reference in zip(docs, guessed, references, strict=True):
        guesses = Counter(
            g
            for g, token in zip(firsts, doc, strict=True)
            if not (token.is_punct or token.is_space)
        )
        matched += (guesses & Counter(token.lower_ for token in tokenizer(reference))).total()
        total += guesses.total()
    return matched / total


def retrieval(similarities: np.ndarray) -> str:
    return percent(np.mean(similarities.argmax(axis=1) == np.arange(len(similarities))))


def run(data: Path) -> None:
    nlp = spacy.load(PIPELINES["en"])
    english, german = treebank(data / "pud/en.conllu"), treebank(data / "pud/de.conllu")
    tagged = list(nlp.pipe(gold_docs(nlp.vocab, english)))
    captions = list(nlp.pipe(lines(data / "multi30k/test.en.gz")))
    pipe: Any = nlp.add_pipe("vecmap")

    pipe.fit(PIPELINES["de"], data / "muse/en-de.train.txt")
    capitals(list(pipe.pipe(tagged)))

    default = pipe.context
    pipe.fit(PIPELINES["de"], data / "xling/en-de.train-5k.tsv")
    pipe.fit_context(data / "multi30k/train.de.gz")
    table("multi30k test, xling 5k pairs", "Context", "Clipped unigram precision, %")
    for pipe.context in ("none", "cbow", "skipgram", "rnn"):
        guessed = first_candidates(list(pipe.pipe(captions)))
        score = unigram_precision(captions, guessed, lines(data / "multi30k/test.de.gz"))
        row(f"`{pipe.context}`", percent(score))
    pipe.context = default

    target = spacy.load(PIPELINES["de"], enable=[])
    german_docs = gold_docs(target.vocab, german)
    sentences(pipe, list(pipe.pipe(tagged)), german_docs)
    classification(data, nlp, target)


def sentences(pipe: Any, english: list[Doc], german: list[Doc]) -> None:
    table("pud, xling 5k pairs: an English sentence finds its German one among 1,000", "", "%")
    row("`matrix.similarity`", retrieval(pipe.matrix.similarity(english, german)))
    own, source = unit(np.array([doc.vector for doc in german])), space("en")

    def weighted(doc: Doc) -> np.ndarray:
        words = [word for token in doc if (word := source.find(token.text))]
        return pipe.matrix.transform(
            weight_of_rank(np.array([w.rank for w in words])) @ [w.vector for w in words]
        )

    for label, pool in (
        ("`doc._.mapped_vector`, a plain mean", lambda doc: doc._.mapped_vector),
        (
            "a mean of unit vectors",
            lambda doc: unit(np.array([t._.mapped_vector for t in doc])).mean(0),
        ),
        ("a mean with frequent words weighted down", weighted),
    ):
        row(
            f"{label}, against `doc.vector`",
            retrieval(np.array([pool(doc) for doc in english]) @ own.T),
        )


def classification(data: Path, nlp: Language, target: Language) -> None:
    """Which subject is a caption about? Labels come from keywords in the English caption."""
    texts = {language: lines(data / f"multi30k/train.{language}.gz") for language in ("en", "de")}
    labelled = [
        (i, label) for i, text in enumerate(texts["en"]) if (label := classifier.subject(text))
    ]
    train, test = labelled[:-1000], labelled[-1000:]
    model = classifier.train(
        [target.make_doc(texts["de"][i]).vector for i, _ in train], [label for _, label in train]
    )
    labels = np.array([label for _, label in test])
    table(
        "A classifier of five subjects, trained on German `doc.vector`", "Applied to", "Accuracy, %"
    )
    row("the commonest class", percent(Counter(labels).most_common(1)[0][1] / len(labels)))
    row(
        "German `doc.vector`",
        percent(
            np.mean(model([target.make_doc(texts["de"][i]).vector for i, _ in test]) == labels)
        ),
    )
    mapped = [doc._.mapped_vector for doc in nlp.pipe(texts["en"][i] for i, _ in test)]
    row("English `doc._.mapped_vector`", percent(np.mean(model(mapped) == labels)))
