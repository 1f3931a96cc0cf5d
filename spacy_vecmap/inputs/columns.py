"""Which rows of a sheet are its header, and which columns its source and target."""

import math
import re
from itertools import pairwise, permutations

from spacy_vecmap.inputs.delimited import Row
from spacy_vecmap.inputs.ranks import FUNCTION_WORDS, Lexicons, is_foreign, rank
from spacy_vecmap.inputs.sheet import NUMBER, Sheet
from spacy_vecmap.inputs.skipped import COLUMNS, HEADERS, Tally

TOP = 5  # rows: a title, a subtitle or two, and the header
SAMPLE_ROWS, SAMPLE_COLUMNS = 500, 12  # plenty for a vote
NUMERAL = 0.4  # of a word's weight, since tables of words hold most row numbers and counts too
CLEAR_SHARE = 0.2  # of the rows; fewer keys in a column may be chance
CODES = "ar zh cs da nl en eng fi fr fra de deu ger el hu it ja jp ko nb pl pt ro ru es sv tr uk vi"
WORDLIKE_CODES = {"it", "es", "ja", "da"}  # everyday words that translate one another
NAMES = """
    arabic chinese=中文 czech danish dutch english=englisch=anglais=inglés=английский=英語
    finnish=suomi french=français german=deutsch greek hebrew hindi hungarian italian=italiano
    japanese=日本語 korean norwegian polish portuguese romanian russian=русский spanish=español
    swedish turkish ukrainian vietnamese
    source=quelle target=ziel src tgt trg original translation=übersetzung
"""
THINGS = """
    word=wort words term key code id sku product shop from to left right old new lang language
    column col
"""
SIDES = set(NAMES.split())
MEANINGS = {
    name: group for group in f"{CODES} {NAMES} {THINGS}".split() for name in group.split("=")
}
"""Words that head columns. Two with one meaning, such as `German` and `Deutsch`, are a pair."""
SIDE_NAMES = {"source", "src"}, {"target", "tgt", "trg"}

Columns = tuple[int, int]


def source_and_target(sheet: Sheet, lexicons: Lexicons | None, tally: Tally) -> list[Row]:
    """The rows below the header, cut down to two cells. A header wins over any guess."""
    rows = sheet.rows
    for position, (_, cells) in enumerate(rows[: 1 if sheet.has_header else TOP]):
        if columns := named_columns(cells):
            start = position + 1
            break
    else:
        columns = _likely_columns(rows, lexicons, tally)
        start = 1 if sheet.has_header else _first_pair(rows, columns, lexicons)
    if not sheet.has_header:
        for row in rows[:start]:
            tally.add(HEADERS, sheet.quote(row))
    return [(number, _pick(cells, columns)) for number, cells in rows[start:]]


def _pick(cells: list[str], columns: Columns) -> list[str]:
    """A row that was never cut stays whole, so that it can be reported as it stands."""
    return cells if len(cells) == 1 else [cells[i] if i < len(cells) else "" for i in columns]


def _words(cell: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", cell.lower()))


def named_columns(cells: list[str]) -> Columns | None:
    """Columns headed `source` and `target`, or else `source_id` and the like, stand anywhere."""
    names, found = [_words(cell) for cell in cells], []
    for side in SIDE_NAMES:
        exact = [i for i, cell in enumerate(cells) if cell.lower() in side]
        plain = [i for i, name in enumerate(names) if name <= MEANINGS.keys() and name & side]
        found += (
            exact[:1]
            or [i for i in plain if not names[i] & {"lang", "language"} and cells[i][-1].isalpha()][
                :1
            ]
        )
    return (found[0], found[1]) if len(set(found)) == 2 else None


def _likely_columns(rows: list[Row], lexicons: Lexicons | None, tally: Tally) -> Columns:
    """The first two that are neither empty nor row numbers, unless the tables hold two others."""
    body = [cells[:SAMPLE_COLUMNS] for _, cells in rows[-SAMPLE_ROWS:] if len(cells) >= 3]
    if 2 * len(body) < min(len(rows), SAMPLE_ROWS):
        return 0, 1
    used = sorted({i for cells in body for i, cell in enumerate(cells) if cell})
    if len(used) < 3:
        return (used[0], used[1]) if len(used) == 2 else (0, 1)
    table = {i: [cells[i] if i < len(cells) else "" for cells in body] for i in used}
    has_scores = all(NUMBER.fullmatch(cell) for cell in table[used[2]][1:])
    skip = _numbers_the_rows(table[used[0]]) and not has_scores
    first = used[skip], used[skip + 1]
    best = _in_the_tables(table, first, lexicons) if lexicons else first
    if best != first:
        tally.add(COLUMNS, f"{best[0] + 1} and {best[1] + 1}")
    return best


def _in_the_tables(table: dict[int, list[str]], usual: Columns, lexicons: Lexicons) -> Columns:
    """The columns with far more keys than the usual two, if there are any.

    Only distinct keys count, so that a column of `noun` and `verb` counts for little.
    """
    source, target = (
        {
            i: {c for c in set(cells) if rank(own, c) < math.inf and not is_foreign(c, own, other)}
            for i, cells in table.items()
        }
        for own, other in (lexicons, lexicons[::-1])
    )

    def support(columns: Columns) -> float:
        sides = source[columns[0]], target[columns[1]]
        return min(sum(NUMERAL if NUMBER.fullmatch(key) else 1 for key in keys) for keys in sides)

    best = max(permutations(table, 2), key=support)
    is_clear = support(best) > max(2 * support(usual), CLEAR_SHARE * len(table[usual[0]]))
    return (min(best), max(best)) if is_clear else usual  # swapped columns are refused later


def _numbers_the_rows(column: list[str]) -> bool:
    heading = _words(column[0])
    if heading & MEANINGS.keys() and "id" not in heading:
        return False
    numbers = [int(cell) for cell in column if cell.isdecimal() and len(cell) < 9]
    steps = {after - before for before, after in pairwise(numbers)}
    return len(numbers) >= len(column) - 1 and steps == {1}


def _first_pair(rows: list[Row], columns: Columns, lexicons: Lexicons | None) -> int:
    """The position after the header, if one of the first rows is one."""
    for position, (_, cells) in enumerate(rows[:TOP]):
        pair = _pick(cells, columns)
        if len(pair) < 2 or not all(pair):
            continue
        below = [row for _, row in rows[position + 1 : position + 9]]
        # `sku1, id7` is a pair where the next line is made of the same words.
        is_repeated = below and list(map(_words, _pick(below[0], columns))) == [*map(_words, pair)]
        if are_headings(pair, lexicons) and not is_repeated:
            return position + 1
        if _heads_scores(cells, below, max(columns) + 1):
            return position + 1
        if " " not in "".join(pair):  # only a title, which may hold a comma, can come first
            break
    return 0


def are_headings(pair: list[str], lexicons: Lexicons | None) -> bool:
    words = list(map(_words, pair))
    left, right = ({MEANINGS[w] for w in own if w in MEANINGS} for own in words)
    # `English term` is told by its language. `customer ID` and `Kunden-ID` differ in other words.
    is_named = left & SIDES != right & SIDES and left & SIDES and right & SIDES
    others = {w for w in words[0] ^ words[1] if len(w) > 1 and w not in MEANINGS}
    if others and not is_named:
        return False
    is_one_meaning = left == right and all(cell.isalpha() for cell in pair)
    if not left or not right or is_one_meaning or pair[0].lower() == pair[1].lower():
        return False
    if not lexicons:
        return not set(pair) <= WORDLIKE_CODES
    are_common = max(map(rank, lexicons, pair)) < FUNCTION_WORDS
    return not (are_common and set(pair) & set(CODES.split()))


def _heads_scores(cells: list[str], below: list[list[str]], column: int) -> bool:
    """Whether a word stands above a column of numbers."""
    scores = [row[column] for row in below if column < len(row)]
    is_word = column < len(cells) and not NUMBER.fullmatch(cells[column])
    return is_word and len(scores) > 1 and all(map(NUMBER.fullmatch, scores))
