"""Text files as lines, and lines as the texts to annotate."""

import io
import json
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_LINE = 1_000_000  # characters, and the longest text that spaCy takes by default
STDIN = Path("-")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Stream a file that may be compressed. A byte order mark tells UTF-16 from UTF-8."""
    import smart_open  # loading a pipeline has no use for it

    with sys.stdin.buffer if path == STDIN else smart_open.open(path, "rb") as raw:
        try:
            file = io.BufferedReader(raw)  # type: ignore[type-var]
            encoding = encoding or json.detect_encoding(file.peek(4)[:4])
            text = io.TextIOWrapper(file, encoding)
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
                yield line
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not {encoding} text: save it as UTF-8 text, or name its encoding with "
                "the encoding option (--encoding), such as cp1252 or shift_jis."
            ) from error
        except LookupError as error:
            raise ValueError(f"Unknown encoding '{encoding}': try utf-8 or cp1252.") from error
        except (EOFError, OSError, zlib.error) as error:
            raise ValueError(f"{path} is truncated or damaged: {error}.") from error


def read_texts(path: Path, encoding: str | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
    """One text a line, with its other fields if the file is JSONL. Blank lines are no texts."""
    is_jsonl = True if {".jsonl", ".ndjson", ".json"} & set(map(str.lower, path.suffixes)) else None
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        if is_jsonl is None:
            is_jsonl = _record(line) is not None
        if not is_jsonl:
            yield line, {}
        elif (record := _record(line)) is not None:
            yield record.pop("text"), record
        else:
            raise ValueError(
                f'Line {number:,} of {path} is not a JSON object with a string under "text": '
                f"found {line[:40]!r}."
            )


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("text"), str) else None
