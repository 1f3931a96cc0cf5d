"""Cutting inputs into shards, and keeping a folder with one annotated file for each."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spacy_vecmap.cli import formats
from spacy_vecmap.cli.jobs import Job, Shard
from spacy_vecmap.cli.workers import Workers
from spacy_vecmap.inputs.text_files import STDIN, read_texts
from spacy_vecmap.saving import atomic
from spacy_vecmap.saving.container import MANIFEST
from spacy_vecmap.saving.pipelines import CONFIG

SHARD_TEXTS, SHARD_CHARACTERS = 2000, 250_000  # some seconds of work, so little is lost to a kill
STREAM = "stdin"
"""The source of whatever came through a pipe. One stream's shards never displace another's."""


class ShardName(NamedTuple):
    source: str
    """The input's name and a hash of its place, which tells it from namesakes."""
    number: str
    texts: str
    """A hash of the texts. In release 0.1 it covers the pipeline too, and ends the name."""
    pipeline: str | None

    @classmethod
    def parse(cls, stem: str) -> "ShardName | None":
        match = re.fullmatch(r"(?s)(.+)-(\d{5,})-([0-9a-f]{10})(?:-([0-9a-f]{8}))?", stem)
        return cls(*match.groups()) if match else None

    @property
    def content(self) -> tuple[str, str, str]:
        """What the shard holds, wherever its input lies."""
        return self.source.rsplit("-", 1)[0], self.number, self.texts


def shards_of(path: Path, encoding: str | None) -> Iterator[Shard]:
    texts, size, first = [], 0, 1
    for text, fields in read_texts(path, encoding):
        texts.append((text, fields))
        size += len(text)
        if len(texts) == SHARD_TEXTS or size >= SHARD_CHARACTERS:
            yield Shard(texts, f"texts {first:,} to {first + len(texts) - 1:,} of {path}")
            texts, size, first = [], 0, first + len(texts)
    if texts:
        yield Shard(texts, f"the texts from number {first:,} to the end of {path}")


def annotate_to_stream(
    job: Job, files: list[Path], encoding: str | None, pool: Workers
) -> Iterator[bytes]:
    shards = ((None, shard) for path in files for shard in shards_of(path, encoding))
    return formats.joined((result for _, result in pool.run(job, shards)), job.kind)


def annotate_to_folder(
    job: Job, files: list[Path], encoding: str | None, pool: Workers, folder: Path
) -> tuple[int, int]:
    """Write one file a shard. Returns how many were written, and how many there are in all.

    A shard's name has hashes of its texts and of the pipeline, so a file that exists is done.
    """
    suffix, old_version = formats.SUFFIXES[job.kind], _version_in_0_1(job.pipeline.folder)
    earlier = {
        file: name for file in folder.glob(f"*{suffix}") if (name := ShardName.parse(file.stem))
    }
    sources = _sources(files, encoding, folder, list(earlier.values()))
    wanted: set[Path] = set()
    covered: set[tuple[str, str, str]] = set()

    def unfinished() -> Iterator[tuple[Path, Shard]]:
        for path, source in sources.items():
            for number, shard in enumerate(shards_of(path, encoding)):
                name = _name(source, number, shard)
                covered.add(name.content)
                covered.add(name._replace(texts=_hash([old_version, shard.texts])).content)
                stem = f"{source}-{name.number}-{name.texts}-{job.digest[:8]}"
                wanted.add(output := folder / (stem + suffix))
                if not output.exists():
                    yield output, shard

    written = 0
    with atomic.drafts(folder) as scratch:
        for output, result in pool.run(job, unfinished()):
            (scratch / output.name).write_bytes(b"".join(formats.joined([result], job.kind)))
            atomic.move(scratch / output.name, output)
            written += 1

    owned = {*sources.values(), *map(_source_in_0_1, files)} - {STREAM}
    for file in earlier.keys() - wanted - _among(files, folder):
        name = earlier[file]
        has_no_owner = name.source == STREAM or name.pipeline is None
        if name.source in owned or (has_no_owner and name.content in covered):
            file.unlink(missing_ok=True)
    return written, len(wanted)


def _sources(
    files: list[Path], encoding: str | None, folder: Path, earlier: list[ShardName]
) -> dict[Path, str]:
    """Each input's source. One that was moved is known by its texts, and keeps its old source."""
    sources = {path: _source(path, folder) for path in files}
    unclaimed = defaultdict(set)
    for name in earlier:
        if name.pipeline and name.source != STREAM:
            unclaimed[name.source].add(name.content)
    new = [path for path, own in sources.items() if own != STREAM and own not in unclaimed]
    for own in sources.values():
        unclaimed.pop(own, None)
    for path in new:
        if namesakes := sorted(old for old in unclaimed if old.rsplit("-", 1)[0] == path.name):
            shards = enumerate(shards_of(path, encoding))
            content = {_name(sources[path], number, shard).content for number, shard in shards}
            if same := next((old for old in namesakes if unclaimed[old] <= content), None):
                sources[path] = same
                del unclaimed[same]
    return sources


def _source(path: Path, folder: Path) -> str:
    """The place is taken from the shards' folder, so that the two can move together."""
    if path == STDIN or not path.is_file():
        return STREAM
    place = path.resolve()
    if place.anchor == folder.resolve().anchor:  # no relative path leads to another drive
        place = Path(os.path.relpath(place, folder.resolve()))
    return f"{path.name}-{_hash(place.as_posix())[:8]}"


def _name(source: str, number: int, shard: Shard) -> ShardName:
    return ShardName(source, f"{number:05}", _hash(shard.texts), None)


def _hash(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:10]


def _among(files: list[Path], folder: Path) -> set[Path]:
    """The inputs that lie in the folder, which stay even if they are old shards."""
    return {folder / path.name for path in files if path.parent.resolve() == folder.resolve()}


def _source_in_0_1(path: Path) -> str | None:
    """That release hashed only the folder, which is ambiguous for a link of another name."""
    if path.resolve().name != path.name:
        return None
    return f"{path.name}-{hashlib.sha256(bytes(path.resolve().parent)).hexdigest()[:6]}"


def _version_in_0_1(pipeline: Path) -> str:
    files = [pipeline / CONFIG, *sorted(pipeline.glob(f"*/{MANIFEST}"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
