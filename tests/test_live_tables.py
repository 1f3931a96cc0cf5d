"""The class reads its tables as they now are, and respects what is assigned to it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
from planted import accuracy, firsts, keyed, pipeline, plant

from spacy_vecmap import TranslationMatrix


@pytest.fixture
def fresh(world):
    return TranslationMatrix(world.source, world.target, world.train)


def test_an_assigned_side_answers(world, fresh):
    fresh.target_lang_vec = keyed(["Köter", *world.partners[1:]], world.z)
    fresh.source_lang_vec = keyed(["hound", *world.words[1:]], world.x)
    assert fresh.translate(["hound", "dog"], 1) == {"hound": ["Köter"], "dog": []}
    assert fresh.candidates("the", 1) == {"the": [("der", 1)]}


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_retrained_space_is_refused_until_the_map_is_trained_on_it(world, fresh, side):
    table = getattr(world, side)
    table.vectors = np.roll(table.vectors, 1, axis=1)
    with pytest.raises(ValueError, match="another space"):
        fresh.translate("dog", **{f"{side}_lang_vec": table})
    setattr(fresh, f"{side}_lang_vec", table)
    with pytest.raises(ValueError, match="train again"):
        fresh.translate("dog")
    fresh.train(world.train)
    assert accuracy(fresh, world.test) == 1


def test_an_assigned_side_is_read_with_the_same_options(world, tmp_path):
    world.target.save_word2vec_format(tmp_path / "de.vec")
    order = (word for word in world.partners[::-1])
    matrix = TranslationMatrix(world.source, world.source, max_rows=300, target_words=order)
    matrix.target_lang_vec = tmp_path / "de.vec"
    matrix.train(world.train)
    assert matrix.translator.vocab.keys == world.partners[:300][::-1]


def test_added_and_changed_vectors_are_known_at_once(world, fresh):
    fresh.translate("dog")
    fresh.source_lang_vec.add_vectors(["hound", "new"], np.array([world.x[0], -world.x[0]]))
    fresh.target_lang_vec.add_vectors(["neu"], -world.z[:1])
    fresh.source_lang_vec["cat"] = world.x[4]
    found = fresh.translate(["hound", "new", "cat"], 1)
    assert found == {"hound": ["Hund"], "new": ["neu"], "cat": ["nicht"]}


def test_set_vector_changes_a_stored_and_cached_answer(world, saved_nlp, tmp_path):
    nlp = spacy.load(saved_nlp)
    assert firsts(nlp("dog")) == ["Hund"]
    nlp.vocab.set_vector("dog", world.x[2])
    nlp.vocab.set_vector("hound", world.x[0])
    nlp.to_disk(tmp_path)
    for nlp in (nlp, spacy.load(tmp_path)):  # noqa: B020
        assert firsts(nlp("dog hound")) == ["Katze", "Hund"]
        found = nlp.get_pipe("vecmap").matrix.translate(["dog", "hound"], 1)
        assert found == {"dog": ["Katze"], "hound": ["Hund"]}


def test_a_cut_of_the_source_gives_the_whole_tables_answers(tmp_path):
    world = plant(1500, noise=0.9)
    matrix = TranslationMatrix(world.source, world.target, world.train)
    cut, words = keyed(world.words[1200:], world.x[1200:]), world.words[1200:]
    whole = matrix.candidates(words)
    assert matrix.translate(words, source_lang_vec=cut) == matrix.translate(words)
    matrix.source_lang_vec = cut
    matrix.save(tmp_path)
    assert matrix.candidates(words) == TranslationMatrix.load(tmp_path).candidates(words) == whole


def test_an_assigned_w_is_searched_evaluated_and_saved(world, tmp_path):
    matrix = TranslationMatrix(world.source, keyed(world.partners, 3 * world.x))
    matrix.translation_matrix = np.eye(16)
    matrix.save(tmp_path)
    for matrix in (matrix, TranslationMatrix.load(tmp_path)):  # noqa: B020
        assert matrix.candidates("dog", 1) == {"dog": [("Hund", 1.0)]}
        assert matrix.evaluate(world.pairs).precision_at[1] == 1
        assert np.array_equal(matrix.transform(world.x), world.x)
    with pytest.raises(ValueError, match="read-only"):
        matrix.translation_matrix[0] = 0


def test_an_assigned_w_replaces_a_fitted_one(world, fresh):
    fresh.translation_matrix = -fresh.translation_matrix
    assert accuracy(fresh, world.pairs) == 0
    with pytest.raises(ValueError, match=r"shape \(16, 16\)"):
        fresh.translation_matrix = np.eye(3)


@pytest.mark.parametrize("form", [lambda *pair: pair, lambda k, v: dict(zip(k, v, strict=True))])
def test_a_side_may_be_keys_and_an_array_or_a_mapping(world, matrix, form):
    source, target = form(world.words, world.x), form(np.array(world.partners), world.z.tolist())
    found = TranslationMatrix(source, target, world.train).translate(world.words, 1)
    assert found == matrix.translate(world.words, 1)


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ((["a", "b"], np.ones((3, 2))), "each of the 2 keys"),
        ({"a": [1, 2], "b": [1]}, "differ in width"),
        ({"a": "b"}, "row of numbers"),
        ({(1, 2): [1.0]}, "strings or integers"),
    ],
)
def test_bad_tables_are_explained(world, side, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TranslationMatrix(side, world.target)


def test_a_component_sourced_into_a_pipeline_without_vectors_is_not_saved(saved_nlp, tmp_path):
    nlp, source = spacy.blank("en"), spacy.load(saved_nlp)
    with pytest.warns(UserWarning, match="W113"):
        nlp.add_pipe("vecmap", source=source)
    for save in (nlp.to_bytes, lambda: nlp.to_disk(tmp_path / "out")):
        with pytest.raises(ValueError, match="this pipeline has none"):
            save()
    assert not list(tmp_path.iterdir())
    nlp.vocab.vectors = source.vocab.vectors
    for word in source.vocab.strings:
        nlp.vocab.strings.add(word)
    nlp.to_disk(tmp_path / "out")
    assert firsts(spacy.load(tmp_path / "out")("dog")) == ["Hund"]


def test_training_reads_a_mapping_again(world):
    source = dict(zip(world.words, world.x, strict=True))
    matrix = TranslationMatrix(source, world.target, world.train)
    source["dog"] = world.x[2]
    matrix.train(world.train)
    assert matrix.translate("dog", 1) == {"dog": ["Katze"]}


def test_set_vector_reaches_phrases_and_can_make_a_word_unknown(world):
    nlp = pipeline(world.words, world.x)
    nlp.add_pipe("vecmap").fit(world.target, world.pairs[6:])
    assert firsts(nlp("dog ice cream")) == ["Hund", "Eis", "Eis"]
    nlp.vocab.set_vector("ice_cream", world.x[2])
    nlp.vocab.set_vector("dog", 0 * world.x[0])
    assert firsts(nlp("dog ice cream")) == [None, "Katze", "Katze"]


def test_settings_changed_as_attributes_are_saved(saved_nlp, tmp_path):
    nlp = spacy.load(saved_nlp)
    nlp.get_pipe("vecmap").topn = 2
    nlp.to_disk(tmp_path)
    for config, topn in (({}, 2), ({"components.vecmap.topn": 3}, 3)):
        assert len(spacy.load(tmp_path, config=config)("dog")[0]._.translations) == topn
    nlp.get_pipe("vecmap").base_forms = True
    with pytest.raises(ValueError, match="lemmas"):
        nlp.to_bytes()


def test_a_table_whose_keys_were_reordered_by_hand_is_read_as_it_stands(world):
    source = world.source
    source.index_to_key, source.vectors = source.index_to_key[::-1], source.vectors[::-1]
    assert accuracy(TranslationMatrix(source, world.target, world.train), world.test) > 0.98


def test_threads_finish_a_plain_fit_once(world):
    settings = {"method": "least_squares", "retrieval": "cosine"}
    matrix = TranslationMatrix(world.source, world.target, world.train, **settings)
    with ThreadPoolExecutor(8) as pool:
        translators = list(pool.map(lambda _: matrix.translator, range(8)))
    assert len(set(map(id, translators))) == 1


def test_transform_refuses_an_unrelated_target(world):
    matrix = TranslationMatrix(world.source, world.target, world.train)
    matrix.target_lang_vec = plant(width=8, seed=5).target
    with pytest.raises(ValueError, match="train"):
        matrix.transform(world.x[0])
