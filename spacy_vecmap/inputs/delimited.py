"""Lines of cells, whichever mark parts them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

PADDING = " \t\xa0\u3000\u200b"
SAMPLE_LINES, SAMPLE_WIDTH = 500, 2000  # plenty for a vote

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def find_delimiter(lines: list[str], min_share: float) -> str:
    """The mark that cuts most lines, or a space if none cuts this share. The rarer wins a tie."""
    filled = (line[:SAMPLE_WIDTH] for line in lines if line.strip(PADDING + ",;"))
    sample = list(islice(filled, SAMPLE_LINES))
    counts, rows = {}, len(sample)
    for mark in "\t;|,":
        cut = [sum(map(bool, cells)) >= 2 for _, cells in split(sample, mark)]
        counts[mark], rows = sum(cut), min(rows, len(cut)) if any(cut) else rows
    best = max(counts.values())
    if best < min_share * (rows - 2) or not best:  # a title and a header may stand uncut
        return " "
    return next(mark for mark, count in counts.items() if count >= 0.9 * best)


def split(lines: list[str], delimiter: str) -> list[Row]:
    """Quotes are read as a spreadsheet writes them unless the file uses them as plain keys."""
    try:
        rows = list(_records(lines, delimiter, strict=False))
        if any("\n" in cell for _, cells in rows for cell in cells):
            rows.clear()  # a line break in a cell is believed only if every quote is in place
            rows += _records(lines, delimiter, strict=True)
    except csv.Error:
        rows = [(number, _split_line(line, delimiter)) for number, line in enumerate(lines, 1)]
    return trimmed(rows)


def trimmed(rows: list[Row]) -> list[Row]:
    """Without padding and without empty rows."""
    for _, cells in rows:
        cells[:] = [cell.strip(PADDING + "\r\n") for cell in cells]
    return [row for row in rows if any(row[1])]


def _records(lines: list[str], delimiter: str, strict: bool) -> Iterator[Row]:
    ended = (line.strip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 1
    for cells in reader:
        if any(_is_runaway(cell, delimiter) for cell in cells if "\n" in cell or "\t" in cell):
            raise csv.Error("a quote that is a key")
        yield number, cells
        number = reader.line_num + 1


def _is_runaway(cell: str, delimiter: str) -> bool:
    """Whether a stray quote has made one cell of what are several cells or rows."""
    if cell.lstrip(" ").startswith("\t"):
        return True
    lines = cell.split("\n")
    if len(lines) == 1 or delimiter not in cell:
        return False
    is_cut = [delimiter in line for line in lines]
    return (
        delimiter.isspace() or cell[0] in (delimiter, "\n") or len(lines) > 2 and all(is_cut[1:-1])
    )


def _split_line(line: str, delimiter: str) -> list[str]:
    """In a file with stray quotes, honour them only where they leave a pair."""
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=delimiter, strict=True), [])
        if len(cells) >= 2 and all(cells[:2]):
            return cells
    return line.split(delimiter)
