"""Learning from translated sentences, beside a lexicon from eflomal's links."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import eflomal
import spacy
from spacy.tokens import Doc

from benchmarks.documents import first_candidates, unigram_precision
from benchmarks.measuring import percent, row, seconds, table
from benchmarks.tasks import PIPELINES, lines, pairs, pipeline
from benchmarks.text import Task

Words = list[str]


class Lexicon:
    """Each word's most frequent partner, by itself or beside the same neighbours."""

    def __init__(self, sentences: list[tuple[Words, Words]]) -> None:
        sides = [
            [" ".join(words).lower() for words in side] for side in zip(*sentences, strict=True)
        ]
        with tempfile.NamedTemporaryFile("r") as file:
            self.seconds = seconds(
                lambda: eflomal.Aligner().align(*sides, links_filename_rev=file.name)
            )
            links = file.read().splitlines()
        self.counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for source, target, own in zip(
            *([s.split() for s in side] for side in (*sides, links)), strict=True
        ):
            for i, j in (map(int, link.split("-")) for link in own):
                for context in self.contexts(source, i):
                    self.counts[context][target[j]] += 1

    @staticmethod
    def contexts(words: Words, i: int) -> list[tuple[str, ...]]:
        """From the most telling to the least."""
        left, word, right = ["", *words, ""][i : i + 3]
        return [(left, word, right), ("*", word, right), (left, word, "*"), (word,)]

    def firsts(self, doc: Doc, with_neighbours: bool) -> Words:
        """A word that it has not seen is copied."""
        words, firsts = [token.lower_ for token in doc], []
        for i, word in enumerate(words):
            tried = self.contexts(words, i)[0 if with_neighbours else -1 :]
            counts = next(filter(None, map(self.counts.get, tried)), Counter([word]))
            firsts.append(counts.most_common(1)[0][0])
        return firsts


def run(data: Path) -> None:
    table(
        "Parallel text: first candidate right, %",
        "Task",
        "Sentence pairs",
        "eflomal",
        "with neighbours",
        "spacy-vecmap",
    )
    for source, target in (("en", "es"), ("es", "en")):
        cells = (
            line.split("\t")
            for line in (data / "xl-wa/es.train.tsv").read_text("utf-8").splitlines()
        )
        sentences: Any = [
            (a.split(), b.split())[:: 1 if source == "en" else -1] for a, b, _ in cells
        ]
        task, muse = Task(data, source, target), pairs(data / f"muse/{source}-{target}.train.txt")
        pipe: Any = task.nlp.create_pipe("vecmap")
        for count in (100, len(sentences)):
            pipe.fit(PIPELINES[target], muse, parallel=sentences[:count])
            peer = Lexicon(sentences[:count])
            theirs = (
                task.scores([(w, 1) for doc in task.docs for w in peer.firsts(doc, near)])[2]
                for near in (False, True)
            )
            row(
                f"xl-wa {source}-{target}, muse",
                f"{count:,}",
                *theirs,
                task.scores(task.firsts(pipe))[2],
            )
    captions(data)


def captions(data: Path) -> None:
    nlp, german, times = pipeline("en"), spacy.blank("de"), []
    train = list(zip(*(lines(data / f"multi30k/train.{x}.gz") for x in ("en", "de")), strict=True))
    docs, references = (
        list(nlp.pipe(lines(data / "multi30k/test.en.gz"))),
        lines(data / "multi30k/test.de.gz"),
    )
    words = [(nlp.tokenizer(a), german.tokenizer(b)) for a, b in train]
    pipe: Any = nlp.create_pipe("vecmap")
    for count in (0, 100, 1000, len(train)):
        times.append(seconds(lambda n=count: pipe.fit(PIPELINES["de"], parallel=train[:n] or None)))
        guesses = [first_candidates(list(pipe.pipe(docs)))]
        if count:
            peer = Lexicon(
                [
                    tuple([t.text for t in doc if not t.is_space] for doc in pair)
                    for pair in words[:count]
                ]
            )
            guesses[:0] = ([peer.firsts(doc, near) for doc in docs] for near in (False, True))
        scores = [percent(unigram_precision(docs, own, references)) for own in guesses]
        row("multi30k en-de, no dictionary", f"{count:,}", *["–", "–", *scores][-3:])
    table(
        "`pipe.fit` on multi30k, s",
        "No text",
        "29,000 sentence pairs",
        "eflomal, one direction's links",
    )
    row(*(f"{time:.0f}" for time in (times[0], times[-1], peer.seconds)))
