import errno
import io
import itertools
import json
import os
import pickle
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import spacy
import srsly
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import pipeline, plant

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.model.settings import Method, Retrieval
from spacy_vecmap.numerics.network import Network
from spacy_vecmap.saving import atomic, container, schema
from spacy_vecmap.saving.pipelines import save_pipeline


@pytest.fixture
def folder(matrix, tmp_path):
    matrix.save(tmp_path / "map")
    return tmp_path / "map"


@pytest.fixture(scope="module")
def other(world):
    return TranslationMatrix(world.source, world.source, [(word, word) for word in world.words])


def dog(path):
    return TranslationMatrix.load(path).translate("dog", 1)["dog"][0]


@settings(max_examples=10)
@given(st.sampled_from(get_args(Method)), st.sampled_from(get_args(Retrieval)), st.integers(0, 99))
def test_save_and_load_change_no_answer(tmp_path, method, retrieval, seed):
    world = plant(120, 8, 12, noise=0.3, seed=seed)
    matrix = TranslationMatrix(
        world.source, world.target, world.train, method=method, retrieval=retrieval
    )
    matrix.save(tmp_path / "map")
    loaded = TranslationMatrix.load(tmp_path / "map")
    assert loaded.candidates(world.words, 12) == matrix.candidates(world.words, 12)
    assert np.array_equal(loaded.transform(world.x), matrix.transform(world.x))
    assert loaded.report == matrix.report


def test_a_loaded_map_can_be_moved_and_saved_over_itself(folder):
    moved = folder.rename(folder.with_name("moved"))
    loaded = TranslationMatrix.load(moved)
    loaded.save(moved)
    assert loaded.translate("dog", 1)["dog"] == [dog(moved)] == ["Hund"]
    assert len(list(moved.iterdir())) == 2


def dies_at(step, work):
    """Run in a child that is killed at its `step`-th sync, rename or removal."""
    if (child := os.fork()) == 0:
        steps = itertools.count()

        def mortal(function):
            return lambda *a, **k: os._exit(9) if next(steps) == step else function(*a, **k)

        os.fsync, os.unlink, Path.replace = (
            mortal(os.fsync),
            mortal(os.unlink),
            mortal(Path.replace),
        )
        try:
            work()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("is_pipeline", [False, True])
def test_a_killed_save_leaves_a_whole_map(world, matrix, other, tmp_path, is_pipeline):
    nlp, new = world.nlp(), pipeline(world.words, world.x)
    new.add_pipe("vecmap").matrix = other
    new.to_bytes()
    save = save_pipeline if is_pipeline else TranslationMatrix.save
    seen = []
    for step in itertools.count(0, 3):
        save(nlp if is_pipeline else matrix, tmp_path / "map")
        died = dies_at(step, lambda: save(new if is_pipeline else other, tmp_path / "map"))
        seen.append(dog(tmp_path / "map"))
        if not died:
            break
    assert seen == sorted(seen) and seen.count("Hund") > 3 and seen.count("dog") > 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_next_save_clears_up_after_a_killed_first_one(nlp, tmp_path):
    save_pipeline(nlp, tmp_path / "whole")
    expected, half_moved = len(list((tmp_path / "whole").rglob("*"))), 0
    for step in itertools.count(0, 5):
        path = tmp_path / str(step) / "map"
        if not dies_at(step, lambda path=path: save_pipeline(nlp, path)):
            break
        half_moved += bool(atomic.contents(path)) and not (path / "config.cfg").exists()
        save_pipeline(nlp, path)
        assert (dog(path), len(list(path.parent.rglob("*")))) == ("Hund", expected + 1)
    assert half_moved


def test_a_pipeline_is_saved_without_leaving_its_folder(nlp, tmp_path, monkeypatch):
    """As on a mount point, into which nothing can be renamed."""
    (path := tmp_path / "disk").joinpath("lost+found").mkdir(parents=True)
    rename = Path.replace

    def within(old, new):
        assert path in old.parents and path in new.parents
        return rename(old, new)

    monkeypatch.setattr(Path, "replace", within)
    untouched = tmp_path.stat().st_mtime_ns
    for _ in range(2):
        save_pipeline(nlp, path)
    assert (dog(path), tmp_path.stat().st_mtime_ns) == ("Hund", untouched)


def test_a_load_that_a_save_overtakes_gives_the_new_map(folder, other, monkeypatch):
    load = np.load

    def overtaken(*args, **kwargs):
        monkeypatch.setattr(np, "load", load)
        other.save(folder)
        return load(*args, **kwargs)

    monkeypatch.setattr(np, "load", overtaken)
    assert dog(folder) == "dog"


def test_saves_at_once_take_turns(folder, matrix, other):
    with ThreadPoolExecutor(2) as pool:
        with atomic.locked(folder):
            waiting = [pool.submit(each.save, folder) for each in (other, matrix) * 4]
            time.sleep(0.3)
            assert dog(folder) == "Hund" and not any(save.done() for save in waiting)
        while not all(save.done() for save in waiting):
            assert dog(folder) in ("Hund", "dog")
    assert not any(save.exception() for save in waiting) and len(list(folder.iterdir())) == 2


def test_the_switch_is_on_the_disk_before_the_old_data_goes(folder, other, monkeypatch):
    (old,), synced, sync = folder.glob("vecmap-*"), {}, atomic.sync

    def watch(path):
        synced[path] = dog(folder), old.exists()
        sync(path)

    monkeypatch.setattr(atomic, "sync", watch)
    other.save(folder)
    (new,) = folder.glob("vecmap-*")
    assert {synced[path] for path in (new, *new.iterdir())} == {("Hund", True)}
    assert synced[folder] == ("dog", True)


def test_a_map_is_saved_to_an_empty_temporary_file(matrix, other):
    with tempfile.NamedTemporaryFile() as file:
        matrix.save(file.name)
        assert dog(file.name) == "Hund"
        other.save(file.name)
        assert dog(file.name) == "dog" and Path(file.name).stat().st_mode & 0o777 == 0o600
    assert not Path(file.name).exists()


def test_a_linked_map_keeps_its_link_and_mode(folder, other, tmp_path):
    (link := tmp_path / "link").symlink_to(folder)
    (manifest := folder / container.MANIFEST).chmod(0o600)
    other.save(link)
    assert (link.is_symlink(), dog(folder), manifest.stat().st_mode & 0o777) == (True, "dog", 0o600)


def test_a_full_disk_leaves_the_earlier_map_and_no_litter(folder, other, monkeypatch):
    before, calls = sorted(folder.rglob("*")), itertools.count()

    def fsync(descriptor):
        if next(calls) == 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        other.save(folder)
    assert (sorted(folder.rglob("*")), dog(folder)) == (before, "Hund")


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda d: d[: len(d) // 2],
        lambda d: b"",
        lambda d: flipped(d, len(d) - 3),
        lambda d: flipped(d, 22),
        None,
    ],
)
def test_damage_to_any_file_is_named(folder, damage):
    for file in [path for path in folder.rglob("*") if path.is_file()]:
        whole = file.read_bytes()
        file.write_bytes(damage(whole)) if damage else file.unlink()
        with pytest.raises((ValueError, FileNotFoundError), match=file.name):
            TranslationMatrix.load(folder)
        file.write_bytes(whole)
    assert dog(folder) == "Hund"


def test_damaged_bytes_are_refused(nlp, world):
    data, pipe = (
        nlp.get_pipe("vecmap").to_bytes(),
        pipeline(world.words, world.x).add_pipe("vecmap"),
    )
    for damaged in (data[:-100], flipped(data, len(data) // 2)):
        with pytest.raises(ValueError, match="damaged"):
            pipe.from_bytes(damaged)


def test_a_pipeline_that_lost_its_map_does_not_load(saved_nlp, tmp_path):
    shutil.rmtree(shutil.copytree(saved_nlp, tmp_path / "copy") / "vecmap")
    with pytest.raises(FileNotFoundError, match="vecmap.json"):
        spacy.load(tmp_path / "copy")


def test_a_newer_format_is_named(folder):
    manifest = folder / "vecmap.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(ValueError, match="version 99.*upgrade"):
        TranslationMatrix.load(folder)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    "write", [lambda f, trap: np.save(f, np.array([trap])), lambda f, trap: pickle.dump(trap, f)]
)
def test_loading_runs_no_code(folder, nlp, world, tmp_path, write):
    write(payload := io.BytesIO(), Trap(sprung := tmp_path / "sprung"))
    next(folder.rglob("*.npy")).write_bytes(payload.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        TranslationMatrix.load(folder)
    files = srsly.msgpack_loads(nlp.get_pipe("vecmap").to_bytes())
    files[next(name for name in files if name.endswith(".npy"))] = payload.getvalue()
    with pytest.raises(ValueError, match="damaged"):
        pipeline(world.words, world.x).add_pipe("vecmap").from_bytes(srsly.msgpack_dumps(files))
    assert not sprung.exists()
    np.load(io.BytesIO(payload.getvalue()), allow_pickle=True)
    assert sprung.exists()


def test_a_feature_that_a_saved_map_lacks_starts_at_zero():
    old = Network(*map(np.random.default_rng(0).standard_normal, (2, (2, 3), 3, 3)))
    new = schema.network(["c", "b", "a"]).load(schema.network(["a", "b"]).dump(old))
    assert new(np.array([9.0, 2.0, 1.0])) == pytest.approx(old(np.array([1.0, 2.0])), abs=1e-5)


def test_the_users_files_are_safe(matrix, folder, tmp_path):
    for path in (tmp_path, folder):
        (path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(FileExistsError, match="something"):
            matrix.save(path)
    matrix.save(folder)
    assert (folder / "notes.txt").read_text() == (tmp_path / "notes.txt").read_text() == "mine"


def test_a_pipeline_does_not_repeat_the_source_vectors(saved_nlp, folder):
    assert list(folder.rglob("source.table.npy")) and not list(saved_nlp.rglob("source.*"))


def test_vectors_changed_since_the_fit_do_not_replace_a_good_map(world, folder):
    source = world.source
    matrix = TranslationMatrix(source, world.target, world.train)
    source.vectors *= 2
    with pytest.raises(ValueError, match="different"):
        matrix.save(folder)
    assert dog(folder) == "Hund"
