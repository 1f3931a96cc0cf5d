"""JSON and arrays in a folder or a byte string: versioned, checksummed, replaced atomically.

A save writes a new data folder, then switches the manifest to it with one rename. Savers take
turns, and a reader that a save overtakes starts again.
"""

import io
import json
import re
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import IO, Any

import numpy as np
import srsly

from spacy_vecmap.saving import atomic
from spacy_vecmap.saving.migrations import VERSION, migrate

MANIFEST, STATE = "vecmap.json", "state.json"
DATA_FOLDER = re.compile(r"vecmap-[0-9a-f]{12}")
MAX_MANIFEST = 65_536  # bytes; it lists some forty files


def find_map(path: Path) -> Path:
    """The path itself, or the folder of the one `vecmap` component in the pipeline there."""
    inside = sorted(manifest.parent for manifest in path.glob(f"*/{MANIFEST}"))
    if is_saved_map(path) or not inside or not (path / "vocab").is_dir():
        return path
    if len(inside) > 1:
        raise ValueError(f"{path} holds several maps: name one of {', '.join(map(str, inside))}.")
    return inside[0]


def is_saved_map(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def _is_map_file(path: Path) -> bool:
    """Whether a file holds what `write_bytes` gives, which ends in the manifest."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - MAX_MANIFEST))
        return bool(re.search(rb'(?s)vecmap\.json.{2,5}\{\n "format": "spacy-vecmap"', file.read()))


def check_writable(path: Path) -> None:
    """Refuse a path that holds anything but an earlier map or the remains of a failed save."""
    atomic.check_access(path)
    if not path.exists() or is_saved_map(path) or _is_map_file(path):
        return
    is_empty_file = path.is_file() and not path.stat().st_size
    is_empty_folder = path.is_dir() and all(map(DATA_FOLDER.fullmatch, atomic.contents(path)))
    if not is_empty_file and not is_empty_folder:
        raise FileExistsError(
            f"{path} already holds something that is not a saved map: choose a new or empty folder."
        )


def write_folder(path: Path, state: dict[str, Any]) -> None:
    """A file, such as `tempfile` makes, stays a file so that its owner can remove it."""
    check_writable(path)
    path = path.resolve()
    if path.is_file():
        with atomic.replacing(path) as draft:
            draft.write_bytes(write_bytes(state))
        return
    path.mkdir(parents=True, exist_ok=True)
    with atomic.locked(path):
        folder = path / f"vecmap-{secrets.token_hex(6)}"
        try:
            _write_data(folder, state)
            atomic.move(folder / MANIFEST, path / MANIFEST)
        except BaseException:
            if folder.name.encode() not in _current(path):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        for old in path.iterdir():
            if DATA_FOLDER.fullmatch(old.name) and old != folder:
                shutil.rmtree(old, ignore_errors=True)


def _write_data(folder: Path, state: dict[str, Any]) -> None:
    folder.mkdir()
    _write(state, folder.name, lambda name: (folder / name).open("wb"))
    for written in (*folder.iterdir(), folder, folder.parent):
        atomic.sync(written)


def _current(path: Path) -> bytes:
    return (path / MANIFEST).read_bytes() if is_saved_map(path) else b""


def read_folder(path: Path) -> dict[str, Any]:
    """Arrays are mapped from disk, so that processes share them. Reading needs no lock."""
    if _is_map_file(path):
        return read_bytes(path.read_bytes(), path)
    if not is_saved_map(path):
        raise FileNotFoundError(
            f"{path} is not a saved map: it has no {MANIFEST}. Check the path, or fit a map first."
        )
    while True:
        manifest = _parse_manifest(text := _current(path), path)
        try:
            return _read(manifest, path, (path / manifest["folder"]).joinpath)
        except ValueError:
            if _current(path) == text:  # or else a save has just removed this data
                raise


def write_bytes(state: dict[str, Any]) -> bytes:
    files: dict[str, bytes] = {}

    @contextmanager
    def create(name: str) -> Iterator[IO[bytes]]:
        yield (buffer := io.BytesIO())
        files[name] = buffer.getvalue()

    _write(state, "", create)
    return bytes(srsly.msgpack_dumps(files))


def read_bytes(data: bytes, where: object = "the bytes given") -> dict[str, Any]:
    with _naming_damage(where, "the table of files"):
        files = srsly.msgpack_loads(data)
        text = files[MANIFEST]
    return _read(_parse_manifest(text, where), where, lambda name: io.BytesIO(files[name]))


def _write(state: dict[str, Any], folder: str, create: Callable[[str], Any]) -> None:
    checksums = {}

    def without_arrays(value: Any, place: str) -> Any:
        """Write each array to a file named for its place in the state."""
        if isinstance(value, dict):
            return {k: without_arrays(v, f"{place}.{k}".lstrip(".")) for k, v in value.items()}
        if not isinstance(value, np.ndarray):
            return value
        array, npy = np.ascontiguousarray(value), np.lib.format
        with create(f"{place}.npy") as file:  # np.save would hide the cause of a full disk
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
            file.write(_raw(array))
        checksums[f"{place}.npy"] = _checksum(array)
        return place

    text = json.dumps(without_arrays(state, ""), separators=(",", ":")).encode()
    with create(STATE) as file:
        file.write(text)
    files = {STATE: zlib.crc32(text), **checksums}
    manifest = {"format": "spacy-vecmap", "version": VERSION, "folder": folder, "files": files}
    with create(MANIFEST) as file:
        file.write(json.dumps({**manifest, "checksum": _seal(manifest)}, indent=1).encode())


def _read(
    manifest: dict[str, Any], where: object, find: Callable[[str], Path | io.BytesIO]
) -> dict[str, Any]:
    """The state in today's schema. Its own file is listed first, then the arrays that go in it."""
    for name, checksum in manifest["files"].items():
        with _naming_damage(where, name):
            file = find(Path(name).name)
            if name == STATE:
                text = file.read_bytes() if isinstance(file, Path) else file.read()
                found, state = zlib.crc32(text), json.loads(text)
            else:
                array = np.load(file, "r" if isinstance(file, Path) else None, allow_pickle=False)
                *parents, field, _ = name.split(".")
                reduce(getitem, parents, state)[field] = np.asarray(array)
                found = _checksum(array)
            if found != checksum:
                raise ValueError("its checksum is wrong")
    return migrate(state, manifest["version"])


def _raw(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(_raw(array), zlib.crc32(f"{array.dtype.str}{array.shape}".encode()))


def _seal(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def _parse_manifest(text: bytes, where: object) -> dict[str, Any]:
    with _naming_damage(where, MANIFEST):
        manifest: dict[str, Any] = json.loads(text)
        is_newer = manifest["version"] > VERSION
        if not is_newer and manifest.pop("checksum") != _seal(manifest):
            raise ValueError("its checksum is wrong")
    if is_newer:
        raise ValueError(
            f"The map in {where} has format version {manifest['version']}, newer than the version "
            f"{VERSION} that this release reads: upgrade spacy-vecmap."
        )
    return manifest


@contextmanager
def _naming_damage(where: object, name: str) -> Iterator[None]:
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # a damaged header fails in whatever way its parser happens to
        cause = "it is missing" if isinstance(error, FileNotFoundError) else str(error)[:80]
        raise ValueError(
            f"The map in {where} is damaged: cannot read {name} ({cause}). Restore it from a copy, "
            "or fit again."
        ) from error
