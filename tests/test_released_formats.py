"""What a released version saved still opens, and gives the answers that it gave then.

The fixtures were written by that version, and must never be regenerated. `format-1-full` has what
a real map has: an 8-bit tail, hidden units, case variants, stored answers, an RNN, a floret source
and annotated Docs. To keep it small, the search shortcut was allowed from 1,000 candidates and
8 dimensions, and the RNN has 16 units. `format-2` adds aliases, tags, terms, parallel text's links
and a trained token ranker. `format-3` adds an index in lists, which were allowed from 1,000
candidates.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import spacy
from planted import firsts
from spacy.tokens import DocBin

from spacy_vecmap import TranslationMatrix

SMALL, FULL, SECOND, THIRD = (
    Path(__file__).parent / f"format-{n}" for n in ("1", "1-full", "2", "3")
)


def expected(fixture, part):
    return json.loads((fixture / "expected.json").read_text("utf-8"))[part]


@pytest.mark.parametrize(
    ("fixture", "name", "part", "topn"),
    [
        (SMALL, "map", "candidates", 12),
        (SMALL, "pipeline", "candidates", 12),
        (FULL, "map", "map", 5),
        (FULL, "pipeline", "pipeline", 5),
        (FULL, "pipeline", "deep", 15),
        (SECOND, "map", "map", 5),
        (SECOND, "pipeline", "pipeline", 5),
        (THIRD, "map", "map", 5),
        (THIRD, "pipeline", "pipeline", 5),
    ],
)
def test_a_map_gives_its_saved_answers(fixture, name, part, topn, tmp_path):
    answers, matrix = expected(fixture, part), TranslationMatrix.load(fixture / name)
    matrix.save(tmp_path)
    for loaded in (matrix, TranslationMatrix.load(tmp_path)):
        for word, candidates in loaded.candidates(answers, topn).items():
            assert dict(candidates) == pytest.approx(dict(answers[word]), abs=2e-3)
            assert candidates[0].word == answers[word][0][0]


def test_version_1_pipelines_annotate():
    assert firsts(spacy.load(SMALL / "pipeline")(expected(SMALL, "text"))) == expected(
        SMALL, "firsts"
    )
    nlp = spacy.load(FULL / "pipeline")
    for doc in DocBin().from_disk(FULL / "docs.spacy").get_docs(nlp.vocab):
        if len(doc) and doc[-1].text == ".":
            assert firsts(nlp(doc.text)) == firsts(doc)


def test_a_version_3_pipeline_annotates_as_it_did():
    nlp = spacy.load(THIRD / "pipeline")
    assert len(nlp.get_pipe("vecmap").matrix.translator.retriever.index.lists.centres) > 10
    for doc in DocBin().from_disk(THIRD / "docs.spacy").get_docs(nlp.vocab):
        assert nlp(doc.text)._.translation == doc._.translation


def test_a_version_2_pipeline_annotates_as_it_did():
    nlp = spacy.load(SECOND / "pipeline")
    for doc in DocBin().from_disk(SECOND / "docs.spacy").get_docs(nlp.vocab):
        assert nlp(doc.text)._.translation == doc._.translation
    assert doc._.translation == "Bestellung Teil Eis 42 ."
    assert (nlp.get_pipe("vecmap").topn, nlp.get_pipe("vecmap").context) == (3, "rnn")


@pytest.mark.parametrize("fixture", [FULL, SECOND, THIRD])
def test_docs_read_as_they_were_stored(fixture):
    vocab = spacy.load(fixture / "pipeline").vocab
    docs = list(DocBin().from_disk(fixture / "docs.spacy").get_docs(vocab))
    assert json.loads(json.dumps([doc._.translations for doc in docs])) == expected(fixture, "docs")
    vectors = [doc._.mapped_vector for doc in docs]
    assert np.allclose(vectors, expected(fixture, "mapped_vectors"), atol=1e-5)
