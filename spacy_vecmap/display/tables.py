"""Rows for a terminal or a spreadsheet, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from spacy_vecmap.inputs.dictionary import FORMULA
from spacy_vecmap.model.answers import Candidate

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Control characters spelt out, so that a terminal shows them and does not obey them."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """Columns that line up, wide characters included."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths: dict[int, int] = {}
    for row in cells:
        for column, cell in enumerate(row):
            widths[column] = min(max(widths.get(column, 0), cell_len(cell)), 40)
    lines = (
        "  ".join(cell + " " * (widths[i] - cell_len(cell)) for i, cell in enumerate(row))
        for row in cells
    )
    return "".join(line.rstrip() + "\n" for line in lines)


def candidate_table(rows: Iterable[tuple[object, Sequence[Candidate]]]) -> str:
    return aligned(
        [word, *([f"{c.word} {c.score:.2f}" for c in candidates] or ["-"])]
        for word, candidates in rows
    )


def spreadsheet(rows: Iterable[Sequence[object]], separator: str) -> bytes:
    """The byte order mark makes Excel read UTF-8, and an apostrophe disarms a formula."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig")
