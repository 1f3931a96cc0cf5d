"""Each token's first candidate in running text, against xl-wa's word links."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from spacy.tokens import Doc

from benchmarks.measuring import percent, row, table
from benchmarks.tasks import PIPELINES, pairs, pipeline
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.model.evaluation import calibration_error

DIRECTIONS = ("en-es", "es-en", "en-ru", "ru-en", "en-sl")
CONTENT, NAMES = ("NOUN", "VERB", "ADJ", "ADV"), ("PROPN", "NUM")


class Task:
    """The test sentences through the source pipeline, and each token's linked words."""

    def __init__(self, data: Path, source: str, target: str) -> None:
        self.nlp, self.links, self.references = pipeline(source), [], []
        docs, other = [], target if source == "en" else source
        for line in (data / f"xl-wa/{other}.test.tsv").read_text("utf-8").splitlines():
            *sides, links = (cell.split() for cell in line.split("\t"))
            step = 1 if source == "en" else -1
            words, reference = sides[::step]
            linked = [list(map(int, link.split("-")))[::step] for link in links]
            docs.append(Doc(self.nlp.vocab, words))
            self.references.append(reference)
            self.links.append([[j for i, j in linked if i == own] for own in range(len(words))])
        self.docs = list(self.nlp.pipe(docs))

    def scores(self, firsts: Sequence[tuple[Any, float]], references: Any = None) -> list[str]:
        """Given every token's first candidate: precision by kind of word, and the calibration."""
        sentences = zip(references or self.references, self.links, strict=True)
        answers = [{words[j].lower() for j in own} for words, links in sentences for own in links]
        tags = np.array([token.pos_ for doc in self.docs for token in doc])
        counted = np.array(list(map(bool, answers))) & ~np.isin(tags, ("PUNCT", "SYM"))
        right = np.array([str(w).lower() in a for (w, _), a in zip(firsts, answers, strict=True)])
        kinds = (np.isin(tags, CONTENT), np.isin(tags, NAMES), True)
        error = calibration_error(np.array([s for _, s in firsts])[counted], right[counted])
        return [*(percent(right[counted & kind].mean()) for kind in kinds), f"{error:.3f}"]

    def firsts(self, pipe: Any, tagged: bool = True) -> list[tuple[Any, float]]:
        docs = (doc if tagged else Doc(doc.vocab, [t.text for t in doc]) for doc in self.docs)
        return [c[0] if c else ("", 0.0) for doc in pipe.pipe(docs) for c in doc._.translations]


def run(data: Path) -> None:
    main, contexts, missing, base_forms = [], [], [], []
    for direction in DIRECTIONS:
        source, target = direction.split("-")
        task, muse = Task(data, source, target), pairs(data / f"muse/{direction}.train.txt")
        pipe: Any = task.nlp.create_pipe("vecmap")
        pipe.fit(PIPELINES[target], muse)
        entry = dict(reversed(muse))
        looked_up = [(entry.get(t.lower_, t.text), 1.0) for doc in task.docs for t in doc]
        *ours, error = task.scores(task.firsts(pipe))
        main.append((direction, " / ".join(task.scores(looked_up)[:3]), " / ".join(ours), error))

        contexts.append([direction])
        for pipe.context in ("none", "skipgram", "cbow"):
            contexts[-1].append(task.scores(task.firsts(pipe))[0])
        if direction == "en-es":
            pipe.base_forms, spanish = True, pipeline(target)
            docs = spanish.pipe(Doc(spanish.vocab, words) for words in task.references)
            lemmas = [[token.lemma_ for token in doc] for doc in docs]
            base_forms.append(task.scores(task.firsts(pipe), lemmas)[0])
            pipe.base_forms = False
        if source == "en":
            missing.append([direction, _cell(task, pipe, tagged=False)])
            untagged = replace(pipe.matrix.translator, morphology=None)
            pipe.matrix = TranslationMatrix.from_translator(untagged)
            missing[-1].append(_cell(task, pipe))
            pipe.fit(PIPELINES[target])
            missing[-1].append(_cell(task, pipe))

    for title, columns, rows in (
        (
            "Running text: first candidate right for content words / names / all, %",
            ("", "First dictionary entry, else a copy", "spacy-vecmap", "Calibration error"),
            main,
        ),
        ("Content words by context, %", ("", "`none`", "`skipgram`", "`cbow`"), contexts),
        (
            "All tokens with one thing missing, % (calibration error)",
            ("", "No tagger", "No tags for the target", "No dictionary"),
            missing,
        ),
        (
            "`base_forms`, en-es",
            ("Content words, against the linked words' lemmas, %",),
            [base_forms],
        ),
    ):
        table(title, *columns)
        for cells in rows:
            row(*cells)


def _cell(task: Task, pipe: Any, tagged: bool = True) -> str:
    return "{2} ({3})".format(*task.scores(task.firsts(pipe, tagged)))
