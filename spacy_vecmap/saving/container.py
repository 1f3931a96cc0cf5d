"""JSON and arrays in a folder or a byte string: versioned, checksummed, replaced atomically.

A save writes a new data folder, then switches the manifest to it with one rename.
"""

import io
import json
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import srsly

from spacy_vecmap.saving.codec import Arrays

FORMAT, VERSION = "spacy-vecmap", 1
MANIFEST, STATE = "vecmap.json", "state.json"
DATA_FOLDER = re.compile(r"vecmap-[0-9a-f]{12}")


def is_saved_map(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def check_writable(path: Path) -> None:
    """Refuse a path that holds anything but an earlier map or the remains of a failed save."""
    if not path.exists() or is_saved_map(path):
        return
    if not path.is_dir() or not all(DATA_FOLDER.fullmatch(item.name) for item in path.iterdir()):
        raise FileExistsError(
            f"{path} already holds something that is not a saved map: choose a new or empty folder."
        )


def write_folder(path: Path, state: Any, arrays: Arrays) -> None:
    check_writable(path)
    folder = path / f"vecmap-{secrets.token_hex(6)}"
    folder.mkdir(parents=True)
    try:
        checksums = _write(state, arrays, lambda name: _durable(folder / name))
        with _durable(folder / MANIFEST) as file:
            file.write(_manifest(checksums, folder.name))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    (folder / MANIFEST).replace(path / MANIFEST)
    remove_old_data(path, keep=folder.name)


def remove_old_data(path: Path, keep: str) -> None:
    for old in path.iterdir():
        if DATA_FOLDER.fullmatch(old.name) and old.name != keep:
            shutil.rmtree(old, ignore_errors=True)


def read_folder(path: Path) -> tuple[Any, Arrays]:
    """Arrays are mapped from disk, so that processes share them."""
    if not is_saved_map(path):
        raise FileNotFoundError(
            f"{path} is not a saved map: it has no {MANIFEST}. Check the path, or fit a map first."
        )
    manifest = _parse_manifest((path / MANIFEST).read_bytes(), path)
    folder = path / manifest["folder"]
    return _read(
        manifest,
        path,
        lambda name: (folder / name).read_bytes(),
        lambda name: np.asarray(np.load(folder / name, mmap_mode="r")),
    )


def write_bytes(state: Any, arrays: Arrays) -> bytes:
    files: dict[str, bytes] = {}

    @contextmanager
    def in_memory(name: str) -> Iterator[IO[bytes]]:
        yield (buffer := io.BytesIO())
        files[name] = buffer.getvalue()

    files[MANIFEST] = _manifest(_write(state, arrays, in_memory), "")
    return bytes(srsly.msgpack_dumps(files))


def read_bytes(data: bytes) -> tuple[Any, Arrays]:
    with _naming_damage("the bytes given", "their table of files"):
        files = srsly.msgpack_loads(data)
        text = files[MANIFEST]
    manifest = _parse_manifest(text, "the bytes given")
    return _read(
        manifest,
        "the bytes given",
        files.__getitem__,
        lambda name: np.load(io.BytesIO(files[name])),
    )


@contextmanager
def _durable(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _write(state: Any, arrays: Arrays, create: Callable[[str], Any]) -> dict[str, int]:
    text = json.dumps(state, separators=(",", ":")).encode()
    with create(STATE) as file:
        file.write(text)
    checksums = {STATE: zlib.crc32(text)}
    for name, array in arrays.items():
        array = np.ascontiguousarray(array)
        with create(f"{name}.npy") as file:
            # np.save would report a full disk as a count of bytes, without the cause.
            np.lib.format.write_array_header_1_0(
                file, np.lib.format.header_data_from_array_1_0(array)
            )
            file.write(_raw(array))
        checksums[f"{name}.npy"] = _checksum(array)
    return checksums


def _read(
    manifest: dict[str, Any],
    where: object,
    read_file: Callable[[str], bytes],
    read_array: Callable[[str], np.ndarray],
) -> tuple[Any, Arrays]:
    arrays = {}
    for name, checksum in manifest["files"].items():
        with _naming_damage(where, name):
            if name == STATE:
                found = zlib.crc32(text := read_file(name))
            else:
                arrays[name.removesuffix(".npy")] = array = read_array(Path(name).name)
                found = _checksum(array)
            if found != checksum:
                raise ValueError("its checksum is wrong")
    return json.loads(text), arrays


def _raw(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(_raw(array), zlib.crc32(f"{array.dtype.str}{array.shape}".encode()))


def _manifest(checksums: dict[str, int], folder: str) -> bytes:
    manifest = {"format": FORMAT, "version": VERSION, "folder": folder, "files": checksums}
    return json.dumps({**manifest, "checksum": _seal(manifest)}, indent=1).encode()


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
