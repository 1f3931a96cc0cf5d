"""Independent pieces of array work, in parallel threads.

BLAS spreads a product over the cores, but the rest of NumPy runs on one. Giving each piece a
core of its own keeps them all busy. There are as many threads as BLAS was allowed.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from itertools import pairwise
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 4  # each holds a block's working memory
_cores_taken = Lock()


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) > 1:
        with _blas() as blas:
            if blas:
                cores = max((library["num_threads"] for library in blas.info()), default=1)
                threads = min(cores, len(items), MAX_THREADS)
                with blas.limit(limits=cores // threads), ThreadPoolExecutor(threads) as pool:
                    return list(pool.map(function, items))
    return [function(item) for item in items]


def even_blocks(count: int, size: int) -> list[slice]:
    """Of at most `size` items each: equal ones, and an even number, so that no thread waits."""
    blocks = 2 * -(-count // (2 * size))
    bounds = sorted({count * i // max(blocks, 1) for i in range(blocks + 1)})
    return [slice(*ends) for ends in pairwise(bounds)]


@contextmanager
def one_thread() -> Iterator[None]:
    with _blas() as blas, blas.limit(limits=1) if blas else nullcontext():
        yield


@lru_cache(maxsize=1)
def _libraries(imported: int) -> ThreadpoolController:
    """Finding them takes a millisecond, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _blas() -> Iterator[ThreadpoolController | None]:
    """BLAS's limits hold for the whole process, so only one caller at a time may change them."""
    if not _cores_taken.acquire(blocking=False):
        yield None
        return
    try:
        yield _libraries(len(sys.modules))
    finally:
        _cores_taken.release()
