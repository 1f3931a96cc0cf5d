"""What a saved map holds. A change to any dataclass reached from `Saved` is a format change."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.space import Origin, Space
from spacy_vecmap.inputs.subwords import Subwords
from spacy_vecmap.ranking.model import Model
from spacy_vecmap.ranking.report import FitReport
from spacy_vecmap.ranking.settings import Settings
from spacy_vecmap.ranking.translator import StoredAnswers
from spacy_vecmap.saving import container
from spacy_vecmap.saving.codec import Arrays, decode, encode


@dataclass(frozen=True)
class SavedSpace:
    keys: list[Key]
    table: np.ndarray
    rows: np.ndarray
    origin: Origin
    subwords: Subwords | None

    @classmethod
    def of(cls, space: Space) -> "SavedSpace":
        return cls(list(space.lexicon.keys), space.table, space.rows, space.origin, space.subwords)

    def restored(self) -> Space:
        return Space(self.keys, self.table, self.rows, origin=self.origin, subwords=self.subwords)


@dataclass(frozen=True)
class Saved:
    model: Model
    report: FitReport
    settings: Settings
    stored: StoredAnswers | None
    source: SavedSpace | None = None
    """Absent inside a pipeline, whose vocab has the vectors."""
    source_words: list[str] | None = None
    """Inside a pipeline, the list that puts its vectors in frequency order, if they need one."""
    rnn: dict[str, np.ndarray] | None = None

    def to_disk(self, path: Path) -> None:
        arrays: Arrays = {}
        container.write_folder(path, encode(self, arrays), arrays)

    def to_bytes(self) -> bytes:
        arrays: Arrays = {}
        return container.write_bytes(encode(self, arrays), arrays)

    @classmethod
    def from_disk(cls, path: Path) -> "Saved":
        return decode(cls, *container.read_folder(path))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Saved":
        return decode(cls, *container.read_bytes(data))


def find_map(path: Path) -> Path:
    """The path itself, or the folder of the one `vecmap` component in the pipeline there."""
    inside = sorted(manifest.parent for manifest in path.glob(f"*/{container.MANIFEST}"))
    if container.is_saved_map(path) or not inside or not (path / "vocab").is_dir():
        return path
    if len(inside) > 1:
        raise ValueError(f"{path} holds several maps: name one of {', '.join(map(str, inside))}.")
    return inside[0]
