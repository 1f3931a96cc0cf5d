"""Progress bars. They show on a terminal's stderr, and only once the work has proved long."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, label: str, total: int | None = None) -> tqdm:
    return tqdm(items, label, total, leave=False, disable=None, delay=1)
