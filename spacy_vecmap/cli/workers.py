"""Running a job on many shards: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Thread
from typing import TypeVar

from spacy_vecmap.cli.jobs import Job, Shard
from spacy_vecmap.inputs.progress import progress

Label = TypeVar("Label")


@dataclass(frozen=True)
class Workers:
    start: Callable[[Job, Shard], Callable[[], bytes]]
    """Starts on a shard, and returns a function that waits for the result."""
    backlog: int
    """How many shards may be under way while the first is awaited."""

    def run(self, job: Job, shards: Iterable[tuple[Label, Shard]]) -> Iterator[tuple[Label, bytes]]:
        """Results in order, each with its shard's label."""
        pending: deque[tuple[Label, Callable[[], bytes]]] = deque()
        for label, shard in progress(shards, "Annotating shards"):
            pending.append((label, self.start(job, shard)))
            if len(pending) > self.backlog:
                label, result = pending.popleft()
                yield label, result()
        for label, result in pending:
            yield label, result()


@contextmanager
def workers(processes: int, scheduler: str | None) -> Iterator[Workers]:
    if scheduler:
        try:
            from spacy_vecmap.cli.cluster import connect
        except ImportError as error:
            raise ImportError("--scheduler needs Dask: install the dask extra.") from error
        with connect(scheduler) as cluster:
            yield Workers(cluster.start, 2 * max(2, cluster.threads()))
    elif processes > 1:
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(processes, spawn, _exit_with_parent) as pool:
            yield Workers(lambda job, shard: pool.submit(job, shard).result, 2 * processes)
    else:
        yield Workers(lambda job, shard: partial(job, shard), 0)


def _exit_with_parent() -> None:
    """A killed parent cannot tell its workers to stop, so each one watches it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()
