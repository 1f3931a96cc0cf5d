"""Whatever a user gives as a side, as a `Space`."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from spacy_vecmap.inputs.frequency import in_frequency_order, is_alphabetical
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.space import Origin, Space
from spacy_vecmap.inputs.subwords import Subwords
from spacy_vecmap.inputs.text_files import read_lines

if TYPE_CHECKING:
    from gensim.models import Doc2Vec, KeyedVectors, Word2Vec
    from spacy.language import Language
    from spacy.vocab import Vocab

Side: TypeAlias = (
    "KeyedVectors | Word2Vec | Doc2Vec | Language | Vocab | Space | str | PathLike[str]"
)
"""A string or a path names a spaCy pipeline, its folder, or a vector file."""
WordList = Iterable[str] | str | PathLike[str]


def as_space(
    side: Side,
    word_list: WordList | None = None,
    max_rows: int | None = None,
    encoding: str | None = None,
) -> Space:
    if isinstance(side, Space):
        return side
    words = read_word_list(word_list, encoding)
    if isinstance(side, str | PathLike) and Path(side).is_file():
        space = _from_file(Path(side), words, max_rows)
    elif hasattr(side, "index_to_key") or hasattr(side, "wv"):
        space = _from_gensim(side, words, Origin("the gensim table"))
    else:
        space = _from_pipeline(side, words)
    if not len(space) and not space.subwords:
        raise ValueError(
            f"No usable vector in {space.origin.name}: it is empty, or every row is zero or not "
            "finite. Check how it was trained or saved."
        )
    return space


def read_word_list(word_list: WordList | None, encoding: str | None) -> list[str] | None:
    """Words, most frequent first. In a file each starts a line, and a count may follow it."""
    if isinstance(word_list, str | PathLike):
        return [line.split()[0] for line in read_lines(Path(word_list), encoding) if line.strip()]
    return None if word_list is None else list(word_list)


def _from_pipeline(side: Side, words: list[str] | None) -> Space:
    from spacy_vecmap.inputs import spacy_tables  # importing spaCy takes most of a second

    if isinstance(side, spacy_tables.Language | spacy_tables.Vocab):
        return spacy_tables.from_spacy(side, words)
    if not isinstance(side, str | PathLike):
        raise TypeError(
            f"Cannot take vectors from a {type(side).__name__}: give KeyedVectors, a gensim model, "
            "a spaCy pipeline or Vocab, a pipeline's name or folder, or a vector file."
        )
    return spacy_tables.from_folder(spacy_tables.find_pipeline(Path(side)), words)


def _from_file(path: Path, words: list[str] | None, max_rows: int | None) -> Space:
    from spacy_vecmap.inputs.vector_files import Table, read_vectors

    table = read_vectors(path, max_rows)
    if not isinstance(table, Table):
        return _from_gensim(table, words, Origin(path.name), max_rows)
    if max_rows and len(table.keys) > 0.9 * max_rows and is_alphabetical(table.keys):
        table = read_vectors(path)  # the start of the alphabet is no sample of a language
    return _ordered(table.keys, table.vectors, words, Origin(path.name), skipped=table.skipped)


def _from_gensim(
    side: Any, words: list[str] | None, origin: Origin, max_rows: int | None = None
) -> Space:
    """A Doc2Vec model gives its document vectors, and any other model its word vectors."""
    vectors = getattr(side, "dv", getattr(side, "wv", side))
    if not hasattr(vectors, "index_to_key"):
        raise ValueError(f"{origin.name} holds a {type(side).__name__}, which has no vectors.")
    subwords = None
    if getattr(vectors, "bucket", 0):
        settings = {"minn": int(vectors.min_n), "maxn": int(vectors.max_n)}
        subwords = Subwords("fasttext", vectors.vectors_ngrams, settings)
    # gensim pads a table that is not yet full with None, and keeps NumPy's scalars as they came.
    filled = {
        key.item() if isinstance(key, np.generic) else key: row
        for row, key in reversed(list(enumerate(vectors.index_to_key[:max_rows])))
        if key is not None
    }
    keys, rows = list(filled)[::-1], np.fromiter(filled.values(), int)[::-1]
    return _ordered(keys, vectors.vectors, words, origin, rows, subwords=subwords)


def _ordered(
    keys: Sequence[Key],
    table: np.ndarray,
    words: list[str] | None,
    origin: Origin,
    rows: np.ndarray | None = None,
    **extras: Any,
) -> Space:
    rows = np.arange(len(keys)) if rows is None else rows
    keys, rows, origin = in_frequency_order(keys, rows, origin, words)
    return Space(keys, table, rows, origin=origin, **extras)
