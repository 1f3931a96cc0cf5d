import numpy as np
import pytest
import spacy
from planted import firsts, plant
from spacy.tokens import Doc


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
    nlp = world.nlp()
    nlp.get_pipe("vecmap").fit(
        world.target, [*world.pairs[:2], *world.pairs[5:], ("bank", "Ufer"), ("bank", "Bank")]
    )
    nlp.get_pipe("vecmap").fit_context([["Fluss"] * 3 + ["Ufer"], ["Geld"] * 3 + ["Bank"]] * 5)
    return world, nlp


@pytest.mark.parametrize("context", ["cbow", "skipgram", "rnn"])
def test_context_picks_the_sense_and_survives_saving(ambiguous, context, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_vecmap.ranking.similarity.HALF_WEIGHT_RANK", 0)  # these rank first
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
