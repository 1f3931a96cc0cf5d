"""The one type that every dictionary file becomes, and how large it may be."""

import re
from dataclasses import dataclass

from spacy_vecmap.inputs.delimited import Row

MAX_LINES, MAX_BYTES = 2_000_000, 200_000_000  # above the largest published dictionaries
MAX_CELLS = 10_000_000  # each takes about 100 bytes, however short it is
NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+)([eE][-+]?\d+)?%?")


@dataclass(frozen=True)
class Sheet:
    """Rows of text cells, before anything is known of their columns."""

    name: str
    rows: list[Row]
    unit: str = "line"
    """What a row's number counts."""
    has_header: bool = False
    """Whether the first row is known to name the columns."""

    def quote(self, row: Row) -> str:
        return f"{self.unit} {row[0]}: {' | '.join(filter(None, row[1]))[:60]}"


def check_size(name: object, *, lines: int = 0, cells: int = 0, size: int = 0) -> None:
    if lines > MAX_LINES or cells > MAX_CELLS or size > MAX_BYTES:
        raise ValueError(
            f"{name} is over a dictionary's limit ({MAX_LINES:,} lines, {MAX_CELLS:,} cells, "
            f"{MAX_BYTES // 10**6} MB unpacked): a few thousand frequent pairs are enough."
        )
