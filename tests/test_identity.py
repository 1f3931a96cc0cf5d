"""A key as typed, its case variants and the row that they share are three things."""

import numpy as np
import pytest
import spacy
from planted import accuracy, firsts, keyed, made_up_words, pipeline, plant
from spacy.vectors import Vectors

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.inputs.subwords import Subwords
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.pipeline.rnn.training import as_rows


def entries(matrix, word):
    return [key for key, score in matrix.candidates(word, 20)[word] if score == 1]


def test_forms_that_share_a_row_keep_their_own_entries():
    world = plant(named=[("us", "uns"), ("america", "USA")])
    english = pipeline([*world.words, "US", "Us"], world.x, [*range(400), 0, 0])
    matrix = TranslationMatrix(english, world.target, [*world.pairs, ("US", "USA")])
    assert (entries(matrix, "us"), entries(matrix, "US")) == (["uns"], ["USA"])
    assert "uns" in entries(matrix, "Us")
    assert sorted(entries(matrix.reverse(), "USA")) == ["US", "america"]
    assert entries(matrix.reverse(), "uns") == ["us"]


@pytest.fixture(scope="module")
def german():
    """Nouns with a rare slip in lower case, and two common words that differ only in case."""
    world = plant(1000, named=[("eat", "essen"), ("food", "Essen"), ("table", "Tisch")])
    world.partners[3:100] = [word.title() for word in world.partners[3:100]]
    world.partners[900:998] = [word.lower() for word in world.partners[2:100]]
    world.z[900:998] = world.z[2:100] + 0.5 * world.z[900:998]
    return world, [(a, b.lower()) for a, b in world.pairs[:900] if b != "Essen"]


@pytest.mark.parametrize("limit", [None, 500])
@pytest.mark.parametrize("capitalised", [0, 21])
def test_a_slip_of_case_is_decided_for_each_entry(german, limit, capitalised):
    world, pairs = german
    pairs = pairs + world.pairs[100 - capitalised : 100]
    matrix = TranslationMatrix(world.source, world.target, pairs, max_candidates=limit)
    found = matrix.translate(world.words[:100], 20)
    assert [words[0] for words in found.values()] == world.partners[:100]
    assert "tisch" not in found["table"] and entries(matrix, "table") == ["Tisch"]


def test_a_lower_case_source_serves_its_usual_spelling(german):
    world, pairs = german
    matrix = TranslationMatrix(world.target, world.source, [(b, a) for a, b in pairs])
    assert entries(matrix, "Tisch") == entries(matrix, "tisch") == ["table"]
    assert (entries(matrix, "essen"), entries(matrix, "Essen")) == (["eat"], [])


def test_the_rnn_reads_a_slip_of_case_as_the_word_that_is_offered(german):
    world, pairs = german
    vocab = TranslationMatrix(world.source, world.target, pairs).translator.vocab
    (rows,) = as_rows([["tisch", "Tisch", "essen", "Essen"]], vocab)
    assert [vocab.keys[row] for row in rows] == ["Tisch", "Tisch", "essen", "Essen"]


def test_a_pair_without_vectors_is_still_an_entry(world, tmp_path):
    pairs = [*world.train, ("Frobnicator", "Gerät"), ("dog", "Wauwau")]
    TranslationMatrix(world.source, world.target, pairs).save(tmp_path)
    assert TranslationMatrix.load(tmp_path).translate(["frobnicator", "dog"], 2) == {
        "frobnicator": ["Gerät"],
        "dog": ["Wauwau", "Hund"],
    }


def test_in_two_versions_of_one_vocabulary_spelling_is_no_evidence():
    world = plant(1000, noise=0.3)
    world.z[[500, 700]] = world.z[[700, 500]]
    (matrix := TranslationMatrix(world.source, keyed(world.words, world.z))).train()
    a, b = world.words[500], world.words[700]
    assert matrix.translate([a, b], 1) == {a: [b], b: [a]}


def test_shared_keys_count_however_rare():
    world = plant(3000)
    filler = np.random.default_rng(1).normal(size=(2, 20_000, 16))
    source = keyed([*range(20_000), *world.words], np.vstack([filler[0], world.x]))
    names = world.words[:2000] + world.partners[2000:]
    target = keyed([*range(-20_000, 0), *names], np.vstack([filler[1], world.z]))
    (matrix := TranslationMatrix(source, target, method="whitened")).train()
    assert (matrix.report.started_from, matrix.report.pairs_used) == ("shared keys", 2000)
    assert accuracy(matrix, world.pairs[2000:]) > 0.98


def cyrillic(word):
    return "".join(chr(ord(letter) - ord("a") + ord("а")) for letter in word)


def test_rare_quotations_in_another_script_are_no_dictionary():
    world, rng = plant(3000), np.random.default_rng(1)
    rare = [cyrillic(word) + "я" for word in made_up_words(20_000, rng)]
    numbers = list(map(str, range(14)))
    quoted = world.x[14:1000] @ np.linalg.qr(rng.normal(size=(16, 16)))[0]
    target = keyed(
        [*numbers, *map(cyrillic, world.partners[14:]), *rare, *world.words[14:1000]],
        np.vstack([world.z, rng.normal(size=(20_000, 16)), quoted]),
    )
    source = keyed([*numbers, *world.words[14:]], world.x)
    (matrix := TranslationMatrix(source, target)).train()
    assert accuracy(matrix, [(a, cyrillic(b)) for a, b in world.pairs[14:500]]) > 0.9


def test_two_languages_with_no_dictionary_need_frequency_order(world):
    target = keyed(sorted(map(cyrillic, made_up_words(400, np.random.default_rng(0)))), world.z)
    with pytest.raises(ValueError, match="alphabetical order.*target_words"):
        TranslationMatrix(world.source, target).train()


def test_sorted_codes_are_no_language_for_one_stray_word(world):
    codes = [f"SKU{i:05}" for i in range(399)]
    (matrix := TranslationMatrix(([*codes, "misc"], world.x), ([*codes, "иное"], world.z))).train()
    assert matrix.report.held_out.precision_at[1] > 0.98


@pytest.mark.parametrize("are_meant", [True, False])
def test_shared_keys_help_a_small_dictionary_only_if_they_mean_something(are_meant):
    world = plant(1500, width=64 if are_meant else 16, noise=0.9 if are_meant else 0.05)
    world.partners[100:400] = world.words[100:400][:: 1 if are_meant else -1]
    matrix = TranslationMatrix(world.source, world.target, world.pairs[: 12 if are_meant else 40])
    assert accuracy(matrix, world.pairs[400:]) > 0.9


def test_borrowed_words_score_low_even_if_no_pair_has_one(world):
    nlp = pipeline(world.words, world.x[:300], [*range(300), *range(100)])
    found = TranslationMatrix(nlp, world.target, world.pairs[:300]).candidates(world.words[300:])
    assert max(candidates[0].score for candidates in found.values()) < 0.15


def floret(language):
    nlp, buckets = spacy.blank(language), np.random.default_rng(0).normal(size=(5000, 16))
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=buckets.astype("f"), mode="floret", minn=3, maxn=4
    )
    return nlp


def lowered(words, vectors):
    nlp = spacy.blank("sv")
    keys = list(map(nlp.vocab.strings.add, words))
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=vectors, keys=keys, attr="LOWER")
    return nlp


@pytest.mark.parametrize("kind", ["floret", "LOWER"])
def test_tables_that_take_any_case(kind):
    world = plant(named=[("Sweden", "sverige"), ("unused", "Sverige")])
    words = [word for word in world.partners if word.islower()]
    nlp = floret("sv") if kind == "floret" else lowered(world.partners, world.z)
    english = keyed(world.words, np.array([nlp.vocab.get_vector(w) for w in world.partners]))
    pairs = [("Sweden", "Sverige"), *world.pairs[2:]]
    matrix = TranslationMatrix(english, nlp, pairs, target_words=words)
    assert entries(matrix, "Sweden") == ["Sverige"]

    pipe = nlp.add_pipe("vecmap")
    pipe.fit(english, [(b, a) for a, b in pairs], source_words=words)
    for token in nlp("Sverige sverige"):
        assert np.allclose(token._.mapped_vector, pipe.matrix.transform(token.vector), atol=1e-5)


def test_a_floret_pipeline_loads_where_its_sums_round_otherwise(world, tmp_path, monkeypatch):
    nlp, words = floret("sv"), world.words[12:]
    other = keyed(world.partners[12:], np.array([nlp.vocab.get_vector(word) for word in words]))
    nlp.add_pipe("vecmap").fit(other, world.pairs[20:], source_words=words)
    nlp.to_disk(tmp_path)
    compose = Subwords.__call__
    monkeypatch.setattr(Subwords, "__call__", lambda *given: np.nextafter(compose(*given), 9))
    assert firsts(spacy.load(tmp_path)(words[0])) == [world.partners[12]]


def test_slips_are_known_by_the_way_that_they_all_lie():
    """tisch is as far from Tisch as essen is from Essen, and as common. But it lies with slips."""
    rng = np.random.default_rng(0)
    nouns, step = rng.normal(size=(1200, 64)), 1.6 * rng.normal(size=64)
    names = [word.title() for word in plant(1200).words]
    lower = nouns + step
    lower[-1] = nouns[-1] + 1.6 * rng.normal(size=64)
    filler = rng.normal(size=(12_000, 64))
    keys = [
        *names,
        names[-2].lower(),
        names[-1].lower(),
        *rng.permutation(12_000).tolist(),  # keys in order would be taken for a sorted table
        *map(str.lower, names[:-2]),
    ]
    space = as_space((keys, np.vstack([nouns, lower[-2:], filler, lower[:-2]])))
    meant = [Variants(space).meant(space.find(name.lower())).key for name in names[-2:]]
    assert meant == [names[-2], names[-1].lower()]
