"""The pairs of a file or a DataFrame, or the reason why it has none."""

import re
from collections import Counter
from pathlib import Path

from spacy_vecmap.inputs.columns import SAMPLE_ROWS, source_and_target
from spacy_vecmap.inputs.data_sheets import read_json, read_workbook
from spacy_vecmap.inputs.local_files import format_suffix
from spacy_vecmap.inputs.ranks import Lexicons
from spacy_vecmap.inputs.sheet import Sheet, check_size
from spacy_vecmap.inputs.skipped import COMMENTS, Tally
from spacy_vecmap.inputs.text_sheets import read_text_sheet

SENTENCE = re.compile(r"(\S+\s+){6}\S.*|(\S+\s+){2,}\S*[.?!][\"”»]?|.+[。？！]", re.DOTALL)
"""Seven words, or three and a full stop, or a full stop of a script that has no spaces."""
MANY = 20  # lines: more than a title and some remarks, so a file mostly of these was misread
UNCLEAR, HALF, SINGLE = (
    "lines that are not one clear pair",
    "lines with an empty source or target",
    "lines with a single word",
)
REMEDIES = {
    UNCLEAR: "put a tab, comma or semicolon between the source and the target",
    HALF: "fill both columns, or head the right two `source` and `target`",
    SINGLE: "give a source and a target, with a tab, comma or semicolon between them",
}


def read_sheet(
    path: Path, encoding: str | None, lexicons: Lexicons | None, tally: Tally, are_terms: bool
) -> Sheet:
    if not path.is_file():
        raise FileNotFoundError(f"There is no dictionary file at {path}: check the path.")
    check_size(path, size=path.stat().st_size)
    suffix = format_suffix(path)
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(path, tally)
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path} is a workbook in the {suffix} format: save it as .xlsx.")
    if suffix in (".json", ".jsonl", ".ndjson"):
        return read_json(path, encoding)
    return read_text_sheet(path, encoding, lexicons, tally, are_terms)


def sheet_pairs(sheet: Sheet, lexicons: Lexicons | None, tally: Tally) -> list[tuple[str, str]]:
    """The source and target cells of each row that has both."""
    rows = source_and_target(sheet, lexicons, tally) if sheet.rows else []
    if not rows:
        raise ValueError(f"{sheet.name} is empty: expected a source and a target word in each row.")
    pairs, faults = [], Counter[str]()
    for row in rows:
        if fault := _fault(row[1]):
            faults[fault] += 1
            tally.add(fault, sheet.quote(row))
        else:
            pairs.append((row[1][0], row[1][1]))
    if not pairs or faults[UNCLEAR] > max(len(pairs), MANY):
        fault = max(REMEDIES, key=faults.__getitem__)
        example = next((row for row in rows if _fault(row[1]) == fault), rows[-1])
        raise ValueError(
            f"{sheet.name} holds {f'only {len(pairs):,} pairs' if pairs else 'no pair'}, and "
            f"{faults[fault]:,} {fault}, such as {sheet.quote(example)!r}: {REMEDIES[fault]}."
        )
    _refuse_sentences(sheet.name, pairs)
    return pairs


def _fault(cells: list[str]) -> str | None:
    if len(cells) == 2 and all(cells):
        return None
    if cells[0].startswith("#"):
        return COMMENTS
    return HALF if len(cells) == 2 else UNCLEAR if " " in cells[0] else SINGLE


def _refuse_sentences(name: str, pairs: list[tuple[str, str]]) -> None:
    sample = pairs[:: len(pairs) // SAMPLE_ROWS + 1]
    sentences = [
        left
        for left, right in sample
        if left != right
        and SENTENCE.fullmatch(left)
        and (SENTENCE.fullmatch(right) or right[-1] in ".?!")
    ]
    if len(sentences) > max(len(sample) / 2, 1):
        raise ValueError(
            f"{name} holds sentence pairs, such as {sentences[0][:60]!r}, and a dictionary pairs "
            "words or short phrases: give it as parallel text, with parallel= or --parallel."
        )
