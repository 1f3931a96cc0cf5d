"""A Dask cluster as workers, with one message for each way in which it can fail."""

import asyncio
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec

from distributed import Client, Future

from spacy_vecmap.cli.jobs import Job, Shard

PATIENCE = 30  # seconds for a scheduler to answer or a worker to start, as in Dask's defaults
TIMEOUTS = (TimeoutError, asyncio.TimeoutError)  # two classes before Python 3.11


@dataclass(frozen=True)
class Cluster:
    client: Client
    address: str

    def threads(self) -> int:
        with _naming_failure(self.address):
            return sum(self.client.nthreads().values())

    def start(self, job: Job, shard: Shard) -> Callable[[], bytes]:
        # Dask would search the texts for tasks to run, so they travel as one string.
        with _naming_failure(self.address):
            future = self.client.submit(_run_packed, job, json.dumps(shard), pure=False)
        return lambda: self._result(future)

    def _result(self, future: Future) -> bytes:
        while True:
            had_workers = future.done() or self.threads()
            with _naming_failure(self.address), suppress(*TIMEOUTS):
                return bytes(future.result(PATIENCE))
            if not had_workers and not self.threads():
                raise ConnectionError(
                    f"The Dask cluster at {self.address} has had no worker for {PATIENCE} seconds: "
                    f"start one with `dask worker {self.address} --nthreads 1`."
                )


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    with _without_logs():
        with _naming_failure(address):
            client = Client(address, timeout=PATIENCE, set_as_default=False)
        with client:
            with _naming_failure(address):
                has_package = client.run_on_scheduler(find_spec, "spacy_vecmap")
            if not has_package:
                raise ImportError(
                    f"The Dask scheduler at {address} lacks spacy-vecmap: install it there, as on "
                    "the workers."
                )
            yield Cluster(client, address)


def _run_packed(job: Job, shard: str) -> bytes:
    return job(Shard(*json.loads(shard)))


@contextmanager
def _naming_failure(address: str) -> Iterator[None]:
    try:
        yield
    except ValueError:  # the job's own message
        raise
    except (Exception, asyncio.CancelledError) as error:
        raise ConnectionError(
            f"The Dask cluster at {address} failed ({type(error).__name__}: {error}). Check that "
            "its scheduler and workers are running and have spacy-vecmap, and run again."
        ) from error


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask logs a traceback for each error that it also raises."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
