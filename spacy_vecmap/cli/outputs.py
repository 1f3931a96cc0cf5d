"""The one rule for what a command may replace, and the one writer of its files."""

import os
import re
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import smart_open
from smart_open.compression import NO_COMPRESSION, get_supported_extensions

from spacy_vecmap.display.tables import spreadsheet
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.text_files import MAX_LINE, STDIN
from spacy_vecmap.saving.atomic import check_access, replacing

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

TABLES, VECTORS = (".tsv", ".csv"), (".vec", ".txt", ".bin")
HEAD = 8 * MAX_LINE  # bytes: enough to see past the longest text to its first token

Recognizer = Callable[[IO[bytes]], object]
"""Tells a command's own earlier output from other files."""


def _shows(pattern: bytes) -> Recognizer:
    return lambda file: re.search(pattern, file.read(HEAD))


def _is_annotated_docbin(file: IO[bytes]) -> object:
    return re.search(rb"(?s)\xa3\._\..{1,80}translations", zlib.decompress(file.read()))


EARLIER: dict[str, Recognizer] = {
    "table": _shows(rb"\A(?:(?=.*  ).*(?:  -| -?\d+\.\d\d)\n)+\n"),
    "jsonl": _shows(rb'\A\{"text": .*tokens": \[\{"text": .*translations": \['),
    "docbin": _is_annotated_docbin,
    "html": _shows(rb'(?is)\A<!doctype html>.*class="vecmap"'),
    "vectors": _shows(rb"\A\d+ \d+\n\S+ (?!\d+\n)"),
    "audit": _shows(rb"\A\xef\xbb\xbfsource.target.similarity.suggestions\r\n"),
    "plot": _shows(rb"(?s)\A(?:\x89PNG|%PDF|%!PS|<\?xml).*Matplotlib"),
    "export": lambda file: False,  # it writes dictionaries and vectors, like the user's own
}


@dataclass(frozen=True)
class Output:
    path: Path

    def suffix(self, known: Collection[str]) -> str | None:
        """The last known suffix in the name, so that out.tsv.gz is a .tsv file."""
        return next((s for s in map(str.lower, self.path.suffixes[::-1]) if s in known), None)

    def check(self, kind: str, inputs: Iterable[str | Path | None], force: bool) -> None:
        """Never replace an input. Without `force`, replace only an earlier output of this kind."""
        check_access(self.path)
        if self.path.is_dir():
            raise IsADirectoryError(f"{self.path} is a folder: name a file to write.")
        if not self.path.is_file():
            return
        check_access(self.path.resolve().parent)  # where its draft goes
        if any(self._is(Path(path)) for path in inputs if path):
            raise ValueError(f"{self.path} is also an input: choose another output.")
        if not force and self.path.stat().st_size and not self._holds(kind):
            raise FileExistsError(
                f"{self.path} already exists, and may hold other work: choose another output, or "
                "add --force to replace it."
            )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A file is replaced once it is whole, behind any link. A pipe is written directly."""
        is_stream = self.path.exists() and not self.path.is_file()
        with (
            nullcontext(self.path) if is_stream else replacing(self.path.resolve()) as draft,
            self._compressed(draft, "wb") as file,
        ):
            yield file

    def write_table(self, rows: Iterable[Sequence[object]]) -> None:
        with self.open() as file:
            file.write(spreadsheet(rows, "," if self.suffix(TABLES) == ".csv" else "\t"))

    def write_vectors(self, vectors: "KeyedVectors") -> None:
        """The word2vec format has no room for a space in a key: it becomes `_`, as in a phrase."""
        keys = [re.sub(r"\s", "_", str(key)) for key in vectors.index_to_key]
        text, is_binary = " %.6g" * vectors.vector_size + "\n", self.suffix(VECTORS) == ".bin"
        with self.open() as file:
            file.write(f"{len(keys)} {vectors.vector_size}\n".encode())
            for key, vector in zip(progress(keys, "Writing vectors"), vectors.vectors, strict=True):
                if is_binary:
                    file.write(key.encode() + b" " + vector.astype("<f4").tobytes())
                else:
                    file.write((key + text % tuple(vector.tolist())).encode())

    def _compressed(self, path: Path, mode: str) -> IO[bytes]:
        """smart_open never takes an absolute path for an address."""
        suffix = self.path.suffix.lower()
        codec = suffix if suffix in get_supported_extensions() else NO_COMPRESSION
        return smart_open.open(path.absolute(), mode, compression=codec)

    def _is(self, path: Path) -> bool:
        with suppress(OSError):  # a pipeline's name, or a stdin that is no file
            found = os.fstat(sys.stdin.fileno()) if path == STDIN else path.stat()
            return os.path.samestat(found, self.path.stat())
        return False

    def _holds(self, kind: str) -> bool:
        with suppress(Exception), self._compressed(self.path, "rb") as file:  # each codec's own
            return bool(EARLIER[kind](file))
        return False
