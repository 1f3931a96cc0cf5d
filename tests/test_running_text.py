from itertools import product

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import firsts, pipeline, plant
from scipy.special import log_softmax
from spacy.tokens import Doc

from spacy_vecmap.inputs.space import Word
from spacy_vecmap.model.translator import Answer
from spacy_vecmap.numerics.network import EXCLUDED
from spacy_vecmap.pipeline.commonness import by_frequency
from spacy_vecmap.pipeline.context import WINDOWS, Passage
from spacy_vecmap.pipeline.rnn import gru
from spacy_vecmap.pipeline.rnn.search import WEIGHT
from spacy_vecmap.pipeline.tokens import Kind, Tokens


def test_what_stands_for_itself(nlp):
    doc = nlp("dog , 3.5 $ https://example.org me@example.org \n cat")
    assert doc._.translations[1:7] == [[(token.text, 1.0)] for token in doc[1:6]] + [[]]


def test_capitals_clitics_and_curly_apostrophes(nlp):
    assert firsts(nlp("The dog’s DOG. Cat don’t")) == [
        "der",
        "Hund",
        "ist",
        "Hund",
        ".",
        "Katze",
        None,
        "nicht",
    ]


def test_names_without_a_tagger(nlp):
    assert firsts(nlp("the Baker sees Munich , not Zanzibar")) == [
        "der",
        "Baker",
        "sieht",
        "München",
        ",",
        "nicht",
        "Zanzibar",
    ]


def test_tags_entities_and_lemmas_are_used(nlp):
    doc = Doc(
        nlp.vocab,
        ["Munich", "cats", "Munich", "the", "Dog"],
        pos=["PROPN", "NOUN", "PROPN", "DET", "NOUN"],
        ents=["B-PERSON", "O", "B-GPE", "O", "O"],
        lemmas=["Munich", "cat", "Munich", "the", "dog"],
    )
    assert firsts(nlp(doc)) == ["Munich", "Katze", "München", "der", "Hund"]


@pytest.fixture(scope="module")
def ambiguous():
    """`bank` lies between Ufer, which is near `river`, and Bank, which is near `money`."""
    world = plant(
        named=[
            ("river", "Fluss"),
            ("money", "Geld"),
            ("shore", "Ufer"),
            ("lender", "Bank"),
            ("bank", "nichts"),
        ]
    )
    for rows in (world.x, world.z):
        rows[2:4] = rows[:2] + 0.7 * rows[10:12]
    world.x[4] = world.x[2] + world.x[3]
    nlp = pipeline(world.words[::-1], world.x[::-1])  # content words are not the commonest
    pairs = [*world.pairs[:2], *world.pairs[5:], ("bank", "Ufer"), ("bank", "Bank")]
    nlp.add_pipe("vecmap").fit(world.target, pairs)
    nlp.get_pipe("vecmap").fit_context([["Fluss"] * 3 + ["Ufer"], ["Geld"] * 3 + ["Bank"]] * 5)
    return world, nlp


@pytest.mark.parametrize("context", ["cbow", "skipgram", "rnn"])
def test_context_picks_the_sense_and_survives_saving(ambiguous, context, tmp_path):
    ambiguous[1].to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.vecmap.context": context})
    assert firsts(nlp("river river river bank"))[-1] == "Ufer"
    assert firsts(nlp("money money money bank"))[-1] == "Bank"


@pytest.mark.parametrize("context", ["none", "cbow", "skipgram", "rnn"])
def test_context_does_not_depend_on_batching(ambiguous, context):
    (world, nlp), rng = ambiguous, np.random.default_rng(0)
    nlp.get_pipe("vecmap").context = context
    texts = [
        " ".join(rng.choice([*world.words[:30], ".", "xyzzy"], rng.integers(0, 9)))
        for _ in range(60)
    ]
    alone = [nlp(text)._.translations for text in texts]
    for size in (7, 100):
        assert [doc._.translations for doc in nlp.pipe(texts, batch_size=size)] == alone


def test_the_rnn_asks_for_its_text(world):
    nlp = world.nlp(context="rnn")
    with pytest.raises(ValueError, match="fit_context"):
        nlp("dog")
    with pytest.raises(ValueError, match="target-language"):
        nlp.get_pipe("vecmap").fit_context(["xyzzy"])


@pytest.fixture(scope="module")
def quoting():
    """`into`, `too` and `of` lie nearest to rare German rows, two of which only quote English."""
    world = plant(1500, noise=0.6, named=[("into", "in"), ("too", "zu"), ("of", "von")])
    clean = plant(1500, noise=0).z
    for row, word in enumerate(["hinein", "too", "of"]):
        world.partners[1400 + row] = word
        world.x[1400 + row] *= -1
        world.z[1400 + row] = 0.8 * world.z[row] + 0.2 * clean[row]
    nlp = pipeline(world.words, world.x)
    pairs = [*world.pairs[3:1400], ("too", "too"), ("too", "zu")]
    order = np.arange(1500)
    np.random.default_rng(0).shuffle(order[3:1400])  # so that the ranker ignores rarity
    german = pipeline([world.partners[row] for row in order], world.z[order], language="de")
    nlp.add_pipe("vecmap").fit(german, pairs)
    return nlp


def test_function_words_get_frequent_candidates_and_no_quotations(quoting):
    alone = quoting.get_pipe("vecmap").matrix.candidates(["into", "too", "of"])
    assert [found[0].word for found in alone.values()] == ["hinein", "too", "of"]
    into, too, of = quoting("into too of")._.translations
    assert (into[0].word, of[0].word) == ("in", "von")
    assert too[:2] == [("zu", 1), ("too", 1)]
    assert "of" not in dict(of)
    assert all(score <= dict(alone["into"])[word] for word, score in into)


def passage_of(rows, priors, sentence_starts, index, vectors=None):
    opens = np.isin(np.arange(len(rows)), sentence_starts)
    tokens = Tokens([], [], np.array([0, len(rows)]), opens)
    return Passage(tokens, np.arange(len(rows)), rows, priors.astype("f"), vectors, index, rows < 0)


@pytest.mark.parametrize("context", WINDOWS.values())
def test_faint_context_keeps_the_order_of_equal_scores(context, matrix):
    index, rng = matrix.translator.retriever.index, np.random.default_rng(0)
    rows, vectors = rng.integers(0, 400, (50, 5)), 0.05 * index.vectors(slice(50))
    logits = context(passage_of(rows, np.full((50, 5), -3), [0], index, vectors))
    assert (np.diff(logits) < 0).all()


@given(st.integers(0, 1000), st.lists(st.integers(1, 3), min_size=1, max_size=40))
@settings(max_examples=15)
def test_the_beam_finds_each_short_sentences_best_path(ambiguous, seed, lengths):
    """With two candidates a token, the beam holds every path until the last step."""
    rnn, rng = ambiguous[1].get_pipe("vecmap")._rnn, np.random.default_rng(seed)
    rows, starts = rng.integers(0, 8, (sum(lengths), 10)), np.cumsum([0, *lengths])
    priors = np.where(np.arange(10) < 2, rng.normal(size=rows.shape), EXCLUDED)
    chosen = rnn(passage_of(rows, priors, starts[:-1], rnn.index)).argmax(axis=1)
    weights, table = rnn.weights, rnn.embed(np.arange(len(rnn.index)))

    def score(tokens, path):
        state, vector, total = np.zeros((1, len(weights["recurrent"]))), 0 * table[:1], 0
        for token, choice in zip(tokens, path, strict=True):
            state = gru.step(weights, vector @ weights["input"] + weights["bias"], state)[0]
            fluency = log_softmax(table @ (state @ weights["output"])[0] + weights["log_frequency"])
            total += priors[token, choice] + WEIGHT * fluency[rows[token, choice]]
            vector = table[rows[token, choice]][None]
        return total

    for tokens in map(range, starts, starts[1:]):
        best = max(score(tokens, path) for path in product((0, 1), repeat=len(tokens)))
        assert score(tokens, chosen[tokens]) > best - 0.2  # the search rounds its weights


@pytest.mark.parametrize(
    ("name", "guess", "score", "first"),
    [
        ("Vienna", "Prag", 0.7, "Vienna"),
        ("Austria", "Österreich", 0.95, "Österreich"),
        ("Vienna", "Wien", 0.7, "Wien"),
        ("Vienna", "Wien", 0.3, "Vienna"),
    ],
)
def test_a_name_needs_more_evidence_to_become_an_unlike_one(nlp, name, guess, score, first):
    reader = nlp.get_pipe("vecmap")._ready().reader
    answer = reader._as_name(name, Kind.DESCRIPTIVE_NAME, Answer([guess], [score], [7], [False]))
    assert answer.words[0] == first


def test_the_commoner_of_two_entries_comes_first_in_text():
    answer = Answer(
        ["Stute", "Pferd", "Gaul"], [1.0, 1.0, 0.4], [40_000, 2000, 90_000], [True, True, False]
    )
    found = by_frequency(Word("horse", "horse", np.ones(2), 1500), answer)
    assert found[:3] == (["Pferd", "Stute", "Gaul"], [1.0, 1.0, 0.4], [2000, 40_000, 90_000])
