"""The work on one shard of texts, in a form that can be sent to another process."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from spacy.language import Language

from spacy_vecmap.cli import formats
from spacy_vecmap.cli.loading import Pipeline
from spacy_vecmap.cli.tokenizing import tokenize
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

    @classmethod
    def of(cls, name: str, kind: str) -> "Job":
        pipeline = None if is_saved_map(Path(name)) else Pipeline.find(name)
        if not pipeline or not any(pipeline.folder.glob(f"*/{MANIFEST}")):
            raise ValueError(
                f"{name} is not a spaCy pipeline with a vecmap component: make one with "
                "`spacy-vecmap fit`, giving a spaCy pipeline as the source."
            )
        return cls(pipeline, pipeline.version(), kind)

    def __call__(self, shard: Shard) -> bytes:
        with _one_at_a_time:
            nlp = _load(self.pipeline, self.version)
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
def _load(pipeline: Pipeline, version: str) -> Language:
    if not pipeline.folder.is_dir() or pipeline.version() != version:
        raise ValueError(
            f"A worker finds no pipeline, or another one, at {pipeline.folder}: copy it there."
        )
    return pipeline.load()
