"""Writing results so that a failure leaves no half-written file and loses no earlier one."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import smart_open
import srsly

from spacy_vecmap.faces.tables import spreadsheet
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.saving import container

if TYPE_CHECKING:
    from gensim.models import KeyedVectors
    from spacy.language import Language


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, with its suffix, that takes its place once the block succeeds."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder: name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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


def check_pipeline_output(path: Path, source: Path) -> None:
    """Allow a new or empty folder, or a vecmap pipeline with the source pipeline's vectors."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not any(path.glob(f"*/{container.MANIFEST}")) or not (path / "vocab/vectors").is_file():
        raise FileExistsError(
            f"{path} already holds something that is not a vecmap pipeline: choose a new or empty "
            "folder."
        )
    tables = (np.load(folder / "vocab/vectors", mmap_mode="r") for folder in (path, source))
    keys = [srsly.read_msgpack(folder / "vocab/key2row") for folder in (path, source)]
    if keys[0] != keys[1] or not np.array_equal(next(tables), next(tables), equal_nan=True):
        raise FileExistsError(
            f"{path} holds a pipeline with other source vectors: choose another folder, or delete "
            "that one first."
        )


def save_pipeline(nlp: "Language", path: Path) -> None:
    """`nlp.to_disk` overwrites in place, so write beside the folder and move whole files in.

    Over an earlier pipeline the vectors are the same, so every state on the way is one that loads.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        draft = Path(scratch) / "pipeline"
        nlp.to_disk(draft)
        if not path.exists():
            draft.rename(path)
            return
        last = {container.MANIFEST: 1, "config.cfg": 2}  # these two point to the other files
        files = [file for file in draft.rglob("*") if file.is_file()]
        for file in sorted(files, key=lambda file: last.get(file.name, 0)):
            destination = path / file.relative_to(draft)
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)
            if file.name == container.MANIFEST:
                (data,) = (folder.name for folder in file.parent.iterdir())
                container.remove_old_data(destination.parent, keep=data)
