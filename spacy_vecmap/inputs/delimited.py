"""Lines of cells, whichever mark parts them."""

import csv
from contextlib import suppress
from itertools import islice

PADDING = " \t\xa0\u3000\u200b"

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def find_delimiter(lines: list[str], min_share: float) -> str:
    """The mark that cuts most lines, or a space if none cuts this share. The rarer wins a tie."""
    sample = list(islice((line for line in lines if line.strip(PADDING + ",;")), 500))
    counts = {
        mark: sum(sum(map(bool, cells)) >= 2 for _, cells in split(sample, mark))
        for mark in "\t;|,"
    }
    best = max(counts.values())
    if best < min_share * (len(sample) - 2) or not best:  # a title and a header may stand uncut
        return " "
    return next(mark for mark, count in counts.items() if count >= 0.9 * best)


def split(lines: list[str], delimiter: str) -> list[Row]:
    """Quotes are read as a spreadsheet writes them unless the file uses them as plain keys."""
    reader = csv.reader(
        (line.strip(" ") + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    rows, number = [], 1
    try:
        for cells in reader:
            rows.append((number, cells))
            number = reader.line_num + 1
        quoted = not any(
            "\n" in cell or "\t" in cell.strip(" ")[:1] for _, cells in rows for cell in cells[:2]
        )
    except csv.Error:
        quoted = False
    if not quoted:
        rows = [(number, _split_line(line, delimiter)) for number, line in enumerate(lines, 1)]
    rows = [(number, [cell.strip(PADDING) for cell in cells]) for number, cells in rows]
    return [(number, cells) for number, cells in rows if any(cells)]


def _split_line(line: str, delimiter: str) -> list[str]:
    """In a file with stray quotes, honour them only where they leave a pair."""
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=delimiter, strict=True), [])
        if len(cells) >= 2 and all(cells[:2]):
            return cells
    return line.split(delimiter)
