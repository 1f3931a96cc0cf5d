"""Annotating files a shard at a time: in this process, in several, or on a Dask cluster."""

import hashlib
import json
import multiprocessing
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import spacy
from spacy.language import Language

from spacy_vecmap.cli import formats
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.spacy_tables import find_pipeline
from spacy_vecmap.inputs.text_files import STDIN, read_texts
from spacy_vecmap.pipeline.component import VecMap
from spacy_vecmap.saving.atomic import replacing
from spacy_vecmap.saving.container import MANIFEST

SHARD_TEXTS, SHARD_CHARACTERS = 2000, 250_000  # some seconds of work, so little is lost to a kill
Texts = list[tuple[str, dict[str, Any]]]
_one_at_a_time = Lock()  # a worker's threads share one pipeline, and so its memory zone


@dataclass(frozen=True)
class Job:
    pipeline: Path
    version: str
    """A hash of the pipeline's config and maps. Finished shards of another version are redone."""
    kind: str

    @classmethod
    def of(cls, pipeline: str, kind: str) -> "Job":
        folder = Path(pipeline) if Path(pipeline, MANIFEST).exists() else find_pipeline(pipeline)
        if not any(folder.glob(f"*/{MANIFEST}")):
            raise ValueError(
                f"{pipeline} is not a spaCy pipeline with a vecmap component: make one with "
                "`spacy-vecmap fit`, giving a spaCy pipeline as the source."
            )
        return cls(folder.resolve(), _version(folder), kind)

    def __call__(self, texts: Texts) -> bytes:
        with _one_at_a_time:
            nlp = _load(self.pipeline, self.version)
            prefixes = [pipe.prefix for _, pipe in nlp.pipeline if isinstance(pipe, VecMap)]
            with nlp.memory_zone():
                return formats.render(nlp.pipe(texts, as_tuples=True), prefixes, self.kind)


def _version(folder: Path) -> str:
    files = [folder / "config.cfg", *sorted(folder.glob(f"*/{MANIFEST}"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@lru_cache(maxsize=1)
def _load(pipeline: Path, version: str) -> Language:
    if not pipeline.is_dir() or _version(pipeline) != version:
        raise ValueError(
            f"A worker finds no pipeline, or another one, at {pipeline}: copy it there."
        )
    return spacy.load(pipeline)


def shards_of(path: Path, encoding: str | None) -> Iterator[Texts]:
    shard: Texts = []
    size = 0
    for text, fields in read_texts(path, encoding):
        shard.append((text, fields))
        size += len(text)
        if len(shard) == SHARD_TEXTS or size >= SHARD_CHARACTERS:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., Any] | None
    count: int

    def run(self, job: Job, shards: Iterable[tuple[Any, Texts]]) -> Iterator[tuple[Any, bytes]]:
        """Results in order, each with its shard's label. Only a few are under way at once."""
        pending: deque[tuple[Any, Any]] = deque()
        for label, texts in progress(shards, "Annotating shards"):
            if self.submit is None:
                yield label, job(texts)
                continue
            pending.append((label, self.submit(job, texts)))
            if len(pending) > 2 * self.count:
                label, future = pending.popleft()
                yield label, future.result()
        for label, future in pending:
            yield label, future.result()


@contextmanager
def workers(processes: int, scheduler: str | None) -> Iterator[Workers]:
    if scheduler:
        try:
            from distributed import Client
        except ImportError as error:
            raise ImportError("--scheduler needs Dask: install the dask extra.") from error
        with Client(scheduler, set_as_default=False) as client:
            # Dask would search the texts for tasks to run, so they travel as one string.
            yield Workers(
                lambda job, texts: client.submit(_run_packed, job, json.dumps(texts), pure=False),
                max(2, sum(client.nthreads().values())),
            )
    elif processes > 1:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            yield Workers(pool.submit, processes)
    else:
        yield Workers(None, 1)


def _run_packed(job: Job, texts: str) -> bytes:
    return job([(text, fields) for text, fields in json.loads(texts)])


def annotate_to_stream(
    job: Job, files: list[Path], encoding: str | None, pool: Workers
) -> Iterator[bytes]:
    shards = ((None, texts) for path in files for texts in shards_of(path, encoding))
    return formats.joined((result for _, result in pool.run(job, shards)), job.kind)


def annotate_to_folder(
    job: Job, files: list[Path], encoding: str | None, pool: Workers, folder: Path
) -> tuple[int, int]:
    """Write one file a shard. Returns how many were written, and how many there are in all.

    A shard's name ends in a hash of its texts and of the pipeline, so a file that exists is done.
    """
    suffix, names, wanted = formats.SUFFIXES[job.kind], {path: _name(path) for path in files}, set()

    def unfinished() -> Iterator[tuple[Path, Texts]]:
        for path, name in names.items():
            for number, texts in enumerate(shards_of(path, encoding)):
                digest = hashlib.sha256(json.dumps([job.version, texts]).encode()).hexdigest()
                wanted.add(output := folder / f"{name}-{number:05}-{digest[:10]}{suffix}")
                if not output.exists():
                    yield output, texts

    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    for output, result in pool.run(job, unfinished()):
        with replacing(output) as draft:
            draft.write_bytes(b"".join(formats.joined([result], job.kind)))
        written += 1
    for old in set(folder.iterdir()) - wanted:  # shards of these inputs as they were before
        shard = re.fullmatch(rf"(.+)-\d{{5,}}-[0-9a-f]{{10}}\{suffix}", old.name)
        if shard and shard[1] in names.values() and shard[1] != _name(STDIN):
            old.unlink()
    return written, len(wanted)


def _name(path: Path) -> str:
    """The file's name and a hash of its place, which tells it from namesakes in any run."""
    if path == STDIN:
        return "stdin"
    return f"{path.name}-{hashlib.sha256(bytes(path.resolve().parent)).hexdigest()[:6]}"
