"""What a path means as it was typed, before `Path` drops a final slash."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy_vecmap.cli.outputs import Output


def local_path(typed: str) -> Path:
    """A shell leaves the ~ in --output=~/file as it is."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (pathlib's fails on a name like ~draft)


def output_path(typed: str) -> Path:
    if re.match(r"\w{2,}://", typed):
        raise ValueError(f"{typed} is an address: the output must be a local path.")
    return local_path(typed)


def output_file(typed: str) -> "Output":
    from spacy_vecmap.cli.outputs import Output

    if typed.endswith(("/", os.sep)):
        raise IsADirectoryError(f"{typed} is a folder: name a file to write.")
    return Output(output_path(typed))


def names_folder(typed: str) -> bool:
    path = output_path(typed)
    return typed.endswith(("/", os.sep)) or (path.is_dir() if path.exists() else not path.suffix)
