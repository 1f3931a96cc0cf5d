"""Learning from translated sentences, in a made-up pair of languages."""

import json
import pickle
from unittest.mock import patch

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import accuracy, firsts, pipeline, plant

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.numerics.alignment import Aligner, Sentences
from spacy_vecmap.numerics.network import bilinear
from spacy_vecmap.training.network import train_metric

WORLD = plant(named=[("the", "der"), ("a", "die"), ("mouse", "Maus"), ("rodent", "Nager")])
FREQUENT = 4, 120


def sentences(count, seed=0):
    """`the` is der or die by the next word, `mouse` is Nager, and `gizmo` has no vector."""
    rng, pairs = np.random.default_rng(seed), []
    for _ in range(count):
        rows = rng.integers(*FREQUENT, rng.integers(3, 8)).tolist()
        words = [(WORLD.words[row], WORLD.partners[row]) for row in rows]
        words.insert(0, ("the", ("der", "die")[rows[0] % 2]))
        words += [[("mouse", "Nager")], [("gizmo", "Dingsda")], []][rng.integers(3)]
        pairs.append(tuple(" ".join(side) for side in zip(*words, strict=True)))
    return pairs


@pytest.fixture(scope="module")
def learned():
    nlp = pipeline(WORLD.words, WORLD.x)
    nlp.add_pipe("vecmap").fit(WORLD.target, parallel=sentences(800))
    return nlp


def share_right(nlp, pairs):
    docs = nlp.pipe(source for source, _ in pairs)
    return np.mean([firsts(doc) == t.split() for doc, (_, t) in zip(docs, pairs, strict=True)])


def test_text_alone_fits_the_map_and_teaches_the_class_its_senses():
    matrix = TranslationMatrix(WORLD.source, WORLD.target)
    report = matrix.train(parallel=sentences(300))
    assert (report.started_from, report.sentences_used) == ("parallel text", 300)
    assert accuracy(matrix, WORLD.pairs[FREQUENT[1] :]) > 0.98  # words that the text lacks
    found = matrix.translate(["mouse", "gizmo"], topn=2)
    assert "Nager" in found["mouse"] and found["gizmo"] == ["Dingsda"]
    assert 0.8 < matrix.evaluate(parallel=sentences(50, 1)).precision_at[1] < 0.97  # not `the`
    assert accuracy(matrix.reverse(), [pair[::-1] for pair in WORLD.test]) > 0.95


@pytest.mark.parametrize("context", ["cbow", "skipgram"])
def test_contexts_learn_which_form_fits(learned, context):
    pipe, test = learned.get_pipe("vecmap"), sentences(100, 1)
    pipe.context = "none"
    without = share_right(learned, test)
    pipe.context = context
    assert without < 0.7 < 0.95 < share_right(learned, test)
    pipe.context = "cbow"


def test_the_report_and_evaluate_describe_the_annotations(learned):
    pipe = learned.get_pipe("vecmap")
    report, test = pipe.matrix.report, sentences(100, 1)
    assert report.held_out_tokens.precision_at[1] > 0.97 and "of tokens" in str(report)
    assert pipe.evaluate(test).words == sum(len(source.split()) for source, _ in test)
    halved = [(source, " ".join(target.split()[::2])) for source, target in test]
    assert pipe.evaluate(halved).precision_at[1] == pytest.approx(0.55, abs=0.06)
    assert pipe.evaluate([("gizmo gizmo", "Dingsda")]).precision_at[1] == 0.5


def test_what_was_learned_is_saved_without_the_sentences(learned, tmp_path):
    texts = [source for source, _ in sentences(40, 1)]
    expected = [doc._.translations for doc in learned.pipe(texts)]
    learned.to_disk(tmp_path)
    for copy in (spacy.load(tmp_path), pickle.loads(pickle.dumps(learned))):
        assert [copy(text)._.translations for text in texts] == expected
    saved = learned.get_pipe("vecmap").to_bytes()
    assert not any(side.encode() in saved for pair in sentences(800) for side in pair)


def test_an_assigned_matrix_brings_its_text_and_the_rnn_trains_on_it():
    matrix = TranslationMatrix(WORLD.source, WORLD.target)
    matrix.train(WORLD.train, parallel=sentences(500))
    nlp = pipeline(WORLD.words, WORLD.x)
    (pipe := nlp.add_pipe("vecmap")).matrix = matrix
    assert share_right(nlp, sentences(100, 1)) > 0.85
    pipe.context = "rnn"
    pipe.fit(WORLD.target, WORLD.train, parallel=sentences(100))
    assert firsts(nlp("gizmo")) == ["Dingsda"]


@pytest.mark.parametrize("count", [1, 12, 100])
def test_a_little_text_does_no_harm(count):
    nlp = pipeline(WORLD.words, WORLD.x)
    nlp.add_pipe("vecmap").fit(WORLD.target, WORLD.train, parallel=sentences(count))
    words, partners = zip(*WORLD.test[2:], strict=True)
    assert np.mean(np.array(firsts(nlp(" ".join(words)))) == partners) > 0.98


def test_text_that_is_swapped_or_out_of_step_is_named():
    matrix, pairs = TranslationMatrix(WORLD.source, WORLD.target), sentences(400)
    with pytest.raises(ValueError, match="sides look swapped"):
        matrix.train(parallel=[pair[::-1] for pair in pairs])
    shifted = [(a, b) for (a, _), (_, b) in zip(pairs, pairs[1:], strict=False)]
    for dictionary in (None, WORLD.train):
        with pytest.raises(ValueError, match="does not look parallel"):
            matrix.train(dictionary, parallel=shifted)
    assert matrix.report is None
    with pytest.warns(UserWarning, match=r"About [23]\d% of the sentence pairs are not"):
        matrix.train(parallel=pairs[:280] + shifted[280:])


def test_through_the_command_and_a_config(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline(WORLD.words, WORLD.x).to_disk("source")
    WORLD.target.save_word2vec_format("target.vec")
    for name, side in zip(("a.en", "a.de"), zip(*sentences(500), strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(side))
    (tmp_path / "test.tsv").write_text("\n".join(map("\t".join, sentences(50, 1))))
    files = "--parallel", "a.en", "--parallel", "a.de"
    assert "In text" in command("fit", "source", "target.vec", *files, "--output", "out")
    tested = json.loads(command("evaluate", "out", "--parallel", "test.tsv", "--json"))
    assert tested["unit"] == "tokens" and tested["precision_at"]["1"] > 0.97
    assert "either" in command("evaluate", "out", fails=True)

    nlp = spacy.load("source")
    nlp.add_pipe("vecmap")
    nlp.config["initialize"]["vectors"] = "source"
    block = {"target": "target.vec", "parallel": ["a.en", "a.de"]}
    nlp.config["initialize"]["components"]["vecmap"] = block
    nlp.initialize()
    assert firsts(nlp("gizmo")) == ["Dingsda"]


def test_given_texts_too_the_rnn_trains_on_those_alone():
    nlp = pipeline(WORLD.words, WORLD.x)
    pipe = nlp.add_pipe("vecmap", config={"context": "rnn"})
    with patch.object(pipe, "fit_context") as fit_context:
        pipe.initialize(target=WORLD.target, parallel=sentences(100), texts=["der Nager"])
    fit_context.assert_called_once_with(["der Nager"], encoding=None)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.booleans())
def test_the_aligner_finds_a_cipher_in_any_word_order(seed, is_reversed):
    rng = np.random.default_rng(seed)
    text = [rng.choice(40, rng.integers(2, 9), replace=False) for _ in range(300)]
    cipher, starts = rng.permutation(40), np.cumsum([0, *map(len, text)])
    source = Sentences(np.concatenate(text), starts)
    target = Sentences(
        cipher[np.concatenate([s[:: -1 if is_reversed else 1] for s in text])], starts
    )
    links = Aligner(source, target).align(np.zeros((0, 2), int), np.zeros(0), 30)
    assert np.mean(target.words[links.partners] == cipher[source.words]) > 0.99


def test_the_prior_links_words_that_are_seen_once():
    text = Sentences(np.arange(2), np.array([0, 2]))
    links = Aligner(text, text).align(np.array([[0, 1], [1, 0]]), np.ones(2), 0)
    assert links.partners.tolist() == [1, 0]


def test_a_planted_metric_is_learned():
    rng = np.random.default_rng(0)
    vectors, contexts, metric = (
        rng.normal(size=s).astype("f") for s in ((5000, 4, 3), (5000, 6), (6, 3))
    )
    logits = bilinear(vectors, contexts, metric)
    right = logits == logits.max(axis=1, keepdims=True)
    found = train_metric(vectors, contexts, np.zeros_like(logits), right)
    assert np.corrcoef(found.ravel(), metric.ravel())[0, 1] > 0.98


def test_a_source_word_is_linked_as_it_is_written():
    other = np.random.default_rng(1).normal(size=WORLD.x.shape)
    cased = [word.title() for word in WORLD.words]
    matrix = TranslationMatrix(([*cased, *WORLD.words], np.vstack([WORLD.x, other])), WORLD.target)
    matrix.train(parallel=[(a.title(), b) for a, b in sentences(300)])
    assert accuracy(matrix, list(zip(cased, WORLD.partners, strict=True))[200:]) > 0.95
    assert sentences(1)[0][0].title().encode() not in pickle.dumps(matrix)


@pytest.mark.parametrize("text", [[("mouse", "Maus")], [(f"{n}", f"{n}") for n in range(300)]])
def test_text_that_teaches_nothing(text):
    nlp = pipeline(WORLD.words, WORLD.x)
    nlp.add_pipe("vecmap").fit(WORLD.target, WORLD.train, parallel=text)
    assert firsts(nlp(WORLD.words[9])) == [WORLD.partners[9]]


def test_the_trained_ranker_goes_with_the_matrix_and_docs_keep_their_norms(learned):
    (other := pipeline(WORLD.words, WORLD.x)).add_pipe("vecmap").matrix = learned.get_pipe(
        "vecmap"
    ).matrix
    assert share_right(other, sentences(100, 1)) > 0.95
    (doc := spacy.blank("en")("xyz"))[0].norm_ = "gizmo"
    assert other.get_pipe("vecmap").evaluate([(doc, "Dingsda")]).precision_at[1] == 1


def test_the_text_says_which_case_variant_is_meant():
    target = [*WORLD.partners, "nager"], np.vstack([WORLD.z, WORLD.z[3]])
    matrix = TranslationMatrix(WORLD.source, target)
    matrix.train(parallel=[(a, b.replace("Nager", "nager")) for a, b in sentences(300)])
    found = matrix.translate("mouse")["mouse"]
    assert "nager" in found and "Nager" not in found
