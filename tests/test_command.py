import json

import numpy as np
import pytest
import spacy
from gensim.models import KeyedVectors
from planted import firsts, pipeline
from spacy.tokens import DocBin

from spacy_vecmap.inputs.dictionary import read_pairs


@pytest.fixture(autouse=True)
def files(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline(world.words, world.x).to_disk("source")
    world.source.save_word2vec_format("source.vec")
    world.target.save_word2vec_format("target.bin", binary=True)
    for name, pairs in (
        ("train.tsv", world.train),
        ("test.tsv", world.test),
        ("few.tsv", world.pairs[:12]),
    ):
        (tmp_path / name).write_text("".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")
    (tmp_path / "in.txt").write_text("the dog\n\ncat\n")


@pytest.mark.parametrize("source", ["source", "source.vec"])
def test_fit_translate_evaluate(command, source):
    for _ in range(2):
        assert (
            json.loads(
                command(
                    "fit", source, "target.bin", "--pairs", "train.tsv", "--output", "map", "--json"
                )
            )["pairs_used"]
            == 200
        )
    assert command("translate", "map", "dog", "xyzzy", "--topn", 1).split()[::3] == ["dog", "xyzzy"]
    assert json.loads(command("translate", "map", "dog", "--json"))["dog"][0]["word"] == "Hund"
    assert "P@1 100.0%" in command("evaluate", "map", "test.tsv")
    assert json.loads(command("evaluate", "map", "test.tsv", "--json"))["precision_at"]["1"] == 1


def test_a_second_language_is_added_in_place(command, tmp_path):
    command("fit", "source", "target.bin", "--pairs", "train.tsv", "--output", "map")
    (tmp_path / "map/notes.txt").write_text("mine")
    command("fit", "map", "source.vec", "--prefix", "en_", "--output", "map")
    doc = spacy.load("map")("dog")
    assert (firsts(doc), firsts(doc, "en_")) == (["Hund"], ["dog"])
    assert (tmp_path / "map/notes.txt").exists()
    assert "several maps" in command("translate", "map", "dog", fails=True)
    assert "Hund" in command("translate", "map/vecmap", "dog")


def test_annotate(command, saved_nlp, nlp, tmp_path):
    assert command("annotate", saved_nlp, "in.txt").split()[:2] == ["the", "der"]
    (tmp_path / "in.jsonl").write_text('{"id": 7, "text": "the dog"}\r\n', "utf-16")
    record = json.loads(command("annotate", saved_nlp, "in.jsonl", "--json"))
    assert (
        record["id"],
        record["tokens"][1]["start"],
        record["tokens"][1]["translations"][0]["word"],
    ) == (7, 4, "Hund")
    command("annotate", saved_nlp, "in.jsonl", "in.txt", "--output", "out.spacy")
    docs = list(DocBin().from_disk("out.spacy").get_docs(nlp.vocab))
    assert [firsts(doc) for doc in docs] == [["der", "Hund"], ["der", "Hund"], ["Katze"]]
    assert docs[0].user_data["id"] == 7
    command("annotate", saved_nlp, "in.txt", "--output", "out.html")
    assert (tmp_path / "out.html").read_text("utf-8").count('class="vecmap"') == 2


def test_a_bad_line_leaves_the_earlier_output(command, saved_nlp, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "dog"}\n{"body": "cat"}\n')
    (tmp_path / "out.jsonl").write_text("earlier")
    assert "Line 2 of in.jsonl" in command(
        "annotate", saved_nlp, "in.jsonl", "--output", "out.jsonl", fails=True
    )
    assert (tmp_path / "out.jsonl").read_text() == "earlier" and not list(tmp_path.glob(".*"))


def test_export(command, saved_nlp, world, nlp):
    command("export", saved_nlp, "--output", "out.tsv")
    assert read_pairs("out.tsv")[0] == world.pairs
    for name in ("out.vec", "out.bin"):
        command("export", saved_nlp, "--output", name)
        exported = KeyedVectors.load_word2vec_format(name, binary=name == "out.bin")
        assert np.allclose(exported["dog"], nlp("dog")._.mapped_vector, atol=1e-4)
    from spacy.training.initialize import convert_vectors

    convert_vectors(blank := spacy.blank("de"), "out.vec", truncate=0, prune=-1)
    assert blank.vocab.has_vector("dog")


def test_audit(command, tmp_path):
    with (tmp_path / "train.tsv").open("a") as file:
        file.write("dog\tKatze\n")
    table = command(
        "audit", "source", "target.bin", "--pairs", "train.tsv", "--top", 1
    ).splitlines()
    assert table[1].split()[:2] == ["dog", "Katze"] and "Hund" in table[1]


@pytest.mark.parametrize(
    "options", [["--pairs", "few.tsv"], ["--pairs", "test.tsv", "--precision"], []]
)
def test_plot(command, saved_nlp, tmp_path, options):
    command("plot", saved_nlp, "--output", "out.png", *options)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_vectors(command, world, tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "text.txt").write_text(
        "".join(
            f"{a} Ice cream, {b} {c}.\n" for a, b, c in rng.choice(world.words[20:60], (600, 3))
        )
    )
    command(
        "vectors",
        "text.txt",
        "--lang",
        "en",
        "--phrases",
        "--cbow",
        "--width",
        8,
        "--output",
        "text.vec",
    )
    assert {"ice_cream", *world.words[20:60]} == set(
        KeyedVectors.load_word2vec_format("text.vec").index_to_key
    )
    (tmp_path / "baskets.csv").write_text('007,"Red mug",A-1\n' * 9 + "Red mug\n" * 30)
    command("vectors", "baskets.csv", "--baskets", "--output", "baskets.vec")
    assert set(KeyedVectors.load_word2vec_format("baskets.vec").index_to_key) == {
        "007",
        "Red_mug",
        "A-1",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit source target.bin --pairs missing.tsv --output map", "no dictionary file"),
        ("fit nowhere target.bin --output map", "not a vector file"),
        ("fit source train.tsv --output map", "Cannot read vectors from train.tsv"),
        ("fit source target.bin --output source", "already holds"),
        ("fit source.vec target.bin --output .", "already holds"),
        ("fit target.bin source --pairs train.tsv --output map", "swapped"),
        ("fit source target.bin --method best --output map", "Unknown method"),
        ("translate source dog", "not a saved map"),
        ("annotate source in.txt", "vecmap component"),
        ("annotate source in.txt --output in.txt", "also an input"),
        ("export source --output out.doc", ".tsv"),
        ("vectors in.txt --output out.vec", "--min-count"),
        ("vectors missing.txt --output out.vec", "missing.txt"),
    ],
)
def test_a_mistake_ends_in_one_line(command, arguments, message):
    error = command(*arguments.split(), fails=True)
    assert message in error and "\n" not in error


def test_fit_does_not_replace_another_pipeline(command, world):
    from spacy.tokens import Doc
    from spacy.training import Example

    for name in ("first", "second"):  # the same components, with other weights
        nlp = pipeline(world.words, world.x)
        example = Example(nlp.make_doc("dog"), Doc(nlp.vocab, ["dog"], tags=["N"]))
        nlp.add_pipe("tagger").initialize(lambda example=example: [example])
        nlp.to_disk(name)
    rest = "target.bin", "--pairs", "train.tsv", "--output", "map"
    for _ in range(2):
        command("fit", "first", *rest)
    assert "its tagger component" in command("fit", "second", *rest, fails=True)
    assert "its components" in command("fit", "first", *rest, "--prefix", "fr_", fails=True)
