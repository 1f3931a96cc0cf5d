"""Saving a pipeline whole into an empty folder, or only its new map into an earlier result."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import srsly
from spacy.language import Language
from spacy.util import load_config, load_config_from_str

from spacy_vecmap.saving import atomic, container

CONFIG = "config.cfg"
UNFINISHED = ".vecmap-unfinished"
"""Lists what a first save is moving in, so that the next one can clear up after a kill."""


def check_pipeline_output(path: Path, nlp: Language, component: str) -> None:
    """Allow a new or empty folder, or a result in which only this component's map would change."""
    atomic.check_access(path)
    if not path.exists() or (path.is_dir() and atomic.contents(path) <= _remains(path)):
        return
    if not any(path.glob(f"*/{container.MANIFEST}")) or not (path / CONFIG).is_file():
        raise FileExistsError(
            f"{path} already holds something that is not a vecmap pipeline: choose a new or empty "
            "folder."
        )
    if difference := next(_differences(path, nlp, component), None):
        raise FileExistsError(
            f"{path} holds a pipeline that differs from the source in its {difference}: give "
            f"{path} itself as the source to add to it, or choose another folder."
        )


def saved_settings(path: Path, component: str) -> dict[str, Any]:
    """The component's settings in the pipeline at `path`, if there is one."""
    if not (path / CONFIG).is_file():
        return {}
    settings = load_config(path / CONFIG).get("components", {}).get(component, {})
    return {key: value for key, value in settings.items() if key != "factory"}


def save_pipeline(nlp: Language, path: Path, component: str = "vecmap") -> None:
    """`nlp.to_disk` overwrites in place, which a kill would leave half done."""
    path = path.resolve()
    path.mkdir(parents=True, exist_ok=True)
    with atomic.locked(path):
        check_pipeline_output(path, nlp, component)  # the folder may have changed during the fit
        if (path / CONFIG).exists():
            _save_map(nlp, path, component)
        else:
            _save_whole(nlp, path)
        (path / UNFINISHED).unlink(missing_ok=True)


def _save_whole(nlp: Language, path: Path) -> None:
    for old in (path / name for name in _remains(path) & atomic.contents(path) - {UNFINISHED}):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    with atomic.drafts(path) as scratch:
        nlp.to_disk(draft := scratch / "pipeline")
        for written in draft.rglob("*"):
            atomic.sync(written)
        names = atomic.contents(draft) - {CONFIG}
        with atomic.replacing(path / UNFINISHED) as listing:
            srsly.write_json(listing, sorted(names))
        for name in names:
            (draft / name).replace(path / name)
        atomic.sync(path)
        atomic.move(draft / CONFIG, path / CONFIG)  # only now is the folder a pipeline


def _save_map(nlp: Language, path: Path, component: str) -> None:
    pipe: Any = nlp.get_pipe(component)
    pipe.to_disk(path / component)
    lists = {key: nlp.meta[key] for key in ("pipeline", "components", "disabled")}
    with atomic.replacing(path / "meta.json") as draft:
        srsly.write_json(draft, srsly.read_json(path / "meta.json") | lists)
    with atomic.replacing(path / CONFIG) as draft:
        nlp.config.to_disk(draft)


def _remains(path: Path) -> set[str]:
    """What a first save had moved in when it was killed."""
    if (path / CONFIG).exists() or not (path / UNFINISHED).exists():
        return set()
    return {UNFINISHED, *srsly.read_json(path / UNFINISHED)}


def _differences(path: Path, nlp: Language, component: str) -> Iterator[str]:
    saved, fresh = load_config(path / CONFIG), load_config_from_str(nlp.config.to_str())
    if component not in saved["nlp"]["pipeline"]:
        saved["nlp"]["pipeline"].append(component)
    if saved["nlp"]["pipeline"] != nlp.component_names:
        yield "components"
    if nlp.path and path.samefile(nlp.path):
        return
    for name, pipe in nlp.components:
        if name != component and not _is_saved(pipe, path / name):
            yield f"{name} component"
    if not _is_saved(nlp.tokenizer, path / "tokenizer"):
        yield "tokenizer"
    if (path / "vocab/lookups.bin").read_bytes() != nlp.vocab.lookups.to_bytes():
        yield "lookup tables"
    vectors: Any = nlp.vocab.vectors
    same_keys = srsly.read_msgpack(path / "vocab/key2row") == vectors.key2row
    table = np.load(path / "vocab/vectors", mmap_mode="r")
    if not same_keys or not np.array_equal(table, vectors.data, equal_nan=True):
        yield "vectors"
    for config in (saved, fresh):
        config["components"].pop(component, None)
    if saved != fresh:
        yield CONFIG


def _is_saved(part: Any, path: Path) -> bool:
    """Whether a tokenizer or a component, of whatever kind, would write what `path` holds."""
    with tempfile.TemporaryDirectory() as scratch:
        if hasattr(part, "to_disk"):
            part.to_disk(Path(scratch, path.name), exclude=["vocab"])
        return _digests(Path(scratch, path.name)) == _digests(path)


def _digests(path: Path) -> set[tuple[str, bytes]]:
    """A map's manifest is left out, as it names a folder that is new with each save."""
    return {
        (file.name, hashlib.sha256(file.read_bytes()).digest())
        for file in (path, *path.rglob("[!.]*"))
        if file.is_file() and file.name != container.MANIFEST
    }
