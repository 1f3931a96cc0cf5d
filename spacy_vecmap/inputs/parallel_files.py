"""The sentence pairs of files, streamed: TMX, two columns, or two files aligned by line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from spacy_vecmap.inputs.columns import MEANINGS, TOP, Columns, are_headings, named_columns
from spacy_vecmap.inputs.data_sheets import read_workbook
from spacy_vecmap.inputs.delimited import SAMPLE_LINES, find_delimiter, split
from spacy_vecmap.inputs.dictionary_files import SENTENCE
from spacy_vecmap.inputs.local_files import format_suffix
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.text_files import read_lines
from spacy_vecmap.inputs.tmx import Languages, read_tmx

WITH_BOTH_SIDES = (".tmx", ".xml", ".tsv", ".csv", ".xlsx")
LINES_PER_BLOCK = 20_000
LETTER = re.compile(r"[^\W\d]")
PROSE = re.compile(r"[^\W\d]\S*\s\S|[^\W\x00-\x7f]")
"""Several words, or letters that a row's number or an id would not have."""


def check_files(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.is_file():
            raise FileNotFoundError(f"There is no file of parallel text at {path}: check the path.")


def read_files(
    paths: Sequence[Path], languages: Languages, encoding: str | None, tally: Tally
) -> Iterator[tuple[str, str]]:
    check_files(paths)
    if len(paths) == 2 and not any(format_suffix(path) in WITH_BOTH_SIDES for path in paths):
        yield from _aligned_by_line(paths, encoding)
        return
    for path in paths:
        if format_suffix(path) in (".tmx", ".xml"):
            yield from read_tmx(path, languages)
        elif format_suffix(path) == ".xlsx":
            yield from two_columns(
                (cells for _, cells in read_workbook(path, tally).rows), languages, tally
            )
        else:
            yield from two_columns(_rows(path, encoding), languages, tally)


def _aligned_by_line(paths: Sequence[Path], encoding: str | None) -> Iterator[tuple[str, str]]:
    """Blank lines at the end of either file do not count."""
    filled, lengths = [0, 0], [0, 0]
    for number, lines in enumerate(zip_longest(*(read_lines(p, encoding) for p in paths)), 1):
        for side, line in enumerate(lines):
            lengths[side] += line is not None
            filled[side] = number if line and not line.isspace() else filled[side]
        yield lines[0] or "", lines[1] or ""
    if lengths[0] != lengths[1] and filled[0] != filled[1]:
        raise ValueError(
            f"{paths[0]} has {filled[0]:,} lines and {paths[1]} has {filled[1]:,}: each line of "
            "one must be the translation of the same line of the other, and a carriage return "
            "ends a line too."
        )


def _rows(path: Path, encoding: str | None) -> Iterator[list[str]]:
    lines, delimiter = read_lines(path, encoding), None
    while block := list(islice(lines, LINES_PER_BLOCK)):
        delimiter = delimiter or find_delimiter(block, 0.8)
        if delimiter == " " or (delimiter == "," and format_suffix(path) != ".csv"):
            raise ValueError(
                f"{path} does not have two columns: put a tab between each sentence and its "
                "translation, or give a .csv or .tmx file, or two files aligned by line."
            )
        yield from (cells for _, cells in split(block, delimiter))


def two_columns(
    rows: Iterable[list[str]], languages: Languages, tally: Tally
) -> Iterator[tuple[str, str]]:
    """Those headed `source` and `target` or by language, or else the first two of text."""
    rows = iter(rows)
    sample = [row for row in islice(rows, SAMPLE_LINES) if row]
    if not sample:
        return
    width = Counter(map(len, sample)).most_common(1)[0][0]
    texts = _mostly(PROSE, sample) or _mostly(LETTER, sample) or [0, 1]
    (left, right), start = texts[:2], 0
    for number, row in enumerate(sample[:TOP], 1):  # a title may stand above the header
        cells = [row[i] for i in (left, right) if i < len(row)]
        if len(cells) == 2 and all(map(SENTENCE.fullmatch, cells)):
            break
        if len(cells) == 2 and " ".join(cells).count(" ") < 4:
            if named := named_columns(row) or _of_languages(row, texts, languages):
                (left, right), start = named, number
            elif are_headings(cells, None):
                start = number
    for row in chain(sample[start:], rows):
        if len(row) > max(left, right) and not any(row[width:]):
            yield row[left], row[right]
        else:
            tally.add("lines that are not one sentence pair", " | ".join(row))


def _of_languages(header: list[str], texts: list[int], languages: Languages) -> Columns | None:
    """Among several columns of text, those headed by the two languages: `de-CH`, or `German`."""
    if len(texts) < 3 or None in languages or languages[0] == languages[1]:
        return None
    from spacy.util import get_lang_class

    headings = {i: re.split(r"[\W_]", header[i].lower())[0] for i in texts if i < len(header)}
    found = []
    for code in map(str, languages):
        name = get_lang_class(code).__name__.lower()
        names = {code, *MEANINGS.get(name, name).split("=")}
        found += [i for i, heading in headings.items() if heading in names][:1]
    return (found[0], found[1]) if len(found) == 2 else None


def _mostly(pattern: re.Pattern[str], rows: list[list[str]]) -> list[int]:
    """The columns in most of whose cells the pattern is found, if there are two or more."""
    counts = Counter(i for row in rows for i, cell in enumerate(row) if pattern.search(cell))
    found = sorted(i for i, count in counts.items() if 2 * count > len(rows))
    return found if len(found) > 1 else []
