"""The work on one shard of texts, in a form that can be sent to another process."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from spacy.language import Language

from spacy_vecmap.cli import formats
from spacy_vecmap.cli.loading import Pipeline
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.tokenizing import tokenize
from spacy_vecmap.pipeline.component import VecMap
from spacy_vecmap.saving.container import MANIFEST, is_saved_map

_one_at_a_time = Lock()  # a worker's threads share one pipeline, and so its memory zone


class Shard(NamedTuple):
    texts: list[tuple[str, dict[str, Any]]]
    """Each with the other fields of its JSONL line."""
    place: str
    """Where the texts are, for a message."""


@dataclass(frozen=True)
class Job:
    pipeline: Pipeline
    version: str
    kind: str
    terms: tuple[tuple[str, bytes], ...] = ()
    """The names and contents of files, since a worker may be on another machine."""
    encoding: str | None = None

    @classmethod
    def of(
        cls, name: str, kind: str, terms: Sequence[Path] = (), encoding: str | None = None
    ) -> "Job":
        pipeline = None if is_saved_map(Path(name)) else Pipeline.find(name)
        if not pipeline or not any(pipeline.folder.glob(f"*/{MANIFEST}")):
            raise ValueError(
                f"{name} is not a spaCy pipeline with a vecmap component: make one with "
                "`spacy-vecmap fit`, giving a spaCy pipeline as the source."
            )
        for path in terms:
            read_pairs(path, encoding)  # so that a bad file is named here, and at once
        files = tuple((path.name, path.read_bytes()) for path in terms)
        return cls(pipeline, pipeline.version(), kind, files, encoding)

    @property
    def digest(self) -> str:
        """A hash of all that decides the annotations."""
        digest = hashlib.sha256(f"{self.version} {version('spacy-vecmap')}".encode())
        for _, content in self.terms:
            digest.update(hashlib.sha256(content).digest() + str(self.encoding).encode())
        return digest.hexdigest()

    def __call__(self, shard: Shard) -> bytes:
        with _one_at_a_time:
            nlp = _load(self)
            prefixes = [pipe.prefix for _, pipe in nlp.pipeline if isinstance(pipe, VecMap)]
            with nlp.memory_zone():
                return formats.render(_annotated(nlp, shard), prefixes, self.kind)


def _annotated(nlp: Language, shard: Shard) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        docs = nlp.pipe(tokenize(nlp, text) for text, _ in shard.texts)
        yield from zip(docs, (fields for _, fields in shard.texts), strict=True)
    except Exception as error:  # a tokenizer or a component may be anyone's
        raise ValueError(f"The pipeline failed on {shard.place}: {error}") from error


@lru_cache(maxsize=1)
def _load(job: Job) -> Language:
    pipeline = job.pipeline
    if not pipeline.folder.is_dir() or pipeline.version() != job.version:
        raise ValueError(
            f"A worker finds no pipeline, or another one, at {pipeline.folder}: copy it there."
        )
    nlp = pipeline.load()
    if job.terms:
        pipe, *others = (pipe for _, pipe in nlp.pipeline if isinstance(pipe, VecMap))
        if others:
            raise ValueError(
                f"{pipeline.folder} has several targets, and --terms is for one: give each its "
                "terms with `fit --terms`."
            )
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, f"{i}-{name}") for i, (name, _) in enumerate(job.terms)]
            for path, (_, content) in zip(paths, job.terms, strict=True):
                path.write_bytes(content)
            pipe.add_terms(paths, encoding=job.encoding)
    return nlp
