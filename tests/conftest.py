import os
import sys
import warnings
import zlib
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from planted import plant
from threadpoolctl import threadpool_limits

from spacy_vecmap import TranslationMatrix, load_sample
from spacy_vecmap.cli.app import main
from spacy_vecmap.training import fit as fitting

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has a core, as do the processes it starts
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

NAMED = [
    ("dog", "Hund"),
    ("the", "der"),
    ("cat", "Katze"),
    ("sees", "sieht"),
    ("not", "nicht"),
    ("ice_cream", "Eis"),
    ("Munich", "München"),
    ("Baker", "Bäcker"),
    ("baker", "backen"),
    ("'s", "ist"),
    ("<script>", "<script>alert(1)</script>"),
    ("=SUM(A1)", "=cmd|calc"),
]


@pytest.fixture(scope="session", autouse=True)
def one_fit_of_the_sample():
    """The manual fits the sample some twenty times, and the same input gives the same map."""
    real, fitted, sample = fitting.Fit, {}, load_sample()
    languages = sample.english.index_to_key, sample.german.index_to_key

    def fit(source, target, given, settings, linked=()):
        if source.keys not in languages or linked or not given:
            return real(source, target, given, settings, linked)
        tables = (zlib.crc32(np.ascontiguousarray(side.table)) for side in (source, target))
        key = *tables, tuple(target.keys), tuple(e[0] for e in given.entries), settings
        if key not in fitted:
            fitted[key] = real(source, target, given, settings).finish()
        return SimpleNamespace(can_wait=False, finish=lambda: fitted[key].bound_to(source))

    with patch.object(fitting, "Fit", fit):
        yield


@pytest.fixture
def two_threads():
    with threadpool_limits(2):
        yield


@pytest.fixture(scope="session")
def world():
    return plant(named=NAMED)


@pytest.fixture(scope="session")
def matrix(world):
    return TranslationMatrix(world.source, world.target, world.train)


@pytest.fixture(scope="session")
def nlp(world):
    return world.nlp()


@pytest.fixture(scope="session")
def saved_nlp(nlp, tmp_path_factory):
    nlp.to_disk(folder := tmp_path_factory.mktemp("saved") / "pipeline")
    return folder


@pytest.fixture(scope="session")
def sample():
    """Real English and German vectors, with a fitted component in `sample.nlp`."""
    sample = load_sample()
    sample.nlp.add_pipe("vecmap").fit(sample.german, sample.pairs)
    return sample


@pytest.fixture
def command(monkeypatch, capfd):
    """Run the command in this process. Returns its stdout, or with `fails` its message."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["spacy-vecmap", *map(str, arguments)])
        monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        assert bool(exit.value.code) == fails, exit.value.code
        return exit.value.code if fails else capfd.readouterr().out

    return run
