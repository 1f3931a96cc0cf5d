import json
import subprocess
import sys

import numpy as np
import pytest
import spacy
from planted import firsts, keyed, pipeline, plant
from spacy.matcher import Matcher
from spacy.tokens import Doc, DocBin, Token
from spacy.util import ignore_error

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.pipeline import lookup


def run(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_attributes(nlp):
    doc, matrix = nlp("the dog sees xyzzy"), nlp.get_pipe("vecmap").matrix
    assert firsts(doc) == ["der", "Hund", "sieht", None]
    assert (
        doc[1:3]._.translations
        == doc._.translations[1:3]
        == [doc[1]._.translations, doc[2]._.translations]
    )
    assert doc[1]._.translations[0].score == pytest.approx(
        matrix.candidates("dog")["dog"][0].score, abs=0.05
    )
    assert (doc[1]._.translation, doc[3]._.translation) == ("Hund", "")
    assert (doc[1:3]._.translation, doc._.translation) == ("Hund sieht", "der Hund sieht")
    for part in (doc, doc[1:3], doc[1], doc[3], doc[0:0], nlp("")):
        assert part._.mapped_vector.dtype == np.float32
        assert np.allclose(part._.mapped_vector, matrix.transform(part.vector), atol=1e-5)
    assert nlp("")._.translations == []


def test_settings(world):
    nlp = world.nlp(topn=2, context="none")
    assert nlp("dog")[0]._.translations == nlp.get_pipe("vecmap").matrix.candidates("dog", 2)["dog"]
    nlp.get_pipe("vecmap").min_score = 0.5
    assert len(nlp("dog")[0]._.translations) == 1
    with pytest.raises(ValueError, match="cbow, skipgram, rnn"):
        world.nlp(context="bert")


def test_each_distinct_word_of_a_batch_is_searched_once(world, monkeypatch):
    nlp, searched, rank = world.nlp(), [], Translator.rank
    monkeypatch.setattr(
        Translator,
        "rank",
        lambda self, words, k: searched.append([w.key for w in words]) or rank(self, words, k),
    )
    list(nlp.pipe(["dog cat dog", "Dog sees the cat"] * 20))
    assert searched == [["dog", "cat", "sees", "the"]]


def test_an_endless_stream_of_new_words_stays_bounded(world, monkeypatch):
    monkeypatch.setattr(lookup, "CACHED_TYPES", 50)
    nlp = world.nlp()
    for i in range(100):
        with nlp.memory_zone():
            assert firsts(nlp(f"new{i}x dog"))[1] == "Hund"
    assert len(nlp.get_pipe("vecmap")._ready().lookup._cache) <= 50


def test_a_million_tokens(nlp):
    doc = nlp(Doc(nlp.vocab, ["the", "dog"] * 500_000))
    assert doc[-1]._.translations[0].word == "Hund"


def test_a_trained_matrix_can_be_assigned_and_retrained(world):
    nlp, matrix = (
        pipeline(world.words, world.x),
        TranslationMatrix(world.source, world.target, world.train),
    )
    nlp.add_pipe("vecmap").matrix = matrix
    assert firsts(nlp("dog")) == ["Hund"]
    matrix.train([*world.train, ("dog", "Katze")])
    assert firsts(nlp("dog")) == ["Katze"]


def test_other_vectors_of_the_same_shape_are_refused(world, matrix, nlp, saved_nlp):
    other = pipeline(world.words, world.x[::-1])
    with pytest.raises(ValueError, match="different"):
        other.add_pipe("vecmap").matrix = matrix
    with pytest.raises(ValueError, match="different"):
        other.get_pipe("vecmap").from_disk(saved_nlp / "vecmap")
    other.remove_pipe("vecmap")
    with pytest.warns(UserWarning, match="W113"):
        other.add_pipe("vecmap", source=spacy.load(saved_nlp))
    with pytest.raises(ValueError, match="different"):
        other("dog")


def test_vectors_replaced_or_extended_after_the_fit(world):
    nlp = world.nlp()
    nlp.vocab.set_vector("hound", world.x[0])
    assert firsts(nlp("hound")) == ["Hund"]
    nlp.vocab.vectors.data = -nlp.vocab.vectors.data
    with pytest.raises(ValueError, match="different"):
        nlp("dog")


def test_an_unfitted_component_saves_and_says_what_it_needs(world, tmp_path):
    nlp = pipeline(world.words, world.x)
    nlp.add_pipe("vecmap")
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path).from_bytes(nlp.to_bytes())
    with pytest.raises(ValueError, match="no map yet"):
        nlp("dog")
    nlp.set_error_handler(ignore_error)
    assert list(nlp.pipe(["dog"])) == []


def test_bytes_and_initialize_keep_the_map(nlp):
    copy = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    copy.initialize()
    assert copy("the dog")._.translations == nlp("the dog")._.translations


def test_two_target_languages(world, tmp_path):
    nlp, french = world.nlp(), keyed(["chien", *world.partners[1:]], -world.z)
    with pytest.raises(ValueError, match="prefix"):
        nlp.add_pipe("vecmap", "second")
    nlp.add_pipe("vecmap", "french", config={"prefix": "fr_"}).fit(french, world.train)
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("dog")
    assert (firsts(doc), firsts(doc, "fr_")) == (["Hund"], ["chien"])
    assert np.allclose(doc._.mapped_vector, -doc._.fr_mapped_vector, atol=0.2)

    lone = pipeline(world.words, world.x)
    lone.add_pipe("vecmap").fit(french, world.train)
    assert (firsts(lone("dog")), firsts(doc)) == (["chien"], ["Hund"])
    nlp.add_pipe("vecmap", "sourced", source=lone)
    with pytest.raises(ValueError, match="prefix"):
        nlp("dog")


def test_translation_serves_the_matcher(nlp):
    (matcher := Matcher(nlp.vocab)).add("dog", [[{"_": {"translation": "Hund"}}]])
    assert [span.text for span in matcher(nlp("the dog sees"), as_spans=True)] == ["dog"]


def test_a_strangers_translation_attribute_stays_theirs(world):
    Token.set_extension("other_translation", default="theirs")
    doc = world.nlp(prefix="other_")("dog")
    assert (doc[0]._.other_translation, doc._.other_translation) == ("theirs", "Hund")


def test_a_strangers_extension_is_left_alone(world):
    Token.set_extension("their_translations", default=1)
    with pytest.raises(ValueError, match="already registered"):
        world.nlp(prefix="their_")


def test_being_installed_costs_nothing():
    script = """
import sys, spacy
spacy.blank("en")
assert not spacy.tokens.Token.has_extension("translations")
print(sorted(name for name in sys.modules if name.startswith(("spacy_vecmap", "gensim"))))
"""
    assert (
        run("-c", script).strip()
        == "['spacy_vecmap', 'spacy_vecmap.pipeline', 'spacy_vecmap.pipeline.factory']"
    )


def test_a_new_process_needs_only_spacy_and_works_under_fork_and_spawn(nlp, saved_nlp):
    script = """
import json, multiprocessing, sys, spacy
nlp = spacy.load(sys.argv[1])
for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
    multiprocessing.set_start_method(method, force=True)
    docs = list(nlp.pipe(["the dog", "", "cat sees"], n_process=2, batch_size=1))
    print(json.dumps([[doc._.translations, doc._.mapped_vector.tolist()] for doc in docs]))
assert "gensim" not in sys.modules
"""
    docs = nlp.pipe(["the dog", "", "cat sees"])
    expected = json.dumps([[doc._.translations, doc._.mapped_vector.tolist()] for doc in docs])
    assert set(run("-c", script, saved_nlp).splitlines()) == {expected}


def test_spacy_assemble(world, tmp_path):
    pipeline(world.words, world.x).to_disk(tmp_path / "vectors")
    world.target.save_word2vec_format(tmp_path / "target.vec")
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in world.train), "utf-8")
    (tmp_path / "config.cfg").write_text("""
[nlp]
lang = "en"
pipeline = ["vecmap"]
[components]
[components.vecmap]
factory = "vecmap"
[initialize]
vectors = "vectors"
[initialize.components]
[initialize.components.vecmap]
target = "target.vec"
word_pairs = "pairs.tsv"
""")
    run("-m", "spacy", "assemble", "config.cfg", "out", cwd=tmp_path)
    assert firsts(spacy.load(tmp_path / "out")("dog")) == ["Hund"]


@pytest.mark.parametrize("frozen", [[], ["vecmap"]])
def test_spacy_train_and_apply(nlp, saved_nlp, tmp_path, frozen):
    from spacy.cli.apply import apply
    from spacy.cli.train import train

    DocBin(docs=[Doc(nlp.vocab, ["the", "dog"], tags=["D", "N"])]).to_disk(tmp_path / "data.spacy")
    blank = spacy.blank("en")
    blank.add_pipe("tagger")
    config = blank.config
    config["nlp"]["pipeline"].append("vecmap")
    config["components"]["vecmap"] = {"source": str(saved_nlp)}
    config["paths"] |= {
        "train": str(tmp_path / "data.spacy"),
        "dev": str(tmp_path / "data.spacy"),
        "vectors": str(saved_nlp),
    }
    config["training"] |= {"max_steps": 2, "eval_frequency": 1, "frozen_components": frozen}
    config.to_disk(tmp_path / "config.cfg")
    train(tmp_path / "config.cfg", tmp_path / "out")
    apply(
        tmp_path / "data.spacy",
        tmp_path / "applied.spacy",
        str(tmp_path / "out/model-last"),
        "text",
        1,
        1,
    )
    (doc,) = DocBin().from_disk(tmp_path / "applied.spacy").get_docs(nlp.vocab)
    assert firsts(doc) == ["der", "Hund"]


def test_spacy_package_requires_us_and_runs(saved_nlp, tmp_path):
    from spacy.cli.package import package

    package(saved_nlp, tmp_path, create_sdist=False)
    (folder,) = tmp_path.iterdir()
    assert any(
        "spacy-vecmap" in name.replace("_", "-")
        for name in json.loads((folder / "meta.json").read_text())["requirements"]
    )
    run("setup.py", "--quiet", "build", cwd=folder)
    script = "import en_planted; print(en_planted.load()('dog')._.translations)"
    assert "Hund" in run("-c", script, cwd=folder / "build/lib")


def test_junk_and_case_variants_are_not_offered():
    world = plant(
        named=[
            ("dog", "Hund"),
            ("a", "hund"),
            ("b", "</s>"),
            ("c", "…"),
            ("eat", "essen"),
            ("food", "Essen"),
        ]
    )
    world.z[1:4] = world.z[0] + 0.01
    found = TranslationMatrix(world.source, world.target, world.pairs[6:]).translate(
        ["dog", "eat", "food"], 20
    )
    assert found["dog"][0] == "Hund" and not {"hund", "</s>", "…"} & set(found["dog"])
    assert (found["eat"][0], found["food"][0]) == ("essen", "Essen")
