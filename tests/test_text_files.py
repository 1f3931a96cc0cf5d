import bz2
import gzip
import io
import json
import lzma
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.text_files import STDIN, read_lines, read_texts
from spacy_vecmap.inputs.vector_files import read_vectors

READERS = [lambda path: list(read_texts(path)), read_pairs, read_vectors]


def piped(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(content)))
    return list(read_texts(STDIN))


@pytest.mark.parametrize("first", [b'{"text":null}', b'{"body": "a"}', b'{"text": "cut', b"{}"])
def test_a_bad_first_record_is_an_error_and_not_prose(monkeypatch, first):
    with pytest.raises(ValueError, match='Line 1 of - is not a JSON object .* "text"'):
        piped(monkeypatch, first + b'\n{"text": "a dog"}\n')


def test_prose_may_start_with_a_brace(monkeypatch):
    assert piped(monkeypatch, b"{name} has a dog\n") == [("{name} has a dog", {})]


@pytest.mark.parametrize(
    ("line", "encoding", "cause"),
    [
        ('{"text": "T\udcfcr"}', "utf-8", "is not utf-8 text"),
        ('{"text": "\ud83d"}', "utf-16", "is not utf-16 text"),
        (r'{"text": "cut \ud83d"}', "utf-8", "holds .* a lone surrogate"),
        (r'{"text": "a", "user": ["\uDE00"]}', "utf-8", "holds .* a lone surrogate"),
    ],
    ids=range(4),
)
def test_a_bad_character_is_named_by_file_and_line(tmp_path, line, encoding, cause):
    content = '{"text": "a dog"}\n' * 5000 + line + '\n{"text": "a cat"}\n'
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    (tmp_path / "t.jsonl").write_bytes(content.encode(encoding, errors))
    with pytest.raises(ValueError, match=rf"Line 5,001 of .*t\.jsonl {cause}"):
        list(read_texts(tmp_path / "t.jsonl"))


@given(st.lists(st.text(), min_size=1, max_size=4))
def test_any_valid_text_comes_back_from_jsonl(tmp_path, texts):
    (tmp_path / "t").write_text("".join(json.dumps({"text": t, "id": 1}) + "\n" for t in texts))
    assert list(read_texts(tmp_path / "t")) == [(text, {"id": 1}) for text in texts]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(("module", "suffix"), [(gzip, "gz"), (bz2, "bz2"), (lzma, "xz")])
@pytest.mark.parametrize("tail", [b"", b"damage" * 20], ids=["cut", "overwritten"])
def test_a_damaged_archive_is_named(tmp_path, read, module, suffix, tail):
    packed = module.compress(b"dog 0.5\ncat 0.25\n" * 50)
    (tmp_path / f"bad.{suffix}").write_bytes(packed[:8] + tail)
    with pytest.raises(ValueError, match=rf"bad\.{suffix} is truncated or damaged"):
        read(tmp_path / f"bad.{suffix}")


@pytest.fixture
def no_transport(monkeypatch, tmp_path):
    """smart_open can reach nothing: every way to a file but decompression is a failing mock."""
    monkeypatch.chdir(tmp_path)
    for name in ("smart_open.open", "smart_open.transport.get_transport", "subprocess.Popen"):
        monkeypatch.setattr(name, Mock(side_effect=AssertionError(name)))


@pytest.mark.parametrize("read", READERS)
def test_a_url_is_a_missing_local_file(no_transport, read):
    with pytest.raises(FileNotFoundError):
        read(Path("hdfs://folder/words.gz"))


def test_a_local_name_may_look_like_a_url(no_transport):
    Path("hdfs:words.gz").write_bytes(gzip.compress(b"a dog\n"))
    assert list(read_lines(Path("hdfs:words.gz"))) == ["a dog"]
