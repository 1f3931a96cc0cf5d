import gzip
import io
import pickle
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from planted import keyed

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.inputs.width import MAX_WIDTH

KEYS = ["1984", "a\xa0b", "c\u3000d", "e\u2028f", "Tür", "7"]
TABLE = np.random.default_rng(0).normal(size=(6, 5)).astype("f")


def text(keys=KEYS, table=TABLE, end="\n"):
    return "".join(
        f"{k} {' '.join(map(str, row))}{end}" for k, row in zip(keys, table, strict=True)
    ).encode(errors="surrogateescape")


def binary(keys=KEYS, end=b"\n"):
    return b"".join(
        k.encode(errors="surrogateescape") + b" " + row.tobytes() + end
        for k, row in zip(keys, TABLE, strict=True)
    )


FORMS = {
    "text": b"6 5\n" + text(),
    "trailing spaces": b"6 5\n" + text(end=" \n"),
    "windows": b"\xef\xbb\xbf6 5\r\n" + text(end="\r\n") + b"\r\n",
    "glove": text(),
    "tabs": text().replace(b" ", b"\t"),
    "binary": b"6 5\n" + binary(),
    "binary without newlines": b"6 5\n" + binary(end=b""),
}


def read(tmp_path, content, name="vectors", **options):
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return as_space(tmp_path / name, **options)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["vectors.bin", "vectors.txt.gz"])
def test_every_format_gives_the_same_table(tmp_path, form, name):
    space = read(tmp_path, FORMS[form], name)
    assert space.words() == KEYS
    assert np.array_equal(space.vectors(slice(None)), TABLE)


@pytest.mark.parametrize("write", [text, binary])
def test_cut_and_repeated_keys_are_reported(tmp_path, write):
    space = read(tmp_path, b"6 5\n" + write(["a", "T\udcc3", "b", "a", "c", "d"]))
    assert space.words() == ["a", "b", "c", "d"]
    assert np.array_equal(space.find("a").vector, TABLE[0])
    assert {reason: entry.count for reason, entry in space.skipped.items()} == {
        "keys that are not valid UTF-8": 1,
        "repeated keys": 1,
    }


def test_bad_rows_are_unknown_words_and_never_candidates(tmp_path, world):
    x, z = world.x.copy(), world.z.copy()
    x[1], x[3], z[5], z[7, 0] = 0, np.nan, 0, np.inf
    (tmp_path / "z.txt").write_bytes(text(world.partners, z))
    matrix = TranslationMatrix(keyed(world.words, x), tmp_path / "z.txt", world.train)
    assert np.isfinite(matrix.translation_matrix).all()
    assert matrix.translate(["the", "sees"]) == {"the": ["der"], "sees": ["sieht"]}  # entries alone
    assert not {"Eis", "Bäcker"} & set(matrix.translate("dog", 400)["dog"])
    assert matrix.translate("ice_cream", 1) == {"ice_cream": ["Eis"]}  # its entry, with no vector
    assert matrix.report.skipped["target rows that are zero or not finite"].count == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FORMS["text"][:-30], "truncated"),
        (FORMS["glove"][:-30], "truncated"),
        (FORMS["binary"][:-9], "truncated"),
        (b"7 5\n" + text(), "truncated"),
        (b"5 5\n" + text()[:70] + b" 1 2 3 4 5 6\n", "line"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        (FORMS["text"].replace(b"\n", b"\r"), "line 1 .*carriage return"),
        (b"", "empty"),
        (b"99999999999 300\n", "limit"),
        (b"1 99999999\n", "limit"),
        (Path(datapath("lee_fasttext_new.bin")).read_bytes()[:50_000], "truncated"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"bad\.vec.*{cause}"):
        read(tmp_path, content, "bad.vec")


def test_a_cut_archive(tmp_path):
    (tmp_path / "cut.vec.gz").write_bytes(gzip.compress(FORMS["text"])[:-30])
    with pytest.raises(ValueError, match=r"cut\.vec\.gz"):
        as_space(tmp_path / "cut.vec.gz")


def test_only_gensims_own_suffixes_are_unpickled(tmp_path, monkeypatch):
    keyed(KEYS, TABLE).save(str(tmp_path / "table.kv"))
    assert as_space(tmp_path / "table.kv").words() == KEYS
    monkeypatch.delattr(pickle, "load")
    with pytest.raises(ValueError, match="pickle, which can run code"):
        read(tmp_path, (tmp_path / "table.kv").read_bytes(), "table.bin")


def test_a_row_limit_stops_reading(tmp_path):
    assert read(tmp_path, b"2000000 5\n" + text() + b"never read", max_rows=3).words() == KEYS[:3]


@pytest.mark.parametrize(
    ("model", "name"), [("lee_fasttext_new.bin", "model.bin.gz"), ("lee_fasttext.bin", "old.bin")]
)
def test_fasttext_maps_a_misspelt_word_through_its_subwords(tmp_path, model, name):
    theirs, space = (
        load_facebook_vectors(datapath(model)),
        read(tmp_path, Path(datapath(model)).read_bytes(), name),
    )
    assert np.allclose(space.find("govermment").vector, theirs["govermment"], atol=1e-6)
    matrix = TranslationMatrix(
        space, theirs, [(key, key) for key in theirs.index_to_key[:300]], method="procrustes"
    )
    matrix.save(tmp_path / "map")
    assert (
        TranslationMatrix.load(tmp_path / "map").candidates("govermment")
        == matrix.candidates("govermment")
        != {"govermment": []}
    )


def bare(table, **options):
    np.savetxt(file := io.BytesIO(), table, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        bare(TABLE),
        bare(TABLE, delimiter="\t", fmt="%.3f"),
        bare(TABLE, delimiter=","),
        bare(np.sign(TABLE), fmt="%d"),
        b"6 5\n" + bare(TABLE),
        b"\x93NUMPY\1\0v\0{'descr': '<f4'}\n",
    ],
    ids=range(6),
)
def test_numbers_with_no_keys_are_refused(tmp_path, content):
    with pytest.raises(ValueError, match="numbers with no keys"):
        read(tmp_path, content)


@given(st.lists(st.integers(0, 10**12).map(str), min_size=6, max_size=6, unique=True))
def test_whole_numbers_are_keys(tmp_path, keys):
    assert read(tmp_path, text(keys)).words() == keys


def test_under_a_header_any_number_is_a_key(tmp_path):
    codes = ["401.9", "250.00", "-1", "0.5", "1e5", "3.14"]
    assert read(tmp_path, b"6 5\n" + text(codes)).words() == codes


def test_a_fasttext_classifier_is_named(tmp_path):
    model = bytearray(Path(datapath("lee_fasttext_new.bin")).read_bytes())
    model[36] = 3  # the header's kind of model
    with pytest.raises(ValueError, match=r"supervised fastText.*\.vec"):
        read(tmp_path, bytes(model), "model.bin")


@pytest.mark.parametrize("size", [10, 200, 5000])
def test_a_fasttext_model_cut_inside_its_word_list(tmp_path, size):
    with pytest.raises(ValueError, match="truncated"):
        read(tmp_path, Path(datapath("lee_fasttext_new.bin")).read_bytes()[:size], "model.bin")


@pytest.mark.parametrize("header", ["", "1 {}\n"])
def test_the_width_limit(tmp_path, header):
    def table(width):
        return (header.format(width) + "dog" + " 1" * width).encode()

    assert read(tmp_path, table(MAX_WIDTH)).width == MAX_WIDTH
    with pytest.raises(ValueError, match=f"{MAX_WIDTH + 1:,} dimensions, and the limit"):
        read(tmp_path, table(MAX_WIDTH + 1))


def test_a_table_too_large_for_memory_is_refused_by_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr(np, "empty", Mock(side_effect=MemoryError))
    with pytest.raises(ValueError, match="do not fit in memory: set max_rows"):
        read(tmp_path, b"9000000 300\n")
