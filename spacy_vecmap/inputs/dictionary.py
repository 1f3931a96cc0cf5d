"""The one reader of dictionaries: files as people save them, tables, mappings and iterables."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from spacy_vecmap.inputs.cells import entries
from spacy_vecmap.inputs.collector import collector_paused
from spacy_vecmap.inputs.data_sheets import is_frame, read_frame
from spacy_vecmap.inputs.dictionary_files import read_sheet, sheet_pairs
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.ranks import Lexicons
from spacy_vecmap.inputs.sheet import Sheet
from spacy_vecmap.inputs.skipped import REPEATS, Tally

MAX_PAIRS = 2_000_000  # above the largest published dictionaries
FORMULA = re.compile(r"'*[=+\-@\t\r]")
"""A cell that a spreadsheet would run. `export` puts an apostrophe before it; we take it off."""

Pair = tuple[Key, Key]
WordPairs = Iterable[Any] | Mapping[Any, Any] | str | PathLike[str]


@collector_paused()
def read_pairs(
    word_pairs: WordPairs,
    encoding: str | None = None,
    lexicons: Lexicons | None = None,
    are_terms: bool = False,
) -> tuple[list[Pair], Tally]:
    """The distinct pairs in the order given, and what was passed over or changed.

    The two tables' `lexicons` settle what a file or a DataFrame leaves open: which columns to
    read, and what in a cell is a note, an article or a synonym. Without them cells stay whole.
    Pairs and mappings that come from Python are always taken as they are. A term wins wherever it
    stands, so with `are_terms` no source is shortened on a guess: `to go` must not become `go`.
    """
    tally = Tally()
    pairs: dict[Pair, None] = {}
    for number, pair in enumerate(_pairs(word_pairs, encoding, lexicons, tally, are_terms), 1):
        if number > MAX_PAIRS:
            raise ValueError(f"The dictionary is over the limit of {MAX_PAIRS:,} pairs: cut it.")
        if pair in pairs:
            tally.add(REPEATS, f"{pair[0]} {pair[1]}")
        pairs[pair] = None
    if not pairs:
        raise ValueError(
            "The dictionary is empty: give (source, target) pairs, or none at all to fit without."
        )
    return list(pairs), tally


def _pairs(
    word_pairs: Any, encoding: str | None, lexicons: Lexicons | None, tally: Tally, are_terms: bool
) -> Iterator[Pair]:
    def of_sheet(sheet: Sheet) -> Iterable[Pair]:
        cells = [(_unquoted(a), _unquoted(b)) for a, b in sheet_pairs(sheet, lexicons, tally)]
        return entries(cells, lexicons, tally, are_terms)

    if is_frame(word_pairs):
        yield from of_sheet(read_frame(word_pairs))
    elif files := files_of(word_pairs):
        for file in files:
            yield from of_sheet(read_sheet(file, encoding, lexicons, tally, are_terms))
    elif isinstance(word_pairs, Mapping):
        for word, answers in word_pairs.items():
            for answer in answers if _is_collection(answers) else [answers]:
                yield _as_pair((word, answer))
    else:
        yield from map(_as_pair, word_pairs)


def files_of(word_pairs: object) -> list[Path]:
    """A string is no pair, so a list of strings names files, if even one of them does."""
    if isinstance(word_pairs, str | PathLike):
        return [Path(word_pairs)]
    if (
        isinstance(word_pairs, list | tuple)
        and all(isinstance(item, str | PathLike) for item in word_pairs)
        and any(isinstance(item, PathLike) or os.path.isfile(item) for item in word_pairs)  # noqa: PTH113
    ):
        return list(map(Path, word_pairs))
    return []


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _as_pair(item: Any) -> Pair:
    keys = (
        [k.item() if isinstance(k, np.generic) else k for k in item] if _is_collection(item) else []
    )
    if len(keys) != 2 or not all(isinstance(key, str | int) for key in keys):
        raise ValueError(
            f"Expected a (source, target) pair of strings or integers, found {item!r}."
        )
    return keys[0], keys[1]


def _unquoted(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
