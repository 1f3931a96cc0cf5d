"""Writing so that a failure leaves nothing half-written, and loses nothing that was there."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

LOCK, DRAFTS = ".vecmap.lock", ".vecmap-drafts-"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One writer at a time. The system frees the lock of a process that is killed.

    The holder removes the lock's file, so one who waited on that file starts again with a new one.
    """
    path = folder / LOCK
    while True:
        with path.open("ab") as file, FileLock(path):
            if not os.fstat(file.fileno()).st_nlink:
                continue
            try:
                yield
            finally:
                with suppress(PermissionError):  # Windows cannot remove an open file
                    path.unlink()
            return


def contents(folder: Path) -> set[str]:
    """The names in a folder, but for our own scaffolding and what a fresh disk comes with."""
    names = {item.name for item in folder.iterdir()} - {LOCK, "lost+found"}
    return {name for name in names if not name.startswith(DRAFTS)}


def check_access(path: Path) -> None:
    """Refuse a place that cannot be written, before the work that would go there."""
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest != path and not nearest.is_dir():
        raise NotADirectoryError(f"Cannot write {path}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"Cannot write {path}: {nearest} is read-only.")


@contextmanager
def drafts(folder: Path) -> Iterator[Path]:
    """A hidden folder for unfinished files. Those that killed processes left here are removed."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob(f"{DRAFTS}*"):
        with suppress(OSError):  # in use, or another user's
            if (old / LOCK).exists():
                with FileLock(old / LOCK, timeout=0):
                    shutil.rmtree(old)
    with (
        tempfile.TemporaryDirectory(prefix=DRAFTS, dir=folder) as scratch,
        FileLock(Path(scratch, LOCK)),
    ):
        yield Path(scratch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft of the same name, which takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder: name a file to write.")
    with drafts(path.parent) as scratch:
        yield scratch / path.name
        move(scratch / path.name, path)


def move(draft: Path, path: Path) -> None:
    """Put a finished file in place for good, with the mode of the one that it replaces."""
    sync(draft)
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    """Wait until a file's contents, or a folder's names, are on the disk."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network disks cannot sync a folder
            raise
    finally:
        os.close(descriptor)
