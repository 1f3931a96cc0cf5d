import threading
import time

import pytest
from distributed import Client, LocalCluster

from spacy_vecmap.cli import shards


@pytest.fixture
def inputs(world, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_TEXTS", 50)
    paths = [tmp_path / folder / "part.txt" for folder in "ab"]
    for offset, path in enumerate(paths):
        path.parent.mkdir()
        path.write_text(
            "".join(" ".join(world.words[(i + offset) % 350 :][:40]) + "\n" for i in range(600))
        )
    return paths


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_processes_give_the_same_output_and_a_rerun_skips_what_is_done(
    command, saved_nlp, inputs, tmp_path
):
    command("annotate", saved_nlp, *inputs, "--output", tmp_path / "one.jsonl")
    command("annotate", saved_nlp, *inputs, "--output", out := tmp_path / "out", "--processes", 2)
    before = contents(out)
    assert len(before) == 24
    assert sorted(b"".join(before.values()).splitlines()) == sorted(
        (tmp_path / "one.jsonl").read_bytes().splitlines()
    )

    lost, *kept = sorted(out.iterdir())
    lost.unlink()
    times = [file.stat().st_mtime_ns for file in kept]
    command("annotate", saved_nlp, *inputs, "--output", out)
    assert contents(out) == before and [file.stat().st_mtime_ns for file in kept] == times

    inputs[1].write_text("the dog")  # its old shards go; those of its namesake stay
    (out / "notes.jsonl").write_text("mine")
    command("annotate", saved_nlp, inputs[1], "--output", out)
    assert len(contents(out)) == 14 and len(contents(out).keys() & before.keys()) == 12


def test_a_cluster_that_loses_a_worker_gives_the_same_output(command, saved_nlp, inputs, tmp_path):
    command("annotate", saved_nlp, *inputs, "--output", tmp_path / "alone")
    out, done_at_kill = tmp_path / "cluster", []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:

        def kill_a_worker():
            deadline = time.monotonic() + 120
            while not list(out.glob("part*")) and time.monotonic() < deadline:
                time.sleep(0.005)
            cluster.workers[0].process.process._process.kill()
            done_at_kill.append(len(list(out.glob("part*"))))

        (killer := threading.Thread(target=kill_a_worker)).start()
        command(
            "annotate", saved_nlp, *inputs, "--output", out, "--scheduler", client.scheduler.address
        )
        killer.join()
    assert 0 < done_at_kill[0] < 24
    assert contents(out) == contents(tmp_path / "alone")
