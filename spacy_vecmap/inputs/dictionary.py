"""The one reader of dictionaries: files as people save them, mappings and iterables."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from spacy_vecmap.inputs.delimited import Row, find_delimiter, split
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.text_files import read_lines

MAX_PAIRS, MAX_BYTES = 2_000_000, 200_000_000  # above the largest published dictionaries
NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?%?")
FORMULA = re.compile(r"'*[=+\-@\t\r]")
"""A cell that a spreadsheet would run. `export` puts an apostrophe before it; we take it off."""
LANGUAGES = """
    arabic ar chinese zh czech cs danish da dutch nl english en eng finnish fi french fr fra
    german de deu ger greek el hebrew hindi hungarian hu italian it japanese ja jp korean ko
    norwegian nb polish pl portuguese pt romanian ro russian ru spanish es swedish sv turkish tr
    ukrainian uk vietnamese vi englisch deutsch anglais français inglés español italiano suomi
    английский русский 英語 日本語 中文
"""
COLUMN_NAMES = """
    source target src tgt trg word words term translation key code id sku product shop from to
    left right old new original lang language column col quelle ziel wort übersetzung
"""
HEADINGS = frozenset((LANGUAGES + COLUMN_NAMES).split())

Pair = tuple[Key, Key]
WordPairs = Iterable[Any] | Mapping[Any, Any] | str | PathLike[str]


def read_pairs(word_pairs: WordPairs, encoding: str | None = None) -> tuple[list[Pair], Tally]:
    """The distinct pairs in the order given, and what was passed over."""
    skipped = Tally()
    if isinstance(word_pairs, str | PathLike):
        found: Iterable[Any] = _file_pairs(Path(word_pairs), encoding, skipped)
    elif isinstance(word_pairs, Mapping):
        found = (
            (word, answer)
            for word, answers in word_pairs.items()
            for answer in (answers if _is_collection(answers) else [answers])
        )
    else:
        found = word_pairs
    pairs: dict[Pair, None] = {}
    for number, item in enumerate(found, 1):
        if number > MAX_PAIRS:
            raise ValueError(f"The dictionary is over the limit of {MAX_PAIRS:,} pairs: cut it.")
        pair = _as_pair(item)
        if pair in pairs:
            skipped.add("repeated pairs", f"{pair[0]} {pair[1]}")
        pairs[pair] = None
    if not pairs:
        raise ValueError(
            "The dictionary is empty: give (source, target) pairs, or none at all to fit without."
        )
    return list(pairs), skipped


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


def _file_pairs(path: Path, encoding: str | None, skipped: Tally) -> Iterator[Pair]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no dictionary file at {path}: check the path.")
    too_large = ValueError(
        f"{path} is over a dictionary's limit ({MAX_PAIRS:,} lines, {MAX_BYTES // 10**6} MB): "
        "a few thousand frequent pairs are enough."
    )
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    lines, size = [], 0
    for line in read_lines(path, encoding):
        lines.append(unicodedata.normalize("NFC", line))
        size += len(line)
        if len(lines) > MAX_PAIRS or size > MAX_BYTES:
            raise too_large

    delimiter = find_delimiter(lines, 0.5)
    rows = _split_on_spaces(lines) if delimiter == " " else split(lines, delimiter)
    rows = _by_named_columns(_without_label_columns(rows))
    if not rows:
        raise ValueError(f"{path} is empty: expected a source and a target word on each line.")
    start, usable = _first_pair(rows), 0
    for position, (number, cells) in enumerate(rows):
        if position < start:
            skipped.add("title and header lines", f"line {number}: {lines[number - 1]}")
        elif _is_pair(cells):
            usable += 1
            yield _unquoted(cells[0]), _unquoted(cells[1])
        else:
            skipped.add("lines that are not one clear pair", f"line {number}: {lines[number - 1]}")
    if not usable:
        number = rows[-1][0]
        raise ValueError(
            f"{path} holds no pair: line {number} reads {lines[number - 1][:60]!r}, where a source "
            "and a target were expected, with a tab, comma or semicolon between them."
        )


def _is_pair(cells: list[str]) -> bool:
    return len(cells) >= 2 and bool(cells[0] and cells[1])


def _unquoted(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _split_on_spaces(lines: list[str]) -> list[Row]:
    """A third word makes a line ambiguous, unless the file has a column of scores."""
    rows = split([line.replace("\t", " ") for line in lines], " ")
    scores = sum(len(cells) == 3 and bool(NUMBER.fullmatch(cells[2])) for _, cells in rows)
    scored = 2 * scores >= len(rows)
    return [
        (number, cells)
        if len(cells) == 2 or (scored and len(cells) == 3 and NUMBER.fullmatch(cells[2]))
        else (number, [" ".join(cells)])
        for number, cells in rows
    ]


def _without_label_columns(rows: list[Row]) -> list[Row]:
    """Drop columns that are empty, and a first column that only numbers the rows."""
    body = [cells for _, cells in rows if len(cells) >= 3][-500:]
    if 2 * len(body) < min(len(rows), 500):
        return rows
    unused = {column for column in range(3) if not any(cells[column] for cells in body)}
    numbers = [int(cells[0]) for cells in body if cells[0].isdecimal() and len(cells[0]) < 9]
    counts_up = len(numbers) >= max(2, len(body) - 1) and set(np.diff(numbers)) == {1}
    if counts_up and not unused and not all(NUMBER.fullmatch(cells[2]) for cells in body[1:]):
        unused = {0}
    return [(n, [cell for i, cell in enumerate(cells) if i not in unused]) for n, cells in rows]


def _by_named_columns(rows: list[Row]) -> list[Row]:
    """Columns headed `source` and `target` may stand anywhere."""
    for _, cells in rows[:5]:
        names = [cell.lower() for cell in cells]
        if "source" in names and "target" in names:
            a, b = names.index("source"), names.index("target")
            return [(number, row[a : a + 1] + row[b : b + 1]) for number, row in rows]
    return rows


def _first_pair(rows: list[Row]) -> int:
    """The position after the header, if one of the first lines is one."""
    for position, (_, cells) in enumerate(rows[:5]):
        if not _is_pair(cells):
            continue
        names = [set(re.findall(r"[^\W\d_]+", cell.lower())) for cell in cells[:2]]
        named = cells[0].lower() != cells[1].lower() and all(name & HEADINGS for name in names)
        third = [bool(NUMBER.fullmatch(row[2])) for _, row in rows[position:][:9] if row[2:]]
        heads_scores = len(cells) > 2 and len(third) > 2 and not third[0] and all(third[1:])
        # `sku1, id7` is a pair where the next line is made of the same words.
        below = [
            set(re.findall(r"[^\W\d_]+", c.lower()))
            for _, r in rows[position + 1 :][:1]
            for c in r[:2]
        ]
        if (named and names != below) or heads_scores:
            return position + 1
        if " " not in cells[0] + cells[1]:  # only a title, which may hold a comma, can come first
            break
    return 0
