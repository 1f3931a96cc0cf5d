"""The user's terms, and phrases that are translated as one."""

import json
import pickle

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from planted import firsts, pipeline
from spacy.tokens import Doc, DocBin
from test_doc_life import TRIPS

from spacy_vecmap import gloss, load_sample

GLOSSARY = [
    ("English", "German"),
    ("purchase order", "Bestellung, Auftrag"),
    ("purchase order number", "Bestellnummer"),
    ("Acme X-200", "Acme X-200"),
    ("the", "die"),
    ("IT", "EDV"),
]
TEXT = "The Purchase Order sees it , IT purchase order number Acme X-200"
EXPECTED = "die Bestellung sieht , EDV Bestellnummer Acme X-200"


@pytest.fixture
def fresh(saved_nlp):
    return spacy.load(saved_nlp)


@pytest.fixture
def workbook(tmp_path):
    book = Workbook()
    for row in GLOSSARY:
        book.active.append(row)
    book.save(tmp_path / "terms.xlsx")
    return tmp_path / "terms.xlsx"


def test_a_glossary_wins_on_every_mention(fresh, workbook):
    assert firsts(fresh("the")) == ["der"]
    fresh.get_pipe("vecmap").add_terms(workbook)
    doc = fresh(TEXT)
    assert doc._.translation == EXPECTED
    assert doc[1:3]._.translations == [[("Bestellung", 1), ("Auftrag", 1)]] * 2
    assert [span.text for span in doc.spans["translations"]] == [
        "Purchase Order",
        "purchase order number",
        "Acme X-200",
    ]
    assert len(doc) == len(fresh.make_doc(TEXT))
    assert (
        gloss(doc).body.count('"source">Purchase Order<') == 1 == gloss(doc).body.count("Auftrag")
    )


def test_terms_match_by_lemma_and_around_a_particle(fresh):
    terms = {"data centre": "Rechenzentrum", "standing orders": "Satzung", "give up": "aufgeben"}
    fresh.get_pipe("vecmap").add_terms(terms | {"purchase order": "Bestellung"})
    words = ["data", "centres", "purchase", "\n", "orders", "standing", "orders"]
    lemmas = ["datum", "centre", "purchase", "\n", "order", "stand", "order"]
    assert (
        fresh(Doc(fresh.vocab, words, lemmas=lemmas))._.translation
        == "Rechenzentrum Bestellung Satzung"
    )
    parse = {"heads": [0, 0, 0], "deps": ["ROOT", "dobj", "prt"], "lemmas": ["give", "dog", "up"]}
    doc = fresh(Doc(fresh.vocab, ["gave", "dog", "up"], **parse))
    assert (doc._.translation, list(doc.spans["translations"])) == ("aufgeben Hund", [])
    assert "gave … up" in gloss(doc).body


def test_terms_that_differ_in_case_each_keep_their_own(fresh):
    fresh.get_pipe("vecmap").add_terms(
        {"IT": "EDV", "it": "es", "Apple": "Apple", "apple": "Apfel"}
    )
    assert fresh("It IT it apple Apple")._.translation == "es EDV es Apfel Apple"


def test_corrections_take_effect_at_once(fresh):
    pipe = fresh.get_pipe("vecmap")
    pipe.add_terms([("dog", "Köter"), ("cat", "Mieze")])
    assert firsts(fresh("dog cat")) == ["Köter", "Mieze"]
    pipe.add_terms({"dog": "Wauwau"})
    with pytest.raises(ValueError, match="'cow' is not a term"):
        pipe.remove_terms(["cat", "cow"])
    assert pipe.terms == {"dog": ["Wauwau"], "cat": ["Mieze"]}
    pipe.remove_terms("cat")
    assert firsts(fresh("dog cat")) == ["Wauwau", "Katze"]


def test_terms_are_saved_and_outlive_a_fit(world, tmp_path):
    nlp = pipeline(world.words, world.x)
    nlp.add_pipe("vecmap").initialize(terms={"hot dog": "Würstchen"})
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    nlp.get_pipe("vecmap").fit(world.target, world.train)
    nlp.to_disk(tmp_path)
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for copy in (spacy.load(tmp_path), from_bytes, pickle.loads(pickle.dumps(nlp))):
        assert copy("hot dog dog")._.translation == "Würstchen Hund"


def test_phrases_of_the_dictionary_and_of_the_table(world):
    nlp = pipeline(world.words, world.x)
    pipe = nlp.add_pipe("vecmap")
    pipe.fit(world.target, [*world.pairs[6:], ("hot dog", "Würstchen")])
    doc = nlp("ice cream hot dog")
    assert (firsts(doc), doc._.translation) == (["Eis"] * 2 + ["Würstchen"] * 2, "Eis Würstchen")
    assert max(found[0].score for found in doc._.translations) < 1
    pipe.add_terms({"dog": "Köter"})
    assert nlp("hot dog")._.translation == "Köter"


def test_no_phrase_runs_from_one_doc_into_the_next(fresh):
    assert [doc._.translation for doc in fresh.pipe(["dog ice", "cream cat"])] == ["Hund", "Katze"]


@pytest.mark.parametrize("trip", TRIPS)
def test_phrases_survive(fresh, workbook, trip):
    fresh.get_pipe("vecmap").add_terms(workbook)
    doc = TRIPS[trip](original := fresh(TEXT))
    assert (doc._.translation, doc._.translations) == (EXPECTED, original._.translations)
    if trip != "rejoined":  # spaCy's `as_doc` keeps no span groups
        assert len(doc.spans["translations"]) == 3


def test_a_merged_phrase_is_still_a_term(fresh, workbook):
    fresh.get_pipe("vecmap").add_terms(workbook)
    doc = fresh("purchase order dog")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    assert doc._.translation == fresh(doc)._.translation == "Bestellung Hund"


@given(st.data())
@settings(max_examples=40)
def test_the_longest_match_wins_and_then_the_first(nlp, data):
    phrases = st.lists(st.sampled_from(["aa", "bb", "cc"]), min_size=1, max_size=3).map(" ".join)
    terms = data.draw(st.sets(phrases, min_size=1, max_size=6))
    words = " ".join(data.draw(st.lists(phrases, min_size=1, max_size=5))).split()
    expected = np.full(len(words), None)
    for length in (3, 2, 1):
        for start in range(len(words) - length + 1):
            span = slice(start, start + length)
            if " ".join(words[span]) in terms and not any(expected[span]):
                expected[span] = "-".join(words[span])
    (pipe := nlp.get_pipe("vecmap")).add_terms({term: term.replace(" ", "-") for term in terms})
    found = firsts(nlp(" ".join(words)))
    pipe.remove_terms(terms)
    assert found == expected.tolist()


def test_terms_through_the_command(command, world, saved_nlp, workbook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(TEXT)
    table = command("annotate", saved_nlp, "in.txt", "--terms", workbook)
    assert table.count("Bestellung 1.00") == 1 and "Purchase Order  " in table
    tokens = json.loads(command("annotate", saved_nlp, "in.txt", "--terms", workbook, "--json"))[
        "tokens"
    ]
    assert (tokens[1]["phrase"], tokens[2]["part_of"], tokens[2]["translations"]) == (
        "Purchase Order",
        4,
        [],
    )

    for options in ([], ["--terms", workbook]):  # new terms make finished shards stale
        command(
            "annotate", saved_nlp, "in.txt", "--output", "shards", "--format", "docbin", *options
        )
    (shard,) = (tmp_path / "shards").glob("*.spacy")
    (doc,) = DocBin().from_disk(shard).get_docs(spacy.blank("en").vocab)
    assert doc._.translation == EXPECTED

    pipeline(world.words, world.x).to_disk("source")
    world.target.save_word2vec_format("target.vec")
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in world.train), "utf-8")
    for options in (["--terms", workbook], []):  # a refit keeps them
        command("fit", "source", "target.vec", "--pairs", "pairs.tsv", "--output", "map", *options)
        assert spacy.load("map")(TEXT)._.translation == EXPECTED


def test_a_phrase_stays_in_place_when_other_tokens_are_merged(fresh):
    doc = fresh("the dog sees ice cream")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    for copy in (doc.copy(), Doc(doc.vocab).from_bytes(doc.to_bytes()), doc):
        assert [span.text for span in copy.spans["translations"]] == ["ice cream"]


@given(st.lists(st.booleans(), min_size=3, max_size=3), st.integers(0, 2))
@settings(max_examples=24)
def test_other_terms_do_not_hide_a_mix_of_spellings_and_lemmas(nlp, by_lemma, before):
    words, lemmas = ["aas", "bbs", "ccs"], ["aa", "bb", "cc"]
    term = " ".join(np.where(by_lemma, lemmas, words))
    terms = {f"{word} other": "nein" for word in words + lemmas} | {term: "ja"}
    (pipe := nlp.get_pipe("vecmap")).add_terms(terms)
    doc = nlp(Doc(nlp.vocab, ["ccs"] * before + words, lemmas=["cc"] * before + lemmas))
    pipe.remove_terms(terms)
    assert firsts(doc)[before:] == ["ja"] * 3


def test_a_term_that_ends_a_sentence_in_one_letter(fresh):
    fresh.get_pipe("vecmap").add_terms({"Plan B": "Notlösung"})
    assert fresh("the Plan B.")._.translation == "der Notlösung"


def test_a_verb_in_two_pieces_survives_json(fresh):
    fresh.get_pipe("vecmap").add_terms({"gave up": "aufgeben"})
    doc = fresh(
        Doc(fresh.vocab, ["gave", "dog", "up"], heads=[0, 0, 0], deps=["ROOT", "dobj", "prt"])
    )
    copy = Doc(fresh.vocab).from_json(doc.to_json(["translations", "translation"]))
    assert copy._.translation == "aufgeben Hund"


def test_a_glossary_is_read_alike_before_a_fit(world, workbook):
    pipe = pipeline(world.words, world.x).add_pipe("vecmap")
    pipe.add_terms(pipe.terms)
    pipe.add_terms(workbook)
    assert pipe.terms["purchase order"] == ["Bestellung", "Auftrag"]


def test_entries_without_vectors_come_first_in_text(sample):
    nlp = load_sample().nlp
    pairs = [*sample.pairs, ("frobnicator", "Gerät"), ("violin", "Fiedel"), ("horse", "Zosse")]
    nlp.add_pipe("vecmap").fit(sample.german, pairs, method="whitened")
    found = nlp("frobnicator violin horse")._.translations
    assert [(c[0].word, c[0].score > 0.8) for c in found] == [(b, True) for _, b in pairs[-3:]]


def test_a_refit_does_not_give_terms_to_another_language(command, world, workbook, tmp_path):
    source, output = tmp_path / "en", ("--output", tmp_path / "map")
    for language in ("en", "de", "es"):
        pipeline(world.words, world.x, language=language).to_disk(tmp_path / language)
    command("fit", source, tmp_path / "de", "--terms", workbook, *output)
    assert "terms in de" in command("fit", source, tmp_path / "es", *output, fails=True)


def test_a_file_of_terms_loses_no_row_and_no_small_word(sample, tmp_path):
    rows = {"purchase order": "Bestellung", "customer ID": "Kunden-ID", "a little": "ein wenig"}
    rows |= {"product key": "clave de producto", "to go": "zum Mitnehmen"}
    lines = [*map("\t".join, rows.items()), "Acme Hotel", "horse\t"]
    (tmp_path / "terms.tsv").write_text("\n".join(lines), "utf-8")
    pipe = pickle.loads(pickle.dumps(sample.nlp)).get_pipe("vecmap")
    with pytest.warns(UserWarning, match="Left out of the terms") as warned:
        pipe.add_terms(tmp_path / "terms.tsv")
    assert pipe.terms == {term: [target] for term, target in rows.items()}
    assert [("Acme Hotel" in str(w.message), "horse" in str(w.message)) for w in warned] == [
        (True, False),
        (False, True),
    ]

    (tmp_path / "terms.tsv").write_text("".join(f"{b}\t{a}\n" for a, b in sample.pairs), "utf-8")
    with pytest.raises(ValueError, match="look swapped"):
        pipe.add_terms(tmp_path / "terms.tsv")


def test_the_translate_command_gives_terms_first(fresh, workbook, command, tmp_path):
    fresh.get_pipe("vecmap").add_terms(workbook)
    fresh.to_disk(tmp_path / "nlp")
    words = "The", "IT", "it", "Purchase order", "dog"
    found = json.loads(command("translate", tmp_path / "nlp", *words, "--topn", 1, "--json"))
    assert [[c["word"] for c in found[word]] for word in words] == [
        ["die"],
        ["EDV"],
        [],
        ["Bestellung"],
        ["Hund"],
    ]
