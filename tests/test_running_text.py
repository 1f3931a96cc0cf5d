"""A token's candidates, and what its score means."""

from itertools import product

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import firsts, keyed, pipeline, plant
from scipy.special import log_softmax
from spacy.language import Language
from spacy.tokens import Doc

from spacy_vecmap import TranslationMatrix, load_sample
from spacy_vecmap.inputs.compounds import parts_of
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.model.evaluation import calibration_error
from spacy_vecmap.model.sounds import SoundIndex
from spacy_vecmap.model.vocabulary import Spellings
from spacy_vecmap.numerics.network import EXCLUDED
from spacy_vecmap.pipeline import training
from spacy_vecmap.pipeline.ranker import default_networks
from spacy_vecmap.pipeline.rnn import gru
from spacy_vecmap.pipeline.rnn.search import WEIGHT

CONTEXTS = ["none", "cbow", "skipgram", "rnn"]


def test_what_stands_for_itself(nlp):
    doc = nlp("dog , 3.5 $ https://example.org me@example.org \n cat")
    assert doc._.translations[1:7] == [[(token.text, 1.0)] for token in doc[1:6]] + [[]]


def test_capitals_clitics_and_curly_apostrophes(nlp):
    expected = ["der", "Hund", "ist", "Hund", ".", "Katze", None, "nicht"]
    assert firsts(nlp("The dog’s DOG. Cat don’t")) == expected


def test_a_words_own_vector_comes_before_its_lexemes_norm(world):
    nlp = world.nlp()
    nlp.vocab["dog"].norm_ = nlp.vocab["hound"].norm_ = "cat"
    doc = nlp("dog hound")
    assert firsts(doc) == ["Hund", "Katze"]
    expected = nlp.get_pipe("vecmap").matrix.transform(world.x[[0, 2]])
    assert np.allclose([token._.mapped_vector for token in doc], expected, atol=1e-5)


def test_a_sentence_in_capitals_is_translated(sample):
    doc = sample.nlp("THE FAMOUS MUSICIAN HAS A HORSE")
    assert [doc[i]._.translation for i in (2, 5)] == ["Musiker", "Pferd"]


def test_names_without_a_tagger(sample):
    assert firsts(sample.nlp("a horse from Zanzibar , and from Sweden"))[3::4] == [
        "Zanzibar",
        "Schweden",
    ]


@pytest.mark.parametrize("label", ["PERSON", "PER", "PRS", "persName", "PS"])
def test_a_person_is_copied_under_any_pipelines_label(sample, label):
    words, pos = ["with", "Tom", "King", "and", "king"], ["ADP", "PROPN", "PROPN", "CCONJ", "NOUN"]
    doc = Doc(sample.nlp.vocab, words, pos=pos, ents=["O", f"B-{label}", f"I-{label}", "O", "O"])
    assert firsts(sample.nlp(doc))[1:] == ["Tom", "King", "und", "König"]


def test_a_lemma_serves_where_the_word_is_unknown(nlp):
    assert firsts(nlp(Doc(nlp.vocab, ["cats"], pos=["NOUN"], lemmas=["cat"]))) == ["Katze"]


def test_only_literals_are_certain_in_a_text(sample):
    found = sample.nlp("the old house has 3 doors")._.translations
    assert [candidates[0].score == 1 for candidates in found] == [False] * 4 + [True, False]
    assert sample.nlp.get_pipe("vecmap").matrix.candidates("house", 1)["house"][0].score == 1


def test_scores_are_calibrated_where_keys_are_no_language():
    world, order = plant(4000, noise=0.9), np.random.default_rng(0).permutation(4000)
    codes, partners = (
        [f"A{i}x" for i in range(2000)] + [str(i) for i in range(2000)],
        world.partners,
    )
    nlp = pipeline(codes, world.x)
    target = keyed(np.array(partners)[order].tolist(), world.z[order])
    nlp.add_pipe("vecmap").fit(target, list(zip(codes, partners, strict=True))[1::2])
    *found, unknown = nlp(Doc(nlp.vocab, [*codes[::2], "B7x"]))._.translations
    words, scores = zip(*(candidates[0] for candidates in found), strict=True)
    right = np.array(words) == partners[::2]
    assert 0.2 < right.mean() < 0.8 and calibration_error(np.array(scores), right) < 0.06
    assert unknown == []


def test_a_failed_fit_gives_low_scores_in_text_too(world):
    nlp, partners = (
        pipeline(world.words, world.x),
        np.random.default_rng(0).permutation(world.partners),
    )
    with pytest.warns(UserWarning, match="near chance"):
        nlp.add_pipe("vecmap").fit(world.target, zip(world.words, partners.tolist(), strict=True))
    assert max(found[0].score for found in nlp(" ".join(world.words[20:]))._.translations) <= 0.01


@pytest.fixture(scope="module")
def ambiguous():
    """`bank` lies between Ufer, which is near `river`, and Bank, which is near `money`."""
    named = [("river", "Fluss"), ("money", "Geld"), ("shore", "Ufer"), ("lender", "Bank")]
    world = plant(named=[*named, ("bank", "nichts")])
    for rows in (world.x, world.z):
        rows[2:4] = rows[:2] + 0.7 * rows[10:12]
    world.x[4] = world.x[2] + world.x[3]
    nlp = pipeline(world.words[::-1], world.x[::-1])  # content words are not the commonest
    pairs = [*world.pairs[:2], *world.pairs[5:], ("bank", "Ufer"), ("bank", "Bank")]
    nlp.add_pipe("vecmap").fit(world.target, pairs)
    nlp.get_pipe("vecmap").fit_context([["Fluss"] * 3 + ["Ufer"], ["Geld"] * 3 + ["Bank"]] * 5)
    return world, nlp


@pytest.mark.parametrize("context", CONTEXTS[1:])
def test_context_picks_the_sense_and_survives_saving(ambiguous, context, tmp_path):
    ambiguous[1].to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.vecmap.context": context})
    assert firsts(nlp("river river river bank"))[-1] == "Ufer"
    assert firsts(nlp("money money money bank"))[-1] == "Bank"


@pytest.fixture(scope="module")
def english(sample):
    nlp = load_sample().nlp
    nlp.add_pipe("vecmap").matrix = sample.nlp.get_pipe("vecmap").matrix
    nlp.get_pipe("vecmap").fit_context(["die Katze schläft", "der Hund schläft"])
    return nlp


@pytest.mark.parametrize("context", CONTEXTS)
def test_lists_are_in_order_of_score_and_do_not_depend_on_the_batch(english, sample, context):
    pipe, rng = english.get_pipe("vecmap"), np.random.default_rng(0)
    words = [*sample.english.index_to_key[:3000:10], ".", "xyzzy", "Zanzibar"]
    texts = [" ".join(rng.choice(words, rng.integers(0, 30))) for _ in range(60)]
    found = []
    for pipe.topn, size in ((5, 1), (4, 7), (5, 100)):  # a new topn empties the cache
        pipe.context = context
        docs = english.pipe(texts, batch_size=size)
        found.append([candidates[:4] for doc in docs for candidates in doc._.translations])
    assert found[0] == found[1] == found[2]
    for scores in ([c.score for c in candidates] for candidates in found[0]):
        assert scores == sorted(scores, reverse=True) and sum(scores) <= 1.001


def test_the_rnn_asks_for_its_text(world):
    nlp = world.nlp(context="rnn")
    with pytest.raises(ValueError, match="fit_context"):
        nlp("dog")
    with pytest.raises(ValueError, match="target-language"):
        nlp.get_pipe("vecmap").fit_context(["xyzzy"])


def test_the_rnn_does_not_cut_chinese_into_characters(world, monkeypatch):
    nlp = pipeline(world.words, world.x)
    nlp.add_pipe("vecmap").fit(pipeline(world.partners, world.z, language="zh"), world.train)
    monkeypatch.setattr("spacy_vecmap.inputs.tokenizing.NEED_A_PIPELINE", ())  # none is installed
    with pytest.raises(ValueError, match="trained tokenizer"):
        nlp.get_pipe("vecmap").fit_context(["我喜欢猫"])


@given(st.integers(0, 1000), st.integers(1, 3), st.integers(1, 20))
@settings(max_examples=15)
def test_the_beam_finds_each_short_sentences_best_path(ambiguous, seed, length, count):
    """With two candidates a token, the beam holds every path until the last step."""
    rnn, rng = ambiguous[1].get_pipe("vecmap")._map.rnn, np.random.default_rng(seed)
    rows = rng.integers(0, 8, (length * count, 10))
    priors = np.where(np.arange(10) < 2, rng.normal(size=rows.shape), EXCLUDED).astype("f")
    chosen = rnn.search(rows, priors, [count] * length).argmax(axis=1)
    weights, table = rnn.weights, rnn.embed(np.arange(400))

    def score(tokens, path):
        state, vector, total = np.zeros((1, len(weights["recurrent"]))), 0 * table[:1], 0
        for token, choice in zip(tokens, path, strict=True):
            state = gru.step(weights, vector @ weights["input"] + weights["bias"], state)[0]
            fluency = log_softmax(table @ (state @ weights["output"])[0] + weights["log_frequency"])
            total += priors[token, choice] + WEIGHT * fluency[rows[token, choice]]
            vector = table[rows[token, choice]][None]
        return total

    for tokens in (range(first, len(rows), count) for first in range(count)):
        best = max(score(tokens, path) for path in product((0, 1), repeat=length))
        assert score(tokens, chosen[tokens]) > best - 0.2  # the search rounds its weights


def tagging(words, vectors, lemmas, pos):
    """A German pipeline that gives each word its tag and its lemma by rule."""
    nlp = pipeline(words, vectors, language="de")
    ruler = nlp.add_pipe("attribute_ruler")
    ruler.add([[{}]], {"POS": "ADV"})
    for word in words:
        ruler.add(
            [[{"ORTH": word}]], {"LEMMA": lemmas.get(word, word), "POS": pos.get(word, "ADV")}
        )
    return nlp


@pytest.fixture(scope="module")
def inflected():
    """`book` is a noun with two forms, and a verb."""
    world = plant(named=[("book", "Buch"), ("books", "Bücher"), ("reserve", "buchen")])
    for rows in (world.x, world.z):
        rows[1:3] = rows[0] + 0.4 * rows[1:3]
    tags = {"Buch": "NOUN", "Bücher": "NOUN", "buchen": "VERB"}
    german = tagging(world.partners[::-1], world.z[::-1], {"Bücher": "Buch"}, tags)
    nlp = pipeline(world.words[::-1], world.x[::-1])
    nlp.add_pipe("vecmap").fit(german, [*world.pairs, ("book", "buchen")])
    return nlp, german


def test_the_part_of_speech_picks_the_sense(inflected, tmp_path):
    inflected[0].to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    found = [firsts(nlp(Doc(nlp.vocab, ["book"], pos=[pos]))) for pos in ("NOUN", "VERB")]
    assert found == [["Buch"], ["buchen"]]


def test_base_forms_sum_their_inflections(inflected, tmp_path):
    inflected[0].to_disk(tmp_path)
    forms, lemmas = (
        dict(
            spacy.load(tmp_path, config={"components.vecmap.base_forms": base})("books")[
                0
            ]._.translations
        )
        for base in (False, True)
    )
    assert "Bücher" not in lemmas and forms["Bücher"] > forms["Buch"] > 0
    assert lemmas["Buch"] == pytest.approx(forms["Buch"] + forms["Bücher"], abs=2e-4)


def test_an_assigned_matrix_brings_its_targets_lemmas(inflected):
    nlp, german = inflected
    matrix = TranslationMatrix(
        nlp.vocab, german, [row[:2] for row in nlp.get_pipe("vecmap").matrix.dictionary(1)]
    )
    other = Language(nlp.vocab)
    other.add_pipe("vecmap", config={"base_forms": True, "prefix": "base_"}).matrix = matrix
    assert other("books")._.base_translation == "Buch"


def test_base_forms_without_lemmas_are_refused_at_once(world, saved_nlp, monkeypatch):
    with pytest.raises(ValueError, match="lemmas"):
        spacy.load(saved_nlp, config={"components.vecmap.base_forms": True})
    monkeypatch.delattr(TranslationMatrix, "train")
    with pytest.raises(ValueError, match="lemmas"):
        world.nlp(base_forms=True)


def test_a_separated_prefix_is_looked_up_with_its_verb():
    world = plant(named=[("hört", "hears"), ("auf", "on"), ("aufhören", "stop"), ("er", "he")])
    nlp = pipeline(world.words, world.x, language="de")
    nlp.add_pipe("vecmap").fit(world.target, world.pairs)
    parse = {"heads": [0, 0, 0], "deps": ["ROOT", "sb", "svp"], "lemmas": ["hören", "er", "auf"]}
    doc = nlp(Doc(nlp.vocab, ["hört", "er", "auf"], **parse))
    assert (firsts(doc), doc._.translation) == (["stop", "he", "stop"], "stop he")
    assert firsts(nlp("hört er auf")) == ["hears", "he", "on"]


def test_an_unknown_compound_falls_back_on_its_parts(sample):
    german = as_space(keyed(["Miet", "Kaution", "Rückzahlung", "Zahlung"], np.eye(4)))
    assert [part.key for part in parts_of("Mietkautionsrückzahlung", german)] == [
        "Rückzahlung",
        "Miet",
    ]
    assert parts_of("Xyzzyzahlung", german) is None
    known, compound = (sample.nlp(text)[0]._.translations[0] for text in ("horse", "waterhorse"))
    assert compound.word in ("Pferd", "Wasser") and compound.score < known.score


def test_a_name_is_found_in_another_script():
    keys = ["бар", "борис", "бориса", "мария"]
    words, rows = SoundIndex(Spellings.of(keys).latin).find(Spellings.of(["Kim", "Boris"]).latin)
    assert (words.tolist(), rows.tolist()) == ([1, 1], [1, 2])


def test_training_gives_the_features_that_the_default_weights_have(sample, monkeypatch):
    """It also learns what its sentences show: here, that words are copied."""
    monkeypatch.setattr(
        training, "SCHEDULES", {n: s._replace(steps=60) for n, s in training.SCHEDULES.items()}
    )
    words = [a for a, _ in sample.pairs if a.islower()][100:400]
    docs = [Doc(sample.nlp.vocab, words[i : i + 6]) for i in range(0, 300, 6)]
    translator = sample.nlp.get_pipe("vecmap").matrix.translator
    corpus = training.Corpus(translator, docs, [[t.text for t in doc] for doc in docs], True)
    networks = training.train_networks([corpus])
    assert {n: net.names for n, net in networks.items()} == {
        n: net.names for n, net in default_networks().items()
    }
    names, examples = training.word_examples(corpus, None)
    logits = np.where(
        examples.lists >= 0, networks["word"].network(examples.x)[examples.lists], EXCLUDED
    )
    best = examples.lists[np.arange(len(logits)), logits.argmax(axis=1)]
    assert examples.x[best, names.index("copy")].mean() > 0.95
