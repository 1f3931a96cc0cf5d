"""Opening a file that may be compressed."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

COMPRESSED = {".gz", ".bz2", ".xz"}


@contextmanager
def open_local(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked. smart_open never sees the name, which it could take for a URL."""
    from smart_open.compression import compression_wrapper  # loading a pipeline has no use for it

    with path.open("rb") as raw:
        try:
            with compression_wrapper(raw, "rb") as file:
                yield file
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{path} is truncated or damaged: {error}.") from error


def format_suffix(path: Path) -> str:
    """`.json` for `terms.JSON` and for `terms.json.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()
