"""A dictionary in a text file, as a sheet."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from spacy_vecmap.inputs.delimited import SAMPLE_LINES, Row, find_delimiter, split, trimmed
from spacy_vecmap.inputs.ranks import Lexicons, is_foreign
from spacy_vecmap.inputs.sheet import NUMBER, Sheet, check_size
from spacy_vecmap.inputs.skipped import COMMENTS, Tally
from spacy_vecmap.inputs.text_files import read_lines

COMMENT = re.compile(r"#+ (?=.*\w)[^\t]*")  # so `#tag x` and `# #` are pairs
SPACED_MARK = re.compile(r" (?:[-–—=:→]|[-=]>) |(?<=\w)::(?=\w)")
OTHER_FORMATS = {
    r"\A\s*(?=<)[^\t]*<TEI\b": "a TEI dictionary: export each <orth> and its <quote>",
    r"\A\s*(?=<)[^\t]*<(martif|tbx)\b": "a TBX termbase: export the <term>s of two languages",
    r"\A\s*<(!doctype )?html[\s>]": "a web page (HTML): download the word list itself, and save it",
    r"\A\s*<\?xml\b": "XML: export its words",
    r"^\S+ \S+ \[[^\]]+\] /.+/$": "CC-CEDICT: write each simplified form and its definitions",
}


def read_text_sheet(
    path: Path, encoding: str | None, lexicons: Lexicons | None, tally: Tally, are_terms: bool
) -> Sheet:
    lines, size = [], 0
    for line in read_lines(path, encoding):
        lines.append(unicodedata.normalize("NFC", line))
        size += len(lines[-1].encode())
        check_size(path, lines=len(lines), size=size)
    _refuse_other_formats(path, lines)

    delimiter = _delimiter(lines)
    marks = {delimiter, "\t", " | "}
    check_size(path, cells=len(lines) + sum(line.count(m) for line in lines for m in marks))

    _blank_comments(lines, delimiter, tally)
    rows = _split_on_spaces(lines) if delimiter == " " else split(lines, delimiter)
    rows = trimmed([part for row in rows for part in _split_colons(row, lines[row[0] - 1])])
    if delimiter == "\t":
        _split_stray_spaces(rows, lexicons, are_terms)
    return Sheet(str(path), rows)


def _refuse_other_formats(path: Path, lines: list[str]) -> None:
    start = "\n".join(line[:300].strip() for line in lines[:100])
    if re.search(r"\A\s*(?=<)[^\t]*<tmx\b", start, re.IGNORECASE):
        raise ValueError(
            f"{path} is a TMX translation memory, which holds sentence pairs: give it as parallel "
            "text, with parallel= or --parallel."
        )
    for pattern, what in OTHER_FORMATS.items():
        if re.search(pattern, start, re.IGNORECASE | re.MULTILINE):
            raise ValueError(f"{path} is {what} as two columns, in a TSV file or a workbook.")


def _delimiter(lines: list[str]) -> str:
    filled = (line for line in lines if line.strip() and not COMMENT.fullmatch(line))
    sample = list(islice(filled, SAMPLE_LINES))
    if 2 * sum(map(_has_colons, sample)) > len(sample):
        return "\t"  # which leaves each line whole
    mark = find_delimiter(sample, 0.5)
    spaced = sum(mark not in line and len(line.split(None, 2)) == 2 for line in sample)
    return " " if 2 * spaced > len(sample) else mark


def _blank_comments(lines: list[str], delimiter: str, tally: Tally) -> None:
    """Below the first row, a line with a comma or the like in it is a pair: `# of items,Anzahl`."""
    in_body = False
    for position, line in enumerate(lines):
        is_cut = in_body and delimiter != " " and delimiter in line
        if COMMENT.fullmatch(line) and not is_cut and not (in_body and _has_colons(line)):
            tally.add(COMMENTS, f"line {position + 1}: {line}")
            lines[position] = ""
        elif line.strip():
            in_body = True


def _split_on_spaces(lines: list[str]) -> list[Row]:
    """A third word makes a line ambiguous, unless it is a score or a mark parts the line in two."""
    rows = split([line.replace("\t", " ") for line in lines], " ")
    scores = sum(len(cells) == 3 and bool(NUMBER.fullmatch(cells[2])) for _, cells in rows)
    scored = 2 * scores >= len(rows)
    for number, cells in rows:
        if len(cells) != 2 and not (scored and len(cells) == 3 and NUMBER.fullmatch(cells[2])):
            line = lines[number - 1].strip()
            sides = line.split("\t") if "\t" in line else SPACED_MARK.split(line)
            cells[:] = sides if len(sides) == 2 else [" ".join(cells)]
    return rows


def _has_colons(line: str) -> bool:
    return " :: " in line and "\t" not in line.strip()


def _split_colons(row: Row, line: str) -> Iterator[Row]:
    """Ding's format, in which bars part related entries: `horse | horses :: Pferd | Pferde`."""
    if not _has_colons(line) or " :: " not in row[1][0] or line.startswith('"'):
        yield row
        return
    left, right = (side.split(" | ") for side in line.partition(" :: ")[::2])
    if len(left) != len(right):
        left, right = left[:1], right[:1]
    yield from ((row[0], list(pair)) for pair in zip(left, right, strict=True))


def _split_stray_spaces(rows: list[Row], lexicons: Lexicons | None, are_terms: bool) -> None:
    """Among tabs, two words with a space are a pair, unless they are a title or one phrase.

    A glossary may list a name, such as `Microsoft Office`, with no translation.
    """
    for position, (_, cells) in enumerate(rows):
        if len(cells) == 1 and len(words := cells[0].split(None, 2)) == 2 and "#" not in words:
            is_phrase = lexicons and is_foreign(words[1], lexicons[1], lexicons[0])
            if not is_phrase and (words[0].islower() or (position > 0 and not are_terms)):
                cells[:] = words
