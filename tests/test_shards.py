import hashlib
import json
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
import spacy
from distributed import Client, LocalCluster

from spacy_vecmap.cli import cluster, shards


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


def texts(folder):
    lines = b"".join(contents(folder).values()).splitlines()
    return sorted(json.loads(line)["text"] for line in lines)


def test_links_of_one_name_keep_their_own_shards(command, saved_nlp, tmp_path):
    for word in ("cat", "dog"):
        (tmp_path / f"{word}.txt").write_text(word)
        (link := tmp_path / word / "part.txt").parent.mkdir()
        link.symlink_to(tmp_path / f"{word}.txt")
        command("annotate", saved_nlp, link, "--output", tmp_path / "out")
    assert texts(tmp_path / "out") == ["cat", "dog"]


@pytest.mark.parametrize("moved", [["in.txt", "out"], ["in.txt"], ["out"]])
def test_moving_repeats_no_text(command, saved_nlp, tmp_path, moved):
    (tmp_path / "in.txt").write_text("dog")
    command("annotate", saved_nlp, tmp_path / "in.txt", "--output", tmp_path / "out")
    before = contents(tmp_path / "out")
    (tmp_path / "new").mkdir()
    for name in moved:
        shutil.move(tmp_path / name, tmp_path / "new")
    text, out = (next(tmp_path.rglob(name)) for name in ("in.txt", "out"))
    command("annotate", saved_nlp, text, "--output", out)
    assert contents(out) == before


def test_identical_namesakes_are_each_annotated(command, saved_nlp, inputs, tmp_path):
    for path in inputs:
        path.write_text("dog")
    for given in (inputs[:1], inputs):
        command("annotate", saved_nlp, *given, "--output", tmp_path / "out")
    assert texts(tmp_path / "out") == ["dog", "dog"]


def test_changed_patterns_are_annotated_again(command, saved_nlp, tmp_path):
    nlp, folder = spacy.load(saved_nlp), tmp_path / "pipeline"
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "PERSON", "pattern": "Xy"}])
    nlp.to_disk(folder)
    (tmp_path / "in.txt").write_text("the Baker")
    out = folder / "shards"  # which are no part of the pipeline

    def annotate():
        command("annotate", folder, tmp_path / "in.txt", "--output", out, "--format", "docbin")
        (shard,) = out.iterdir()
        (doc,) = spacy.tokens.DocBin().from_disk(shard).get_docs(nlp.vocab)
        return [entity.text for entity in doc.ents], shard.stat().st_mtime_ns

    assert (first := annotate()) == annotate() and first[0] == []
    patterns = folder / "entity_ruler/patterns.jsonl"
    patterns.write_text(patterns.read_text().replace("Xy", "Baker"))
    assert annotate()[0] == ["Baker"]


def test_shards_of_the_first_release_are_neither_lost_nor_repeated(command, saved_nlp, tmp_path):
    files = [saved_nlp / "config.cfg", saved_nlp / "vecmap/vecmap.json"]
    version = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    here = hashlib.sha256(bytes(tmp_path.resolve())).hexdigest()[:6]
    (out := tmp_path / "out").mkdir()
    for source, text in {
        f"edited.txt-{here}": "before",
        "moved.txt-abcdef": "moved",
        "moved.txt-123456": "namesake",
        f"other.txt-{here}": "other",
    }.items():
        digest = hashlib.sha256(json.dumps([version, [[text, {}]]]).encode()).hexdigest()
        (out / f"{source}-00000-{digest[:10]}.jsonl").write_text(json.dumps({"text": text}) + "\n")
    for name in ("edited", "moved"):
        (tmp_path / f"{name}.txt").write_text(name)
    command("annotate", saved_nlp, *tmp_path.glob("*.txt"), "--output", out)
    assert texts(out) == ["edited", "moved", "namesake", "other"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_run_leaves_no_worker_and_the_next_no_draft(command, saved_nlp, tmp_path):
    arguments = ["annotate", saved_nlp, "-", "--output", out := tmp_path / "out"]
    program = [sys.executable, "-m", "spacy_vecmap", *arguments, "--processes", "2"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        parent.stdin.write(b"dog\n" * 6 * shards.SHARD_TEXTS)
        parent.stdin.flush()
        wait_until(lambda: list(out.glob("stdin*")))
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert len(children) >= 2 and list(out.glob(".*"))
    wait_until(lambda: all(map(has_exited, children)))

    (tmp_path / "in.txt").write_text("cat")
    command("annotate", saved_nlp, tmp_path / "in.txt", "--output", out)
    assert not list(out.glob(".*")) and set(texts(out)) == {"cat", "dog"}


SCHEDULER = """
import os, sys, time, distributed
if sys.argv[1] == "lacks the package":
    sys.modules["spacy_vecmap"] = None
cluster = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
print(cluster.scheduler_address, flush=True)
while sys.argv[1] != "dies" or not cluster.scheduler.tasks:
    time.sleep(0.01)
os._exit(1)
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [("has no worker", "no worker"), ("lacks the package", "lacks spacy"), ("dies", "failed")],
)
def test_a_scheduler_that_fails_ends_in_one_message(
    command, saved_nlp, inputs, monkeypatch, capfd, caplog, fault, message
):
    monkeypatch.setattr(cluster, "PATIENCE", 3)
    program = [sys.executable, "-c", SCHEDULER, fault]
    with subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as scheduler:
        try:
            address = scheduler.stdout.readline().decode().strip()
            error = command("annotate", saved_nlp, inputs[0], "--scheduler", address, fails=True)
        finally:
            scheduler.kill()
    assert message in error and address in error
    assert not capfd.readouterr().err and not caplog.records


def test_a_cluster_that_loses_a_worker_gives_the_same_output(command, saved_nlp, inputs, tmp_path):
    command("annotate", saved_nlp, *inputs, "--output", tmp_path / "alone")
    out, done_at_kill = tmp_path / "cluster", []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=2, **options) as local, Client(local) as client:

        def kill_a_worker():
            deadline = time.monotonic() + 120
            while not list(out.glob("part*")) and time.monotonic() < deadline:
                time.sleep(0.005)
            local.workers[0].process.process._process.kill()
            done_at_kill.append(len(list(out.glob("part*"))))

        (killer := threading.Thread(target=kill_a_worker)).start()
        command(
            "annotate", saved_nlp, *inputs, "--output", out, "--scheduler", client.scheduler.address
        )
        killer.join()
    assert 0 < done_at_kill[0] < 24
    assert contents(out) == contents(tmp_path / "alone")
