"""Python's garbage collector, kept out of work that makes many objects and no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """It would walk the whole heap several times, and take longer than the work itself."""
    if not gc.isenabled():  # perhaps by another thread, which is then the one to turn it on again
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
