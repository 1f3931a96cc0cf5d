"""Models that `spacy train` made from German, run on English by two routes."""

import contextlib
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vectors import Vectors

from benchmarks.measuring import percent, row, table
from benchmarks.tasks import PIPELINES, gold_docs, lines, treebank
from examples.classifier import SUBJECTS, subject
from examples.transfer import NO_SPELLINGS, through_candidates, train

TRAINING, TESTING = slice(800), slice(800, None)
STEPS = 600


def through_vectors(model: Language, docs: Sequence[Doc]) -> list[Doc]:
    """The English words, with their mapped vectors in place of the model's own."""
    mapped, own = {t.text: t._.mapped_vector for doc in docs for t in doc}, model.vocab.vectors
    keys, data = list(map(model.vocab.strings.add, mapped)), np.array(list(mapped.values()))
    model.vocab.vectors = Vectors(strings=model.vocab.strings, data=data, keys=keys)
    results = unchanged(model, docs)
    model.vocab.vectors = own
    return results


def unchanged(model: Language, docs: Sequence[Doc]) -> list[Doc]:
    return list(model.pipe(Doc(model.vocab, [token.text for token in doc]) for doc in docs))


def compare(
    component: str,
    training: list[Doc],
    german: list[Doc],
    english: list[Doc],
    score: Callable[..., float],
) -> None:
    for label, settings in (("with spellings", {}), ("vectors only", NO_SPELLINGS)):
        with contextlib.redirect_stdout(io.StringIO()):
            model = train(component, training, PIPELINES["de"], STEPS, settings)
        results = (
            unchanged(model, english),
            through_vectors(model, english),
            [through_candidates(model, doc) for doc in english],
        )
        scores = score(unchanged(model, german), "de"), *(score(docs, "en") for docs in results)
        row(f"`{component}`, {label}", *map(percent, scores))


def run(data: Path) -> None:
    nlp, blank = spacy.blank("en", vocab=spacy.load(PIPELINES["en"]).vocab), spacy.blank("de")
    pipe: Any = nlp.add_pipe("vecmap")
    pipe.fit(PIPELINES["de"], data / "muse/en-de.train.txt")
    table(
        "Trained on German, accuracy in %",
        "Model",
        "On German",
        "On English, unchanged",
        "Mapped vectors",
        "First candidates",
    )

    gold = {
        language: [
            [(w, tag) for w, tag in s if tag != "_"]
            for s in treebank(data / f"pud/{language}.conllu")
        ]
        for language in ("en", "de")
    }

    def tags(docs: list[Doc], language: str) -> float:
        wanted = [tag for sentence in gold[language][TESTING] for _, tag in sentence]
        return float(np.mean(np.array([t.tag_ for doc in docs for t in doc]) == wanted))

    training = [
        Doc(blank.vocab, [w for w, _ in s], tags=[t for _, t in s]) for s in gold["de"][TRAINING]
    ]
    english = list(nlp.pipe(gold_docs(nlp.vocab, gold["en"][TESTING])))
    compare("tagger", training, gold_docs(blank.vocab, gold["de"][TESTING]), english, tags)

    both = zip(*(lines(data / f"multi30k/train.{x}.gz") for x in ("en", "de")), strict=True)
    labelled = [(en, blank(de), label) for en, de in both if (label := subject(en))]
    for _, doc, label in labelled:
        doc.cats = {name: name == label for name in SUBJECTS}
    texts, german, labels = map(list, zip(*labelled[-1000:], strict=True))

    def subjects(docs: list[Doc], _: str) -> float:
        return float(np.mean(np.array([max(d.cats, key=d.cats.get) for d in docs]) == labels))

    compare(
        "textcat", [doc for _, doc, _ in labelled[:2000]], german, list(nlp.pipe(texts)), subjects
    )
