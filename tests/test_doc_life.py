"""A value is right or the access raises. It is never stale."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
from planted import firsts, keyed, pipeline
from spacy.tokens import Doc, DocBin

from spacy_vecmap import Candidate

TEXT = "the dog sees the cat , not 3 ice cream"


def through_docbin(doc):
    data = DocBin(store_user_data=True, docs=[doc]).to_bytes()
    return next(DocBin(store_user_data=True).from_bytes(data).get_docs(doc.vocab))


TRIPS = {
    "bytes": lambda doc: Doc(doc.vocab).from_bytes(doc.to_bytes()),
    "another vocab": lambda doc: Doc(spacy.blank("en").vocab).from_bytes(doc.to_bytes()),
    "docbin": through_docbin,
    "json": lambda doc: Doc(doc.vocab).from_json(
        json.loads(json.dumps(doc.to_json(["translations"])))
    ),
    "pickle": lambda doc: pickle.loads(pickle.dumps(doc)),
    "copy": Doc.copy,
    "rejoined": lambda doc: Doc.from_docs(
        [doc[:3].as_doc(copy_user_data=True), doc[3:].as_doc(copy_user_data=True)]
    ),
}


@pytest.mark.parametrize("trip", TRIPS)
@pytest.mark.parametrize("start", [0, 2])
def test_values_and_types_survive(nlp, trip, start):
    span = nlp(TEXT)[start:]
    doc = TRIPS[trip](span.as_doc(copy_user_data=True))
    assert doc._.translations == span._.translations
    assert {type(c) for found in doc._.translations for c in found} == {Candidate}
    assert np.array_equal(doc._.mapped_vector, span._.mapped_vector)


def test_joined_docs(nlp):
    docs = [nlp(TEXT), nlp(""), nlp("cat sees"), nlp(TEXT)[4:].as_doc(copy_user_data=True)]
    assert Doc.from_docs(docs)._.translations == [
        found for doc in docs for found in doc._.translations
    ]


def test_text_that_was_never_annotated_raises(nlp):
    joined = Doc.from_docs([nlp("dog"), nlp.make_doc("cat")])
    assert joined[0]._.translations
    for token in (joined[1], nlp.make_doc("dog")[0], nlp("the dog")[1:].as_doc()[0]):
        with pytest.raises(ValueError, match="not been through"):
            _ = token._.translations


def test_docs_of_two_maps_joined(world):
    nlp = world.nlp()
    german, keep_alive = nlp("dog"), nlp.get_pipe("vecmap")._ready()
    nlp.get_pipe("vecmap").fit(keyed(["chien", *world.partners[1:]], -world.z), world.train)
    joined = Doc.from_docs([german, nlp("dog")])
    assert firsts(joined) == ["Hund", "chien"]
    assert joined[0]._.mapped_vector @ joined[1]._.mapped_vector < 0
    with pytest.raises(ValueError, match="different maps"):
        _ = joined._.mapped_vector
    del keep_alive


def test_merge_and_split(nlp):
    doc = nlp("the dogcat sees ice cream not")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[3:5])
        retokenizer.split(doc[1], ["dog", "cat"], [(doc[1], 0), (doc[1], 0)])
    assert firsts(doc) == ["der", "Hund", "Katze", "sieht", "Eis", "nicht"]
    assert np.allclose(doc[4]._.mapped_vector, nlp("ice_cream")._.mapped_vector)
    assert firsts(nlp(doc)) == firsts(through_docbin(doc))


def test_threads(world):
    nlp, texts = world.nlp(), [" ".join(world.words[i : i + 9]) for i in range(12, 300)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda text: nlp(text)._.translations, texts))
    assert found == [doc._.translations for doc in world.nlp().pipe(texts)]


def test_attributes_cannot_be_set_to_nonsense(nlp):
    with pytest.raises(AttributeError, match="computes"):
        nlp("dog")[0]._.translations = ["Hund"]


def test_a_docbin_read_where_no_pipeline_is_loaded(nlp, tmp_path):
    DocBin(store_user_data=True, docs=[nlp("dog")]).to_disk(tmp_path / "docs.spacy")
    script = """
import sys, spacy
nlp = spacy.blank("en")
nlp.add_pipe("vecmap")
(doc,) = spacy.tokens.DocBin().from_disk(sys.argv[1]).get_docs(nlp.vocab)
print(doc[0]._.translations[0].word)
doc._.mapped_vector
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "docs.spacy"], capture_output=True, text=True
    )
    assert done.stdout == "Hund\n" and "load that pipeline" in done.stderr


def test_a_pickled_pipeline(nlp, world):
    copy = pickle.loads(pickle.dumps(nlp))
    assert copy(TEXT)._.translations == nlp(TEXT)._.translations
    assert pipeline(world.words, world.x).vocab.cfg.get("vecmap") is None
