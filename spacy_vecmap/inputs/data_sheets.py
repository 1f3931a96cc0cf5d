"""A dictionary in a workbook, in JSON or in a DataFrame, as a sheet."""

import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from numbers import Real
from pathlib import Path
from typing import Any

from spacy_vecmap.inputs.delimited import Row, trimmed
from spacy_vecmap.inputs.local_files import format_suffix, open_local
from spacy_vecmap.inputs.sheet import Sheet, check_size
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.text_files import refuse_surrogates


def is_frame(value: object) -> bool:
    """Whether this is a DataFrame of pandas or Polars, or works like one."""
    return hasattr(value, "columns") and (
        hasattr(value, "itertuples") or hasattr(value, "iter_rows")
    )


def read_frame(frame: Any) -> Sheet:
    records = frame.itertuples(index=False) if hasattr(frame, "itertuples") else frame.iter_rows()
    rows = _rows("The DataFrame", records)
    header = (0, [str(name) for name in frame.columns])
    return Sheet("The DataFrame", [header, *rows], "row", has_header=True)


def read_workbook(path: Path, tally: Tally) -> Sheet:
    """The visible sheet with the most pairs: the others tend to be a cover and notes."""
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, size=sum(member.file_size for member in archive.infolist()))
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs write them wrongly
                    sheets[sheet.title] = _rows(path, sheet.values)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, EOFError) as error:
        raise ValueError(
            f"{path} is damaged, locked by a password or not a workbook ({error}): save it again "
            "as .xlsx."
        ) from error
    titles = sorted(sheets, key=lambda t: -sum(sum(map(bool, row)) > 1 for _, row in sheets[t]))
    for title in titles[1:]:
        if sheets[title]:
            tally.add("other sheets of the workbook", title)
    return Sheet(str(path), sheets[titles[0]] if titles else [], "row")


def read_json(path: Path, encoding: str | None) -> Sheet:
    """A mapping, or a list of pairs or of records. JSON Lines has an item on each line."""
    content, cells = bytearray(), 0
    with open_local(path) as file:
        while block := file.read(1 << 20):
            content += block
            cells += sum(map(block.count, b",:[{"))
            check_size(path, size=len(content), cells=cells)
    try:
        text = content.decode(encoding or json.detect_encoding(content)).lstrip("\ufeff")
        if format_suffix(path) == ".json":
            data = json.loads(text, object_pairs_hook=_Object)
        else:
            data = json.loads(f"[{_with_commas(text)}]", object_pairs_hook=_Object)
    except (ValueError, LookupError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}.") from error

    if isinstance(data, _Object):
        items: list[Any] = [["source", "target"], *map(list, data)]
    elif isinstance(data, list) and data and all(isinstance(item, _Object) for item in data):
        names = list(dict.fromkeys(name for item in data for name, _ in item))
        check_size(path, cells=len(names) * len(data))
        items = [names, *(list(map(record.get, names)) for record in map(dict, data))]
    else:
        return Sheet(str(path), _json_rows(path, data, 1), "item")
    return Sheet(str(path), _json_rows(path, items, 0), "item", has_header=True)


class _Object(tuple[tuple[str, Any], ...]):
    """A JSON object's members. A dict would lose all but the last translation of a repeated key."""


def _with_commas(lines: str) -> str:
    """JSON Lines as the inside of a list, with every item still on its own line."""
    return re.sub(r"(?<=[\]}])(?=[^\S\n]*\n\s*[\[{])", ",", lines)


def _json_rows(path: Path, items: Any, start: int) -> list[Row]:
    if not isinstance(items, list) or not all(isinstance(item, list) for item in items):
        raise ValueError(
            f'{path} is JSON of another shape: expected {{"dog": "Hund"}}, [["dog", "Hund"]] or '
            '[{"source": "dog", "target": "Hund"}].'
        )
    rows = _rows(path, items, start)
    for number, cells in rows:
        refuse_surrogates("".join(cells), f"Item {number:,} of {path}")
    return rows


def _rows(name: object, records: Iterable[Iterable[Any]], start: int = 1) -> list[Row]:
    rows, cells = [], 0
    for number, record in enumerate(records, start):
        for row in _texts(record):
            rows.append((number, row))
            cells += len(row)
            check_size(name, lines=len(rows) - 1, cells=cells)
    return trimmed(rows)


def _texts(record: Iterable[Any]) -> Iterator[list[str]]:
    """The record as a row of text, or as one for each item if its second value is a list."""
    values = list(record)
    answers = values[1] if len(values) > 1 and isinstance(values[1], list) else None
    for answer in answers or []:
        yield [_text(value) for value in (values[0], answer, *values[2:])]
    if not answers:
        yield [_text(value) for value in values]


def _text(value: Any) -> str:
    """A missing value is an empty cell, and so is a date that a spreadsheet made of a word."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if not isinstance(value, Real) or value != value:
        return ""
    return str(value).removesuffix(".0")  # a gap turns a column of integers into floats
