import sys

import numpy as np
import pytest
import spacy
from planted import accuracy, firsts, pipeline, plant
from spacy.vectors import Vectors

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.frequency import common_words
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.model import vocabulary


def test_frequency_order_is_the_keys_order_and_the_dictionarys_words_are_added(world, monkeypatch):
    monkeypatch.setattr(vocabulary, "PIPELINE_CANDIDATES", 100)
    target = pipeline(world.partners, world.z[::-1], range(399, -1, -1))
    matrix = TranslationMatrix(world.source, target.vocab, world.train)
    assert matrix.report.candidates == 250
    assert accuracy(matrix, world.test[:50]) == 1
    assert TranslationMatrix(world.source, world.target, world.train).report.candidates == 400


def pruned(keys, vectors, own, name="core_web_md"):
    rows = [*range(own), *np.random.default_rng(0).integers(0, own, len(keys) - own).tolist()]
    return pipeline(keys, vectors[:own], rows, name=name)


def test_borrowed_vectors_spoil_nothing():
    world = plant(1000)
    matrix = TranslationMatrix(
        pruned(world.words, world.x, 600), pruned(world.partners, world.z, 700), world.train
    )
    assert matrix.report.held_out.precision_at[1] > 0.98
    found = matrix.candidates(word for word, _ in world.test)
    assert accuracy(matrix, world.test[:300]) > 0.97
    scores = [candidates[0].score for candidates in found.values()]
    assert np.mean(scores[:300]) > 0.8 and np.mean(scores[300:]) < 0.2


def test_keys_that_share_a_row_are_offered_through_it():
    world = plant(2000, noise=0.1)
    world.partners = [word[:5] + "en" for word in world.words]
    world.x[1000:] = world.x[:1000] + 0.3 * world.x[1000:]  # each rare word is near a common one
    target = pipeline(world.partners, world.z[:1000], [*range(1000)] * 2)
    matrix = TranslationMatrix(world.source, target, world.train)
    assert matrix.report.candidates == 2000
    assert accuracy(matrix, world.test[:500]) > 0.97 and accuracy(matrix, world.test[500:]) > 0.9
    assert (
        TranslationMatrix(world.source, target, world.train, max_candidates=1200).report.candidates
        == 1200
    )


def test_a_badly_pruned_table_is_diagnosed(world):
    with pytest.warns(UserWarning, match="no vector of their own.*en_core_web_lg"):
        TranslationMatrix(pruned(world.words, world.x, 100), world.target, world.train)


def test_a_pipeline_without_vectors_is_refused(world):
    with pytest.raises(ValueError, match="de_core_news_lg"):
        TranslationMatrix(world.source, spacy.blank("de"))


@pytest.fixture
def alphabetical(monkeypatch):
    monkeypatch.setattr(vocabulary, "PIPELINE_CANDIDATES", 100)
    world = plant()
    world.partners = [word for word in common_words("ru") if word.isalpha()][:400]
    order = np.argsort(world.partners)
    return world, pipeline(sorted(world.partners), world.z[order], language="ru")


def test_an_alphabetical_table_gives_its_most_frequent_words(alphabetical):
    world, target = alphabetical
    assert accuracy(TranslationMatrix(world.source, target, world.train[:50]), world.test[:50]) == 1


def test_an_alphabetical_table_without_wordfreq(alphabetical, monkeypatch):
    world, target = alphabetical
    monkeypatch.setitem(sys.modules, "wordfreq", None)
    report = TranslationMatrix(world.source, target, world.train).report
    assert report.candidates == 400 and "wordfreq" in str(report)
    listed = TranslationMatrix(world.source, target, world.train[:50], target_words=world.partners)
    assert listed.report.candidates == 100 and accuracy(listed, world.test[:50]) == 1


def test_an_alphabetical_source_keeps_its_order_where_wordfreq_is_absent(
    alphabetical, monkeypatch, tmp_path
):
    world, nlp = alphabetical
    nlp.add_pipe("vecmap").fit(world.source, [(b, a) for a, b in world.train])
    nlp.to_disk(tmp_path)
    monkeypatch.setitem(sys.modules, "wordfreq", None)
    text = " ".join(world.partners[:20])
    assert spacy.load(tmp_path)(text)._.translations == nlp(text)._.translations


def test_floret_on_either_side(world, monkeypatch, tmp_path, tmp_path_factory):
    nlp, words = spacy.blank("fi"), [word + "inen" for word in world.words[12:]]
    buckets = np.random.default_rng(0).normal(size=(5000, 16)).astype("f")
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=buckets, mode="floret", minn=3, maxn=4, hash_count=2
    )
    other = pipeline(world.partners[12:], [nlp.vocab.get_vector(word) for word in words])
    pairs = list(zip(words, world.partners[12:], strict=True))
    monkeypatch.setitem(sys.modules, "wordfreq", None)

    with pytest.raises(ValueError, match="install wordfreq"):
        TranslationMatrix(other, nlp, [(b, a) for a, b in pairs])
    back = TranslationMatrix(other, nlp, [(b, a) for a, b in pairs[100:]], target_words=words)
    assert accuracy(back, [(b, a) for a, b in pairs[:100]]) > 0.98

    nlp.to_disk(floret := tmp_path_factory.mktemp("floret"))
    pipe = pipeline(world.partners[12:], other.vocab.vectors.data).add_pipe("vecmap")
    pipe.fit(floret, [(b, a) for a, b in pairs[100:]], target_words=words)
    assert accuracy(pipe.matrix, [(b, a) for a, b in pairs[:100]]) > 0.98

    nlp.add_pipe("vecmap").fit(other, pairs[100:])
    nlp.to_disk(tmp_path)
    assert firsts(spacy.load(tmp_path)(words[0] + "n")) == [pairs[0][1]]


def test_a_target_is_read_without_its_tokenizer(world, tmp_path):
    pipeline(["number", "root"], world.z[:2]).to_disk(tmp_path)  # spaCy keys these by symbol
    (tmp_path / "config.cfg").write_text("[nlp]\nlang = 'needs a missing package'")
    assert as_space(tmp_path).words() == ["number", "root"]
