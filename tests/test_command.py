import bz2
import gzip
import json
import lzma
import os
import shutil
import subprocess
import sys
from importlib.metadata import EntryPoints
from pathlib import Path

import numpy as np
import pytest
import spacy
from gensim.models import KeyedVectors
from planted import firsts, pipeline
from spacy.tokens import DocBin

from spacy_vecmap import TranslationMatrix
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
    command("annotate", saved_nlp, "in.txt", "--output", "out.jsonl")
    earlier = (tmp_path / "out.jsonl").read_text()
    assert "Line 2 of in.jsonl" in command(
        "annotate", saved_nlp, "in.jsonl", "--output", "out.jsonl", fails=True
    )
    assert (tmp_path / "out.jsonl").read_text() == earlier and not list(tmp_path.glob(".*"))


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


WRITERS = {
    "out.txt": "annotate MAP in.txt",
    "out.jsonl": "annotate MAP in.txt",
    "out.jsonl.gz": "annotate MAP in.txt",
    "out.spacy": "annotate MAP in.txt",
    "out.html": "annotate MAP in.txt",
    "vectors.txt": "vectors in.txt --min-count 1 --epochs 1",
    "vectors.bin": "vectors in.txt --min-count 1 --epochs 1",
    "audit.csv": "audit source.vec target.bin --pairs train.tsv",
    "out.png": "plot MAP",
    "out.svg": "plot MAP",
    "out.pdf": "plot MAP",
}


@pytest.mark.parametrize("name", WRITERS)
def test_only_an_earlier_output_is_replaced_and_keeps_its_link_and_mode(command, saved_nlp, name):
    arguments = [saved_nlp if word == "MAP" else word for word in WRITERS[name].split()]
    arguments += ["--output", name]
    (real := Path("real")).write_text(mine := '{"text": "my own  work 1.00"}\n\n')
    real.chmod(0o600)
    Path(name).symlink_to(real)
    assert "--force" in command(*arguments, fails=True) and real.read_text() == mine
    command(*arguments, "--force")
    first = real.stat().st_ino
    command(*arguments)
    assert real.stat().st_ino != first and real.read_bytes() != mine.encode()
    assert Path(name).is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["train.tsv", "source.vec"])
def test_export_replaces_a_file_only_by_force(command, saved_nlp, name):
    before = Path(name).read_bytes()
    assert "--force" in command("export", saved_nlp, "--output", name, fails=True)
    assert Path(name).read_bytes() == before
    command("export", saved_nlp, "--output", name, "--force")
    assert Path(name).read_bytes() != before


def test_texts_and_corpora_are_not_taken_for_earlier_outputs(command, saved_nlp, nlp):
    DocBin(docs=[nlp.make_doc("translations")], store_user_data=True).to_disk("gold.spacy")
    for name in ("in.txt", "gold.spacy"):  # as the shell leaves `--output *.txt`
        assert "--force" in command("annotate", saved_nlp, "--output", name, "few.tsv", fails=True)
    assert Path("in.txt").read_text() == "the dog\n\ncat\n"


def test_not_even_force_replaces_an_input(command, saved_nlp, monkeypatch):
    with Path("in.txt").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for name, *options in (
            ("annotate", "-", "--output", "in.txt"),
            ("plot", "--pairs", "test.tsv", "--pairs", "few.tsv", "--output", "./few.tsv"),
        ):
            assert "also an input" in command(name, saved_nlp, *options, "--force", fails=True)


def test_an_outputs_name_means_what_it_says(command, saved_nlp, tmp_path, monkeypatch):
    plain = command("annotate", saved_nlp, "in.txt", "--json").encode()
    for suffix, codec in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        command("annotate", saved_nlp, "in.txt", "--output", f"o.jsonl.{suffix}")
        assert codec.decompress(Path(f"o.jsonl.{suffix}").read_bytes()) == plain
    command("export", saved_nlp, "--output", "o.csv.gz")
    assert gzip.decompress(Path("o.csv.gz").read_bytes())[3:].startswith(b"source,target")

    command("annotate", saved_nlp, "in.txt", "--output", "shards.v2/")
    assert [file.read_bytes() for file in Path("shards.v2").iterdir()] == [plain]

    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    command("export", saved_nlp, "--output=~/o.vec")
    assert Path("home/o.vec").is_file() and not Path("~").exists()
    assert "local" in command("export", saved_nlp, "--output", "nowhere://o.vec", fails=True)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(command, saved_nlp):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        command("annotate", saved_nlp, "in.txt", "--json", "--output", "pipe")
        assert "Hund" in pipe.read() and Path("pipe").is_fifo()


def test_every_dictionary_is_read(command):
    both = "--pairs", "train.tsv", "--pairs", "test.tsv", "--json"
    report = command("fit", "source.vec", "target.bin", *both, "--output", "map")
    assert json.loads(report)["pairs_used"] == 400
    assert len(json.loads(command("audit", "source.vec", "target.bin", *both))) == 400


FIT = "target.bin", "--pairs", "train.tsv", "--output", "map"
EDITS = {
    "entity_ruler component": lambda nlp: nlp.get_pipe("entity_ruler").add_patterns(
        [{"label": "PET", "pattern": "cat"}]
    ),
    "tokenizer": lambda nlp: nlp.tokenizer.add_special_case("ab", [{"ORTH": "a"}, {"ORTH": "b"}]),
    "lookup tables": lambda nlp: nlp.vocab.lookups.add_table("lexeme_norm", {"doggo": "dog"}),
    "config.cfg": lambda nlp: nlp.disable_pipe("entity_ruler"),
}


@pytest.mark.parametrize("part", EDITS)
def test_a_refit_loses_no_edit(command, part):
    nlp = spacy.load("source")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PET", "pattern": "dog"}])
    nlp.to_disk("source")
    command("fit", "source", *FIT)
    spacy.load("map").to_disk("map")
    command("fit", "source", *FIT)

    EDITS[part](nlp := spacy.load("map"))
    nlp.to_disk("map")
    assert f"its {part}" in command("fit", "source", *FIT, fails=True)
    edited = spacy.load("map").to_bytes(exclude=["vecmap"])
    command("fit", "map", *FIT)
    assert spacy.load("map").to_bytes(exclude=["vecmap"]) == edited


def test_a_refit_keeps_the_components_settings_and_the_meta(command):
    command("fit", "source", *FIT)
    for name, old, new in (("config.cfg", "topn = 5", "topn = 2"), ("meta.json", "0.0.0", "1.2.3")):
        Path("map", name).write_text(Path("map", name).read_text().replace(old, new))
    command("fit", "source", *FIT)
    nlp = spacy.load("map")
    assert (nlp.get_pipe("vecmap").topn, nlp.meta["version"]) == (2, "1.2.3")


@pytest.mark.parametrize(("source", "output"), [("source", "map"), ("map", "new")])
def test_a_refit_keeps_settings_that_were_set_as_attributes(command, source, output):
    command("fit", "source", *FIT)
    nlp = spacy.load("map")
    nlp.get_pipe("vecmap").min_score = 0.25
    nlp.get_pipe("vecmap").to_disk("map/vecmap")
    command("fit", source, *FIT, "--output", output)
    assert spacy.load(output).get_pipe("vecmap").min_score == 0.25


def test_an_audit_writes_no_false_workbook(command):
    message = command("audit", "source", "source", "--output", "a.xlsx", fails=True)
    assert ".tsv or .csv" in message


def test_a_second_language_can_be_refitted(command, saved_nlp):
    for _ in range(2):
        command("fit", saved_nlp, *FIT, "--prefix", "de_")
    assert spacy.load("map").pipe_names == ["vecmap", "de_vecmap"]


PACKAGE = """
from spacy.language import Language
from spacy.util import load_model_from_init_py

Language.component("packaged_step", func=lambda doc: doc)

def load(**overrides):
    return load_model_from_init_py(__file__, **overrides)
"""


def test_a_packaged_pipeline_brings_its_code(command, saved_nlp, tmp_path, monkeypatch):
    data = shutil.copytree(saved_nlp, tmp_path / "site/en_planted/en_planted-0.0.0")
    config = spacy.util.load_config(data / "config.cfg")
    config["nlp"]["pipeline"].append("step")
    config["components"]["step"] = {"factory": "packaged_step"}
    config.to_disk(data / "config.cfg")
    shutil.copy(data / "meta.json", data.parent)
    (data.parent / "__init__.py").write_text(PACKAGE)
    (info := tmp_path / "site/en_planted-0.0.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: en_planted\nVersion: 0.0.0\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert "Hund" in command("annotate", "en_planted", "in.txt")
    command("fit", "en_planted", *FIT)
    assert spacy.load("map").pipe_names == ["vecmap", "step"]


@pytest.mark.parametrize("part", ["tokenizer", "vocab/vectors", "vocab/strings.json"])
def test_a_cut_file_in_a_pipeline_is_named(command, saved_nlp, part):
    file = shutil.copytree(saved_nlp, Path("cut")) / part
    file.write_bytes(file.read_bytes()[:200])
    for arguments in (("annotate", "cut", "in.txt"), ("fit", "cut", *FIT)):
        error = command(*arguments, fails=True)
        assert f"cut/{part.split('/')[0]}" in error and "damaged" in error


def test_a_huge_integer_keeps_its_digits_in_a_docbin(command, saved_nlp, nlp):
    Path("in.jsonl").write_text(json.dumps({"text": "dog", "ids": [10**29, 2**63]}))
    command("annotate", saved_nlp, "in.jsonl", "--output", "out.spacy")
    (doc,) = DocBin().from_disk("out.spacy").get_docs(nlp.vocab)
    assert doc.user_data["ids"] == (str(10**29), 2**63)


def trained_keys(command, text, *options):
    Path("corpus").write_text(text, "utf-8")
    command("vectors", "corpus", *options, "--min-count", 1, "--epochs", 1, "--output", "out.vec")
    return set(KeyedVectors.load_word2vec_format("out.vec").index_to_key)


def test_baskets_with_a_stray_quote_and_a_huge_item(command):
    text = "mug,cup\n" * 5 + f'"pan,lid\npot,tv 32"\nmug,{"x" * 200_000}\n'
    expected = {"mug", "cup", "pan", "lid", "pot", 'tv_32"', "x" * 200_000}
    assert trained_keys(command, text, "--baskets") == expected


def test_chinese_is_never_cut_into_characters(command, monkeypatch):
    monkeypatch.setattr("spacy_vecmap.inputs.tokenizing.entry_points", lambda group: EntryPoints())
    error = command("vectors", "in.txt", "--lang", "zh", "--output", "out.vec", fails=True)
    assert "zh_core_web_sm" in error
    assert trained_keys(command, "I don't", "--lang", "source") == {"i", "do", "n't"}


@pytest.mark.pipelines
@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("zh", "我们喜欢音乐。", {"我们", "喜欢", "音乐"}),
        ("ja", "りんごを食べた。", {"林檎", "食べる"}),
    ],
)
def test_vectors_are_keyed_by_words(command, language, text, words):
    assert trained_keys(command, text, "--lang", language) >= words


@pytest.mark.pipelines
def test_a_long_japanese_line(command, world):
    pipeline(["犬", *world.words[1:]], world.x, language="ja").to_disk("japanese")
    command("fit", "japanese", *FIT)
    text = "犬が 走る。" * 3200
    assert trained_keys(command, text, "--lang", "ja") == {"犬", "が", "走る"}
    record = json.loads(command("annotate", "map", "corpus", "--json"))
    dogs = [token for token in record["tokens"] if token["text"] == "犬"]
    assert record["text"] == text and [dog["start"] for dog in dogs] == [*range(0, len(text), 6)]
    assert dogs[-1]["translations"][0]["word"] == "Hund"


def test_escapes_in_a_files_name_are_shown_as_text(command, saved_nlp, capfd):
    name, shown = "a\x1b]0;title\x07.vec", r"a\x1b]0;title\x07.vec"
    assert shown in command("annotate", saved_nlp, name, fails=True)
    assert command("demo", name, fails=True) and "\x1b" not in capfd.readouterr().err
    shutil.copy("source.vec", name)
    assert shown in command("fit", name, *FIT)


def test_translate_needs_no_spacy_for_a_stored_word(saved_nlp, world):
    script = """
import sys
from spacy_vecmap.cli.app import app
app(["translate", *sys.argv[1:], "--json"], standalone_mode=False)
print("spacy" in sys.modules)
"""
    whole = TranslationMatrix.load(saved_nlp)
    for words, needs_spacy in ((["dog", "the", "Baker"], False), (["dog", "DOG", "xyzzy"], True)):
        output = subprocess.check_output([sys.executable, "-c", script, saved_nlp, *words])
        found, imported = output.splitlines()
        expected = {w: [c._asdict() for c in own] for w, own in whole.candidates(words).items()}
        assert (json.loads(found), imported) == (expected, str(needs_spacy).encode())


def test_translate_gives_no_stored_answer_for_other_vectors(saved_nlp, command, tmp_path):
    shutil.copytree(saved_nlp, tmp_path / "copy")
    with (tmp_path / "copy/vocab/vectors").open("wb") as file:
        np.save(file, np.load(saved_nlp / "vocab/vectors")[::-1])
    assert "different" in command("translate", tmp_path / "copy", "dog", fails=True)
