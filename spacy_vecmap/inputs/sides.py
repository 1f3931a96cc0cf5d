"""Whatever a user gives as a side, as a `Space`."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from spacy_vecmap.inputs.frequency import in_frequency_order, is_alphabetical
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.space import Origin, Space, on_cpu
from spacy_vecmap.inputs.subwords import Subwords
from spacy_vecmap.inputs.text_files import read_lines

if TYPE_CHECKING:
    from gensim.models import Doc2Vec, KeyedVectors, Word2Vec
    from spacy.language import Language
    from spacy.vocab import Vocab

Keyed = Mapping[Any, ArrayLike] | tuple[Iterable[Any], ArrayLike]
Side: TypeAlias = (
    "KeyedVectors | Word2Vec | Doc2Vec | Language | Vocab | Keyed | Space | str | PathLike[str]"
)
"""A string or a path names a spaCy pipeline, its folder, or a vector file."""
WordList = Iterable[str] | str | PathLike[str]


class LiveSide:
    """A side, read again whenever its owner has added words to it or replaced its table.

    A row that is written in place needs no reading, as a `Space` shares its owner's table.
    """

    def __init__(self, side: Side, space: Space | None = None, **options: Any) -> None:
        self.side, self.options, self._stamp = side, options, _stamp(side)
        self._space = as_space(side, **options) if space is None else space

    def space(self, thorough: bool = False) -> Space:
        """A mapping's vectors were copied, and only a thorough look finds that one has changed."""
        table, count = stamp = _stamp(self.side)
        if (
            (thorough and isinstance(self.side, Mapping))
            or table is not self._stamp[0]
            or count != self._stamp[1]
        ):
            self._space, self._stamp = as_space(self.side, **self.options), stamp
        return self._space


def _stamp(side: Any) -> tuple[object, int]:
    """The side's table and a number that changes with its keys, found at no cost."""
    vectors = _gensim_vectors(getattr(side, "vocab", side) if _is_spacy(side) else side)
    if hasattr(vectors, "key_to_index"):
        return vectors.vectors, len(vectors.key_to_index)
    if _is_spacy(vectors):
        table, count = vectors.vectors.data, len(vectors.vectors.key2row)
        # A table on a GPU was copied, not shared. There, a sum of all its bits takes no time.
        return table, count if isinstance(table, np.ndarray) else count + int(
            table.view("u4").sum()
        )
    return None, len(side) if isinstance(side, Mapping) else 0


def _is_spacy(side: object) -> bool:
    return any(base.__module__.startswith("spacy.") for base in type(side).__mro__)


def _gensim_vectors(side: Any) -> Any:
    """A Doc2Vec model gives its document vectors, and any other model its word vectors."""
    return getattr(side, "dv", getattr(side, "wv", side))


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
    elif isinstance(side, Mapping):
        space = _from_arrays(side, list(map(on_cpu, side.values())), words)
    elif isinstance(side, tuple) and len(side) == 2:
        space = _from_arrays(side[0], side[1], words)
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


def check_word_list(words: list[str] | None, space: Space) -> None:
    if words and not space.origin.by_frequency:
        raise ValueError(
            f"No word of the list, such as {words[0]!r}, is in {space.origin.name}: give one word "
            "a line, the most frequent first, with a space or a tab before any count."
        )


def _from_pipeline(side: Any, words: list[str] | None) -> Space:
    from spacy_vecmap.inputs import spacy_tables  # importing spaCy takes most of a second

    if isinstance(side, spacy_tables.Language | spacy_tables.Vocab):
        return spacy_tables.from_spacy(side, words)
    if not isinstance(side, str | PathLike):
        raise TypeError(
            f"Cannot take vectors from a {type(side).__name__}: give KeyedVectors, a gensim model, "
            "a spaCy pipeline or Vocab, a pipeline's name or folder, a vector file, a mapping "
            "or a (keys, array) pair."
        )
    return spacy_tables.from_folder(spacy_tables.find_pipeline(Path(side)), words)


def _from_arrays(keys: Iterable[Any], vectors: Any, words: list[str] | None) -> Space:
    keys = list(keys)
    try:
        table = np.asarray(on_cpu(vectors))
    except ValueError as error:
        raise ValueError("The vectors differ in width: give every key as many numbers.") from error
    if table.ndim != 2 or len(table) != len(keys) or table.dtype.kind not in "fiu":
        raise ValueError(
            f"Expected a row of numbers for each of the {len(keys):,} keys, found an array of "
            f"shape {table.shape} and type {table.dtype}."
        )
    return _keyed(keys, table, words, Origin("the table"))


def _from_file(path: Path, words: list[str] | None, max_rows: int | None) -> Space:
    from spacy_vecmap.inputs.vector_files import Table, read_vectors

    table = read_vectors(path, max_rows)
    if not isinstance(table, Table):
        return _from_gensim(table, words, Origin(path.name), max_rows)
    if max_rows and len(table.keys) > 0.9 * max_rows and is_alphabetical(table.keys):
        table = read_vectors(path)  # the start of the alphabet is no sample of a language
    return _keyed(table.keys, table.vectors, words, Origin(path.name), skipped=table.skipped)


def _from_gensim(
    side: Any, words: list[str] | None, origin: Origin, max_rows: int | None = None
) -> Space:
    vectors = _gensim_vectors(side)
    if not hasattr(vectors, "index_to_key"):
        raise ValueError(f"{origin.name} holds a {type(side).__name__}, which has no vectors.")
    subwords = None
    if getattr(vectors, "bucket", 0):
        settings = {"minn": int(vectors.min_n), "maxn": int(vectors.max_n)}
        subwords = Subwords("fasttext", vectors.vectors_ngrams, settings)
    keys, positions = vectors.index_to_key[:max_rows], vectors.key_to_index
    known = positions.copy() if list(positions) == keys else None
    return _keyed(keys, vectors.vectors, words, origin, subwords, positions=known)


def _keyed(
    keys: Sequence[Any],
    table: np.ndarray,
    words: list[str] | None,
    origin: Origin,
    subwords: Subwords | None = None,
    skipped: Tally | None = None,
    positions: dict[Key, int] | None = None,
) -> Space:
    """A key for each row. The first of equals wins, and None is gensim's padding."""
    first: dict[Key, int] = {}
    skipped = Tally() if skipped is None else skipped
    if set(map(type, keys)) == {str} and len(positions or set(keys)) == len(keys):
        rows = np.arange(len(keys))
    else:
        for row, key in enumerate(keys):
            key = key.item() if isinstance(key, np.generic) else key
            if isinstance(key, str | int):
                if first.setdefault(key, row) != row:
                    skipped.add("repeated keys", key)
            elif key is not None:
                raise TypeError(f"Expected keys that are strings or integers, found {key!r}.")
        keys, rows, positions = list(first), np.fromiter(first.values(), int, len(first)), None
    ordered, rows, origin = in_frequency_order(keys, rows, origin, words)
    positions = positions if ordered is keys else None
    return Space(
        ordered, table, rows, origin=origin, subwords=subwords, skipped=skipped, positions=positions
    )
