"""The pipeline that a command names, and a hash of all that decides its answers."""

import hashlib
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import spacy
from spacy.language import Language

from spacy_vecmap.inputs.spacy_tables import find_pipeline
from spacy_vecmap.saving.container import MANIFEST, is_saved_map
from spacy_vecmap.saving.pipelines import CONFIG

BLOCK = 1 << 20  # bytes hashed at a time


@dataclass(frozen=True)
class Pipeline:
    folder: Path
    package: str | None
    """The installed package that holds the folder, whose code may define components."""

    @classmethod
    def find(cls, name: str) -> "Pipeline":
        is_package = name.isidentifier() and not Path(name).exists() and spacy.util.is_package(name)
        return cls(find_pipeline(name).resolve(), name if is_package else None)

    def load(self) -> Language:
        try:
            return spacy.load(self.package or self.folder)
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # a damaged file fails in whatever way its parser happens to
            if str(self.folder) in str(error):
                raise
            part = _part_being_read(error)
            place = f"{part}, which may be damaged" if part else f"the pipeline in {self.folder}"
            raise ValueError(f"Cannot load {place}: {error}") from error

    def version(self) -> str:
        digest = hashlib.sha256()
        for path in self._files():
            with path.open("rb") as file:
                while block := file.read(BLOCK):
                    digest.update(block)
        return digest.hexdigest()

    def _files(self) -> Iterator[Path]:
        """Those that spaCy reads, and so no notes or shards that are kept in the folder."""
        components = spacy.util.load_config(self.folder / CONFIG)["nlp"]["pipeline"]
        for part in (self.folder / name for name in (CONFIG, "tokenizer", "vocab", *components)):
            files = [part / MANIFEST] if is_saved_map(part) else [part, *part.rglob("[!.]*")]
            yield from sorted(filter(Path.is_file, files))
        if self.package:
            yield from sorted(self.folder.parent.glob("*.py"))


def _part_being_read(error: Exception) -> Path | None:
    """spaCy's errors name no file, but it reads each part through one function."""
    parts = [
        frame.f_locals["path"] / frame.f_locals["key"]
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code is spacy.util.from_disk.__code__ and "key" in frame.f_locals
    ]
    return parts[-1] if parts else None
