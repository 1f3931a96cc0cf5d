"""Saving a whole pipeline over an earlier one, without a moment at which neither would load."""

import filecmp
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import srsly

from spacy_vecmap.saving import container
from spacy_vecmap.saving.atomic import move

if TYPE_CHECKING:
    from spacy.language import Language


def check_pipeline_output(path: Path, nlp: "Language", component: str) -> None:
    """Allow a new or empty folder, or this pipeline with an earlier map in the given component."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not any(path.glob(f"*/{container.MANIFEST}")) or not (path / "config.cfg").is_file():
        raise FileExistsError(
            f"{path} already holds something that is not a vecmap pipeline: choose a new or empty "
            "folder."
        )
    if difference := _difference(path, nlp, component):
        raise FileExistsError(
            f"{path} holds a pipeline that differs from the source in its {difference}: give "
            f"{path} itself as the source to add to it, or choose another folder."
        )


def _difference(path: Path, nlp: "Language", component: str) -> str | None:
    from spacy.util import load_config

    assert nlp.path
    names = set(load_config(path / "config.cfg")["nlp"]["pipeline"]) - {component}
    if names != set(nlp.component_names) - {component}:
        return "components"
    for name in names:
        pipe: Any = nlp.get_pipe(name)
        if container.is_saved_map(path / name):
            manifest = Path(name, container.MANIFEST)
            is_same = filecmp.cmp(path / manifest, nlp.path / manifest, shallow=False)
        else:
            saved = path / name / "model"
            is_same = not saved.is_file() or saved.read_bytes() == pipe.model.to_bytes()
        if not is_same:
            return f"{name} component"
    vectors: Any = nlp.vocab.vectors
    same_keys = srsly.read_msgpack(path / "vocab/key2row") == vectors.key2row
    table = np.load(path / "vocab/vectors", mmap_mode="r")
    return None if same_keys and np.array_equal(table, vectors.data, equal_nan=True) else "vectors"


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
            move(file, destination)
            if file.name == container.MANIFEST:
                (data,) = (folder.name for folder in file.parent.iterdir())
                container.remove_old_data(destination.parent, keep=data)
