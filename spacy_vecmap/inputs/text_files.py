"""Text files as lines, and lines as the texts to annotate."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spacy_vecmap.inputs.local_files import open_local

MAX_LINE = 1_000_000  # characters, and the longest text that spaCy takes by default
STDIN = Path("-")
SURROGATE = re.compile("[\ud800-\udfff]")
"""Half of a character, which no valid text holds and nothing can write as UTF-8."""
JSON_OBJECT = re.compile(r'\s*\{\s*("[^"]*"\s*:|\}\s*$)')

# Bytes are decoded in blocks, so a bad one is marked, to be found when its line comes.
codecs.register_error("vecmap-mark", lambda error: ("\ud800", error.end))


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Stream a file that may be compressed. A byte order mark tells UTF-16 from UTF-8."""
    with sys.stdin.buffer if path == STDIN else open_local(path) as raw:
        file = io.BufferedReader(raw)  # type: ignore[type-var]
        encoding = encoding or json.detect_encoding(file.peek(4)[:4])
        number = 1
        try:
            text = io.TextIOWrapper(file, encoding, errors="vecmap-mark")
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 2), ""), 1):
                line = line.rstrip("\n").lstrip("\ufeff")
                if len(line) > MAX_LINE:
                    raise ValueError(
                        f"Line {number:,} of {path} is over the limit of {MAX_LINE:,} characters: "
                        "split it."
                    )
                if "\0" in line:
                    raise ValueError(
                        f"Line {number:,} of {path} holds a NUL byte: expected plain text."
                    )
                if not line.isascii() and SURROGATE.search(line):
                    raise UnicodeError
                yield line
        except UnicodeError as error:
            raise ValueError(
                f"Line {number:,} of {path} is not {encoding} text: save the file as UTF-8 text, "
                "or name its encoding with the encoding option (--encoding), such as cp1252 or "
                "shift_jis."
            ) from error
        except LookupError as error:
            raise ValueError(f"Unknown encoding '{encoding}': try utf-8 or cp1252.") from error


def read_texts(path: Path, encoding: str | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
    """One text a line, with its other fields if the file is JSONL. Blank lines are no texts."""
    is_jsonl = True if {".jsonl", ".ndjson", ".json"} & set(map(str.lower, path.suffixes)) else None
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        if is_jsonl is None:
            is_jsonl = bool(JSON_OBJECT.match(line))
        yield _record(line, f"Line {number:,} of {path}") if is_jsonl else (line, {})


def _record(line: str, place: str) -> tuple[str, dict[str, Any]]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or not isinstance(record.get("text"), str):
        raise ValueError(
            f'{place} is not a JSON object with a string under "text": found {line[:40]!r}.'
        )
    if "\\u" in line:
        refuse_surrogates(json.dumps(record, ensure_ascii=False), place)
    return record.pop("text"), record


def refuse_surrogates(text: str, place: str) -> None:
    """JSON's escapes can spell half of a character, as when a text was cut inside an emoji."""
    if half := SURROGATE.search(text):
        raise ValueError(
            f"{place} holds {half[0]!a}, a lone surrogate (half of a character): remove it."
        )
