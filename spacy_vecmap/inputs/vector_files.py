"""The one reader of vector files: word2vec text and binary, GloVe, fastText, gensim's own."""

import codecs
import re
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from spacy_vecmap.inputs.local_files import COMPRESSED, format_suffix, open_local
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.width import check_width

MAX_ROWS = 10_000_000  # several times the largest published tables
MAX_LINE = 1 << 20  # bytes: many times the widest row
KEY_SAMPLE = 100  # rows: no table of words starts with so many numerals
FASTTEXT_MAGIC = struct.pack("<i", 793712314)
FASTTEXT_HEADER = struct.Struct("<i 24x 2i 20x")
"""After the magic number and the version: the width, the kind of model and the subword rows."""
SUPERVISED = 3  # fastText's number for that kind
NUMBERS = re.compile(rb"[-+.\d][-+.\deE,;\s]*")
NO_KEYS = "it holds numbers with no keys; start each line with its word or ID, then a space"
PICKLE_SUFFIXES = {".kv", ".model"}

Row = tuple[bytes, np.ndarray]


class Table(NamedTuple):
    keys: list[str]
    vectors: np.ndarray
    skipped: Tally


def read_vectors(path: Path, limit: int | None = None) -> Table | Any:
    """The file's first `limit` rows, or the gensim object for formats that gensim reads whole."""
    with open_local(path) as file:
        try:
            return _read(file, path, limit)
        except ValueError as error:
            raise ValueError(
                f"Cannot read vectors from {path}: {str(error).rstrip('.')}."
            ) from error
        except MemoryError as error:
            raise ValueError(
                f"The vectors of {path} do not fit in memory: set max_rows to read fewer."
            ) from error


def _read(file: IO[bytes], path: Path, limit: int | None) -> Table | Any:
    first = file.readline(MAX_LINE).removeprefix(codecs.BOM_UTF8)
    fields = first.split()
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        count, width = map(int, fields)
        check_width(width, "this file")
        _check_rows(wanted := min(count, limit or count))
        np.empty((wanted, width), np.float32)  # if this is too much memory, better to know now
        start, second = file.tell(), file.readline(MAX_LINE)
        if len(second.split()) == width and NUMBERS.fullmatch(second):
            raise ValueError(NO_KEYS)
        is_text = _trailing_numbers(second.split()) >= min(width, 3)
        file.seek(start)
        rows = _text_rows(_lines(file), width, 2) if is_text else _binary_rows(file, width)
        return _collect(rows, width, count, limit)
    if width := _trailing_numbers(fields):
        check_width(width, "this file")
        head = [first, *islice(_lines(file), KEY_SAMPLE)]
        _refuse_numbers_as_keys([key for line in head for key in line.split(None, 1)[:1]])
        return _collect(_text_rows(chain(head, _lines(file)), width, 1), width, None, limit)
    file.seek(0)
    magic = file.read(4)  # fastText's number or, in its early models, the width
    if magic == FASTTEXT_MAGIC or (format_suffix(path) == ".bin" and magic.endswith(b"\0\0")):
        file.seek(8 if magic == FASTTEXT_MAGIC else 0)
        _check_fasttext(file)
        return _load_with_gensim(path, pickled=False)
    if first.startswith(b"\x80") and format_suffix(path) in PICKLE_SUFFIXES:
        return _load_with_gensim(path, pickled=True)
    raise ValueError(_what_it_is(first))


def _refuse_numbers_as_keys(keys: list[bytes]) -> None:
    """Whole numbers that differ from row to row are IDs. Any other numbers are coordinates."""
    ids = {key for key in keys if key.isdigit()}
    if all(map(NUMBERS.fullmatch, keys)) and len(ids) <= len(keys) / 2:
        raise ValueError(
            f"{NO_KEYS}. If {keys[0].decode()[:20]} is a key, add a first line with the number of "
            "rows and the width"
        )


def _check_fasttext(file: IO[bytes]) -> None:
    """gensim reads a model that is cut inside its word list for ever, so look at it first."""
    header = file.read(FASTTEXT_HEADER.size).ljust(FASTTEXT_HEADER.size, b"\0")
    width, kind, subwords = FASTTEXT_HEADER.unpack(header)
    if kind == SUPERVISED:
        raise ValueError(
            "it is a supervised fastText model (a classifier), which gensim does not read; give "
            "the .vec file that fastText wrote beside it, or a skipgram or cbow model"
        )
    file.seek(max(4 * width * subwords, file.tell()))
    if not file.read(1):
        raise ValueError("it is a truncated or damaged fastText model; get a new copy")


def _load_with_gensim(path: Path, pickled: bool) -> Any:
    from gensim.models.fasttext import load_facebook_vectors
    from gensim.utils import SaveLoad

    try:
        if pickled or path.suffix not in COMPRESSED:
            # gensim would take a relative name that starts with `hdfs:` for a URL.
            return (SaveLoad.load if pickled else load_facebook_vectors)(str(path.absolute()))
        # Given a compressed fastText model, gensim takes the compressed bytes for numbers.
        with tempfile.TemporaryDirectory() as scratch, open_local(path) as packed:
            with (unpacked := Path(scratch, "model.bin")).open("wb") as file:
                shutil.copyfileobj(packed, file)
            return load_facebook_vectors(str(unpacked))
    except MemoryError:
        raise
    except Exception as error:  # gensim reports a cut file by assertion, struct error and more
        raise ValueError(f"it is truncated or damaged ({error!r}); get a new copy") from error


def _what_it_is(first: bytes) -> str:
    if not first.strip():
        return "it is empty, or starts with an empty line"
    if first.lstrip().startswith(b"<"):
        return "it is a web page (HTML), as a failed download leaves behind; download it again"
    if first.startswith(b"\x93NUMPY") or NUMBERS.fullmatch(first):
        return NO_KEYS
    if first.startswith(b"\x80"):
        return "it is a pickle, which can run code; if you trust it, name it *.kv or *.model"
    if first.startswith((b"\x1f\x8b", b"PK")):
        return "it is an archive; unpack it or, if it is gzipped, name it *.gz"
    return f"it starts with {first[:40]!r}, not with a word2vec header or a word and its numbers"


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise ValueError(f"it has over {MAX_ROWS:,} rows, which is the limit; set max_rows")


def _trailing_numbers(fields: list[bytes]) -> int:
    for count, field in enumerate(reversed(fields[1:])):
        try:
            float(field)
        except ValueError:
            return count
    return max(len(fields) - 1, 0)


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.readline(MAX_LINE), b"")


def _text_rows(lines: Iterable[bytes], width: int, first_line: int) -> Iterator[Row]:
    """Lines are split as bytes, so that U+00A0, U+3000 and U+2028 stay inside their keys."""
    for number, line in enumerate(lines, first_line):
        fields = line.rsplit(None, width)
        if not fields:
            continue
        if len(fields) == width and line[:1].isspace():  # the key is itself a space
            fields.insert(0, b" ")
        try:
            vector = np.array(fields[1:], np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if b"\r" in fields[0][:-1]:
            raise ValueError(
                f"line {number:,} ends with a bare carriage return; save the file with LF or CRLF"
            )
        if len(vector) != width or _trailing_numbers(fields[0].split()):
            raise ValueError(
                f"line {number:,} is not a word and {width} numbers, so the file is truncated "
                "or damaged; get a new copy"
            )
        yield fields[0], vector


def _binary_rows(file: IO[bytes], width: int) -> Iterator[Row]:
    size, buffer = 4 * width, b""
    while chunk := file.read(1 << 20):
        buffer, start = buffer + chunk, 0
        while 0 <= (space := buffer.find(b" ", start)) < len(buffer) - size:
            yield buffer[start:space].lstrip(b"\n"), np.frombuffer(buffer, "<f4", width, space + 1)
            start = space + 1 + size
        buffer = buffer[start:]
        if len(buffer) > MAX_LINE:
            return


def _collect(rows: Iterator[Row], width: int, promised: int | None, limit: int | None) -> Table:
    keys: dict[str, None] = {}
    data, skipped, count = bytearray(), Tally(), 0
    for raw_key, vector in progress(islice(rows, limit), "Reading vectors", promised):
        count += 1
        _check_rows(count)
        key = raw_key.decode(errors="replace")
        if key.encode() != raw_key:
            skipped.add("keys that are not valid UTF-8", key)
        elif key in keys:
            skipped.add("repeated keys", key)
        else:
            keys[key] = None
            data += vector.data
    if promised is not None and count < min(promised, limit or promised):
        raise ValueError(
            f"its header promises {promised:,} rows but it ends after {count:,}, so it is "
            "truncated; get a new copy"
        )
    if promised is not None and count > promised:
        raise ValueError(
            f"it has {count:,} rows where its header says {promised:,}; correct the header"
        )
    return Table(list(keys), np.frombuffer(data, np.float32).reshape(-1, width), skipped)
