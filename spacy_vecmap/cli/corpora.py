"""Training word2vec on a text or basket file, as one side for `fit`."""

import csv
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path

from gensim.models import KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence
from spacy.util import minibatch

from spacy_vecmap.cli.loading import Pipeline
from spacy_vecmap.inputs.delimited import find_delimiter
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.text_files import read_lines, read_texts
from spacy_vecmap.inputs.tokenizing import tokenize, tokenizing_pipeline
from spacy_vecmap.saving.atomic import drafts

WORDS_TO_SEE = 10_000_000  # small corpora need more passes
MIN_EPOCHS, MAX_EPOCHS = 5, 40  # gensim's default, and where more passes only overfit


def sentences(path: Path, language: str, encoding: str | None) -> Iterator[list[str]]:
    """Lower-case tokens, a line at a time. Small corpora cannot afford two vectors for one word."""
    is_code = re.fullmatch("[a-z]{2,3}(-[A-Za-z]+)?", language)
    nlp = tokenizing_pipeline(language) if is_code else Pipeline.find(language).load()
    key = attrgetter("norm_" if nlp.lang == "ja" else "lower_")  # as Japanese tables are keyed
    for batch in minibatch(read_texts(path, encoding), 1000):
        with nlp.memory_zone():
            docs = (tokenize(nlp, text) for text, _ in batch)
            tokens = [[key(t) for t in doc if not (t.is_space or t.is_punct)] for doc in docs]
        yield from tokens


def baskets(path: Path, encoding: str | None) -> Iterator[list[str]]:
    """Items exactly as typed, a basket a line. Spaces part them only if no other mark does."""
    lines = read_lines(path, encoding)
    start = list(islice(lines, 10_000))
    delimiter = find_delimiter(start, 0.02)  # most baskets may hold one item
    for line in chain(start, lines):
        yield ["_".join(cell.split()) for cell in _cells(line, delimiter) if cell.strip()]


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True), [])
    except csv.Error:  # a quote that is never closed, or a cell too long for the csv module
        cells = map(str.strip, line.split(delimiter))
        return [cell.strip('"') if cell.startswith('"') else cell for cell in cells]


def train_vectors(
    corpus: Iterable[list[str]],
    *,
    skipgram: bool = True,
    width: int = 100,
    window: int = 5,
    min_count: int = 5,
    epochs: int | None = None,
    phrases: bool = False,
) -> KeyedVectors:
    """The corpus is read once, into a scratch file that gensim then streams on all cores."""
    with drafts(Path(tempfile.gettempdir())) as scratch:
        file = scratch / "tokens.txt"
        words = _write(progress(corpus, "Reading lines"), file)
        if phrases:
            lines = LineSentence(str(file))
            joiner = Phrases(lines, min_count=10, threshold=0.6, scoring="npmi").freeze()
            file = file.with_name("phrases.txt")
            words = _write((joiner[line] for line in lines), file)
        epochs = epochs or min(max(WORDS_TO_SEE // max(words, 1), MIN_EPOCHS), MAX_EPOCHS)
        model = Word2Vec(
            vector_size=width,
            window=window,
            min_count=min_count,
            sg=skipgram,
            workers=os.cpu_count() or 1,
        )
        model.build_vocab(LineSentence(str(file)))
        if len(model.wv) < 2:
            raise ValueError(
                f"Of {words:,} words, fewer than two occur {min_count} times: give more "
                "text, or lower --min-count."
            )
        with progress(None, "Training", epochs) as bar:
            ticker = CallbackAny2Vec()
            ticker.on_epoch_end = lambda model: bar.update()
            model.train(
                LineSentence(str(file)), total_words=words, epochs=epochs, callbacks=[ticker]
            )
    return model.wv


def _write(corpus: Iterable[list[str]], path: Path) -> int:
    with path.open("w", encoding="utf-8") as file:
        words = 0
        for tokens in corpus:
            print(*tokens, file=file)
            words += len(tokens)
    return words
