"""Writing tables and vectors."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import smart_open

from spacy_vecmap.display.tables import spreadsheet
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.saving.atomic import replacing

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


def write_table(rows: Iterable[Sequence[object]], path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(spreadsheet(rows, "," if path.suffix == ".csv" else "\t"))


def write_vectors(vectors: "KeyedVectors", path: Path) -> None:
    """The word2vec format has no room for a space in a key: it becomes `_`, as in a phrase."""
    keys = [re.sub(r"\s", "_", str(key)) for key in vectors.index_to_key]
    text = " %.6g" * vectors.vector_size + "\n"
    with replacing(path) as draft, smart_open.open(draft, "wb") as file:
        file.write(f"{len(keys)} {vectors.vector_size}\n".encode())
        for key, vector in zip(progress(keys, "Writing vectors"), vectors.vectors, strict=True):
            if ".bin" in path.suffixes:
                file.write(key.encode() + b" " + vector.astype("<f4").tobytes())
            else:
                file.write((key + text % tuple(vector.tolist())).encode())


def refuse_overwriting(output: Path | None, *inputs: str | Path | None) -> None:
    for path in map(Path, filter(None, inputs)):
        if output and output.is_file() and path.exists() and output.samefile(path):
            raise ValueError(f"{output} is also an input: choose another output.")
