import pickle
import tempfile
import unittest
from collections import OrderedDict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from gensim import models
from gensim.models.doc2vec import TaggedDocument
from gensim.models.translation_matrix import Space
from gensim.test import test_translation_matrix as gensims_tests
from gensim.test.utils import datapath
from planted import keyed, plant

from spacy_vecmap import TranslationMatrix, translation_matrix
from spacy_vecmap.numerics.index import Index

pytestmark = pytest.mark.filterwarnings("ignore:The parameter")
FILES = [
    datapath(f"{name}.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt") for name in ("EN", "IT")
]
PLAIN = {"method": "least_squares", "retrieval": "cosine"}


@pytest.fixture(scope="module")
def both():
    english, italian = map(models.KeyedVectors.load_word2vec_format, FILES)
    lines = Path(datapath("OPUS_en_it_europarl_train_one2ten.txt")).read_text("utf-8").splitlines()
    pairs = [tuple(line.split()) for line in lines]
    return models.TranslationMatrix(english, italian, pairs), TranslationMatrix(
        english, italian, pairs, **PLAIN
    )


def test_w_and_answers_equal_gensims_on_its_own_files(both):
    theirs, ours = both
    words = theirs.source_lang_vec.index_to_key
    assert np.allclose(ours.translation_matrix, theirs.translation_matrix, atol=1e-5)
    assert ours.translate(words, 5) == theirs.translate(words, 5)
    assert type(ours.translate("one")) is OrderedDict


def test_globally_corrected_answers_equal_gensims(both):
    theirs, ours = both
    words = theirs.source_lang_vec.index_to_key[4:]
    assert ours.translate(words, 5, 1, 0) == theirs.translate(words, 5, 1, 0)
    assert ours.translate(words[:2], 5, gc=1, sample_num=3) == ours.translate(
        words[:2], 5, gc=1, sample_num=3
    )


def test_apply_transmat(both):
    theirs, ours = both
    space = Space.build(theirs.source_lang_vec, ["one", "two"])
    assert ours.apply_transmat(space).index2word == ["one", "two"]
    assert np.allclose(ours.apply_transmat(space).mat, theirs.apply_transmat(space).mat, atol=1e-4)


def test_w_equals_gensims_where_a_key_is_a_rare_slip_of_case():
    world = plant(1000, noise=0.5)
    names = [word.title() for word in world.target.index_to_key]
    slips = [name.lower() for name in names[:20]]
    vectors = np.vstack([world.target.vectors, world.target.vectors[:20] + 0.3])
    target = keyed(names + slips, vectors)
    pairs = [(a, b.lower() if b.lower() in slips else b.title()) for a, b in world.train]
    assert any(b in slips for _, b in pairs)
    theirs = models.TranslationMatrix(world.source, target, pairs)
    ours = TranslationMatrix(world.source, target, pairs, **PLAIN)
    assert np.allclose(ours.translation_matrix, theirs.translation_matrix, atol=1e-4)


def test_answers_equal_gensims_on_a_noisy_table():
    world = plant(1000, noise=1.0)
    theirs = models.TranslationMatrix(world.source, world.target, world.train)
    ours = TranslationMatrix(world.source, world.target, world.train, **PLAIN)
    assert ours.translate(world.words[:200], 3) == theirs.translate(world.words[:200], 3)


@pytest.mark.parametrize("settings", [{}, PLAIN, {"retrieval": "csls"}])
def test_replacement_vectors(world, settings):
    matrix = TranslationMatrix(world.source, world.target, world.train, **settings)
    source, target = keyed(["hound"], world.x[:1]), keyed(["Köter", *world.partners[1:]], world.z)
    assert matrix.translate("hound", 1, source_lang_vec=source) == {"hound": ["Hund"]}
    assert matrix.translate("dog", 1, target_lang_vec=target) == {"dog": ["Köter"]}
    assert matrix.translate("dog", 1) == {"dog": ["Hund"]}
    with pytest.raises(ValueError, match="width 16, found 3"):
        matrix.translate("dog", source_lang_vec=keyed(["dog"], np.ones((1, 3))))


def test_gensims_own_tests_pass_with_the_import_changed(monkeypatch):
    monkeypatch.setattr(gensims_tests, "translation_matrix", translation_matrix)
    result = unittest.defaultTestLoader.loadTestsFromModule(gensims_tests).run(
        unittest.TestResult()
    )
    assert result.testsRun >= 6 and (result.errors, result.failures) == ([], [])


def test_gensims_habits(both, world):
    theirs, _ = both
    pairs = list(zip(theirs.source_word, theirs.target_word, strict=True))
    ours = TranslationMatrix(theirs.source_lang_vec, theirs.target_lang_vec, pairs, np.random)
    with tempfile.NamedTemporaryFile(delete=False) as file:
        pass
    ours.save(file.name)
    assert TranslationMatrix.load(file.name, mmap="r").translate("one", 1) == {"one": ["uno"]}
    Path(file.name).unlink()
    ours.translation_matrix = theirs.translation_matrix
    assert ours.translate(["dog", "one"], 3) == theirs.translate(["dog", "one"], 3)


def test_back_mapping_runs_from_the_new_model_to_the_old(world):
    docs = [TaggedDocument(["a"], [f"d{i}"]) for i in range(400)]
    old, new = (models.Doc2Vec(docs[:n], vector_size=16, min_count=1, epochs=1) for n in (300, 400))
    old.dv.vectors[:], new.dv.vectors[:] = world.z[:300], world.x
    matrix = translation_matrix.BackMappingTranslationMatrix(old, new, docs[:300])
    assert (matrix.source_lang_vec, matrix.target_lang_vec) == (old, new)
    assert np.allclose(matrix.infer_vector(new.dv["d399"]), world.z[399], atol=0.25)


def test_gensims_method_builds_no_index_until_it_is_asked(world):
    settings = {"method": "least_squares", "retrieval": "cosine"}
    with patch.object(Index, "build", side_effect=Index.build) as build:
        matrix = TranslationMatrix(world.source, world.target, **settings)
        report, mapped = matrix.train(world.train), matrix.transform(world.x)
        assert not build.called
        assert report.held_out.precision_at[1] > 0.9
        assert matrix.translate(world.words[0], 1)[world.words[0]] == world.partners[:1]
        assert build.call_count == 2  # the candidates and the source's frequent words, once
    assert pickle.loads(pickle.dumps(report)) == matrix.report
    assert np.array_equal(mapped, matrix.transform(world.x))

    matrix.train(world.test)
    assert pickle.loads(pickle.dumps(matrix)).report == matrix.report != report
    with pytest.warns(UserWarning, match="near chance"):
        matrix.train(zip(world.words, world.partners[::-1], strict=True))
