import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import accuracy, keyed, plant
from threadpoolctl import threadpool_info

from spacy_vecmap import Candidate, TranslationMatrix, audit
from spacy_vecmap.inputs.matching import match
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.numerics.self_learning import self_learn
from spacy_vecmap.numerics.solvers import whitened
from spacy_vecmap.training.data import TrainingData
from spacy_vecmap.training.mapping import MapConfig
from spacy_vecmap.training.self_training import self_trained


def test_candidates_are_scored_and_cut(matrix):
    found = matrix.candidates(["dog", "unknown"], topn=3)
    assert found["unknown"] == []
    assert [type(candidate) for candidate in found["dog"]] == [Candidate] * 3
    assert found["dog"][0].word == "Hund"
    assert 1 > found["dog"][0].score > 0.9 > found["dog"][1].score >= found["dog"][2].score >= 0
    assert matrix.candidates("dog", min_score=0.5) == {"dog": found["dog"][:1]}


def test_answers_do_not_depend_on_the_batch(world, matrix):
    together = matrix.candidates(world.words)
    assert all(matrix.candidates(word)[word] == together[word] for word in world.words[::7])


def test_generators_mappings_and_nothing(world):
    pairs = {word: [partner] for word, partner in world.train}
    for word_pairs in (iter(world.train), pairs, np.array(world.train)):
        matrix = TranslationMatrix(world.source, world.target, word_pairs)
        assert matrix.translate(iter(["dog"]), 1) == {"dog": ["Hund"]}
    assert matrix.translate([]) == matrix.translate([], gc=1) == {}


def test_integer_keys_are_never_row_numbers(world, tmp_path):
    source, target = keyed(range(1000, 1400), world.x), keyed(np.arange(5000, 5400), world.z)
    (tmp_path / "pairs.csv").write_text(
        "".join(f"{1000 + i},{5000 + i}\n" for i in range(100, 400))
    )
    TranslationMatrix(source, target, tmp_path / "pairs.csv").save(tmp_path / "map")
    assert TranslationMatrix.load(tmp_path / "map").translate([1003, 3], 1) == {1003: [5003], 3: []}


def test_inputs_are_not_modified(world):
    source, target = world.source, world.target
    source.vectors.flags.writeable = target.vectors.flags.writeable = False
    before = pickle.dumps((source, target))
    TranslationMatrix(source, target, world.train).translate(world.words)
    assert pickle.dumps((source, target)) == before


def test_own_entries_come_first_but_never_help_evaluate(world):
    odd = [("dog", world.partners[50]), ("dog", world.partners[60])]
    matrix = TranslationMatrix(world.source, world.target, world.train + odd)
    found = matrix.translate("dog", 3)["dog"]
    assert (set(found[:2]), found[2]) == ({b for _, b in odd}, "Hund")
    evaluation = matrix.evaluate([*odd, ("cat", "KATZE"), ("unknown", "x"), ("not", "nicht")])
    assert (evaluation.precision_at[1], evaluation.coverage) == (0.5, 0.75)
    assert evaluation.seen_in_training == ["dog"]
    assert "training words, such as dog" in str(evaluation)


def test_the_same_random_state_gives_the_same_map():
    world = plant(800, noise=0.8)
    a, b, c = (
        TranslationMatrix(world.source, world.target, world.train, seed, method="contrastive")
        for seed in (1, 1, 2)
    )
    assert np.array_equal(a.translation_matrix, b.translation_matrix)
    assert a.candidates(world.words) == b.candidates(world.words) != c.candidates(world.words)


def test_scores_are_probabilities_and_meaningless_keys_do_no_harm():
    world = plant(4000, noise=0.7)
    order = np.random.default_rng(0).permutation(4000)
    target = keyed(np.array(world.partners)[order].tolist(), world.z[order])
    result = TranslationMatrix(world.source, target, world.train).evaluate(world.test)
    plain = TranslationMatrix(world.source, target, world.train, retrieval="csls").evaluate(
        world.test
    )
    assert 0.3 < plain.precision_at[1] < 0.9
    assert result.precision_at[1] > plain.precision_at[1] - 0.015
    assert result.calibration_error < 0.06


def test_the_ranker_learns_spelling_where_it_means_something():
    world = plant(2000, noise=1.0)
    world.partners = [word[:5] + "en" for word in world.words]
    plain, reranked = (
        accuracy(
            TranslationMatrix(world.source, world.target, world.train, retrieval=r), world.test
        )
        for r in ("csls", "auto")
    )
    assert reranked > plain + 0.25


def test_shuffled_pairs_warn_and_score_low(world):
    shuffled = zip(
        world.words[:300],
        np.random.default_rng(0).permutation(world.partners).tolist(),
        strict=False,
    )
    with pytest.warns(UserWarning, match="near chance"):
        matrix = TranslationMatrix(world.source, world.target, shuffled)
    assert matrix.report.held_out.precision_at[1] < 0.05
    assert max(found[0].score for found in matrix.candidates(world.words).values()) < 0.2


@pytest.mark.parametrize("pairs", [1, 2, 5, 16, 17])
@pytest.mark.filterwarnings("ignore:Held-out")
def test_few_pairs_give_a_finite_map_and_cautious_scores(world, pairs):
    matrix = TranslationMatrix(world.source, world.target, world.train[:pairs])
    assert np.abs(matrix.translation_matrix).max() < 10
    assert "estimate is weak" in str(matrix.report)
    unseen = matrix.candidates(word for word, _ in world.test)
    assert max(found[0].score for found in unseen.values()) < 0.8


@pytest.mark.parametrize("words", [1, 2, 6])
@pytest.mark.parametrize("retrieval", ["auto", "cosine", "csls", "inverted_rank"])
def test_sizes_clamp(words, retrieval):
    world = plant(words)
    matrix = TranslationMatrix(world.source, world.target, world.pairs, retrieval=retrieval)
    assert sorted(matrix.translate(world.words[0], topn=20)[world.words[0]]) == sorted(
        world.partners
    )


def test_a_large_topn_is_met(matrix):
    assert len(set(matrix.translate("dog", 100)["dog"])) == 100


def test_self_learning_grows_a_few_pairs():
    world = plant(1000, width=32, noise=0.6)
    few, order = world.train[:22], np.random.default_rng(0).permutation(1000)
    target = keyed(np.array(world.partners)[order].tolist(), world.z[order])
    assert (
        accuracy(TranslationMatrix(world.source, target, few, method="whitened"), world.test) < 0.9
    )
    assert accuracy(TranslationMatrix(world.source, target, few), world.test) > 0.98


@pytest.mark.parametrize("shared", [60, 400])
def test_no_dictionary_starts_from_shared_keys(shared):
    world = plant()
    world.partners[:shared] = world.words[:shared]
    matrix = TranslationMatrix(world.source, world.target)
    assert matrix.train().started_from == "shared keys"
    assert accuracy(matrix, world.pairs) > 0.98


def clustered(seed, count=500):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(12, 20)) * rng.uniform(0.3, 1.5, (12, 1))
    return centres[rng.choice(12, count, p=rng.dirichlet([3] * 12))] + 0.5 * rng.normal(
        size=(count, 20)
    )


def test_no_shared_keys_starts_from_structure():
    world, rng = plant(500, 20), np.random.default_rng(1)
    world.x, order = clustered(0), rng.permutation(500)
    z = world.x @ np.linalg.qr(rng.normal(size=(20, 20)))[0] + 0.05 * rng.normal(size=(500, 20))
    matrix = TranslationMatrix(
        world.source, keyed(np.array(world.partners)[order].tolist(), z[order])
    )
    assert (matrix.train().started_from, matrix.report.problems) == ("structure", [])
    assert accuracy(matrix, world.pairs) > 0.95


def test_unrelated_spaces_are_said_to_be_so_even_if_their_keys_coincide():
    matrix = TranslationMatrix(keyed(range(500), clustered(0)), keyed(range(500), clustered(1)))
    with pytest.warns(UserWarning, match="No alignment was found"):
        matrix.train()
    assert max(found[0].score for found in matrix.candidates(range(500)).values()) <= 0.01


def test_the_report(world):
    given = [*world.train, world.train[0], ("<b>", "Hund"), ("dog", "fehlt")]
    report = TranslationMatrix(world.source, world.target).train(given)
    data = json.loads(report.to_json())
    assert data["pairs_used"] == 200
    assert {reason: entry["examples"] for reason, entry in data["skipped"].items()} == {
        "repeated pairs": ["the der"],
        "source words without a vector": ["<b>"],
        "target words without a vector": ["fehlt"],
    }
    assert "P@1 100.0%" in str(report)
    assert "&lt;b&gt;" in report._repr_html_()


def test_similarity(world, matrix, nlp):
    english = [nlp(" ".join(world.words[i : i + 5])) for i in (20, 40)] + [[], nlp("unknown")[:]]
    similarities = matrix.similarity(english, [world.partners[i : i + 5] for i in (40, 20)])
    assert similarities[0, 1] > 0.95 > similarities[0, 0]
    assert similarities[1, 0] > 0.95
    assert not similarities[2:].any()
    with pytest.raises(TypeError, match="tokenize"):
        matrix.similarity(["the dog"], [["Hund"]])


def test_reverse_and_exports(world, matrix, tmp_path):
    assert accuracy(matrix.reverse(), [(b, a) for a, b in world.test]) > 0.98
    assert [(a, b) for a, b, _ in matrix.dictionary(0.5)] == world.pairs
    assert world.target.similar_by_vector(matrix.mapped_vectors()["dog"])[0][0] == "Hund"
    matrix.save(tmp_path)
    loaded = TranslationMatrix.load(tmp_path)
    with pytest.raises(ValueError, match="target_lang_vec"):
        loaded.reverse()
    loaded.target_lang_vec = world.target
    assert loaded.reverse().translate("Hund", 1) == {"Hund": ["dog"]}


def test_doc2vec_models_give_their_documents(world):
    models = [
        Doc2Vec(
            [TaggedDocument(["a"], [i]) for i in range(n)], vector_size=16, min_count=1, epochs=1
        )
        for n in (400, 300)
    ]
    models[0].dv.vectors[:], models[1].dv.vectors[:] = world.x, world.z[:300]
    (matrix := TranslationMatrix(*models)).train()
    assert np.allclose(matrix.transform(models[0].dv[399]), world.z[399], atol=0.25)


def test_audit_finds_wrong_pairs_and_drift(world):
    pairs = world.pairs
    pairs[0], pairs[2] = ("dog", "Katze"), ("cat", "Hund")
    findings = audit(world.source, world.target, pairs)
    assert {(f.source, f.suggestions[0]) for f in findings[:2]} == {
        ("dog", "Hund"),
        ("cat", "Katze"),
    }
    assert len(findings) == 400
    drifted = keyed(world.words, np.vstack([-world.z[:1], world.z[1:]]))
    assert audit(world.source, drifted)[0].source == "dog"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda w: TranslationMatrix(w.source, w.target, method="best"),
            ValueError,
            "choose one of",
        ),
        (lambda w: TranslationMatrix(w.x, w.target), TypeError, "ndarray"),
        (lambda w: TranslationMatrix(w.source, None), TypeError, "NoneType"),
        (
            lambda w: TranslationMatrix("no_such_pipeline", w.target),
            FileNotFoundError,
            "spacy download",
        ),
        (
            lambda w: TranslationMatrix(w.source, w.target).translate("dog"),
            ValueError,
            "not trained",
        ),
        (lambda w: TranslationMatrix(w.source, w.target, []), ValueError, "empty"),
        (lambda w: TranslationMatrix(w.source, w.target, ["ab"]), ValueError, "pair"),
        (
            lambda w: TranslationMatrix(w.source, w.target, [("a", "b")]),
            ValueError,
            "No usable pair",
        ),
        (lambda w: TranslationMatrix(w.target, w.source, w.train), ValueError, "swapped"),
        (
            lambda w: TranslationMatrix(w.source, w.target, w.train).transform([1, 2]),
            ValueError,
            "width 16",
        ),
        (
            lambda w: TranslationMatrix(w.source, w.target, w.train).translate("dog", 0),
            ValueError,
            "topn",
        ),
    ],
)
def test_mistakes_are_explained(world, call, error, message):
    with pytest.raises(error, match=message):
        call(world)


def test_spelling_teaches_the_map_what_mutual_neighbours_cannot():
    world = plant(3000, width=32, noise=1.3)
    world.partners = [word[:5] + "en" for word in world.words]
    source, target = as_space(world.source), as_space(world.target)
    data = TrainingData(
        source, Variants(target), match(world.train[:400], source, target, None).pairs
    )
    mutual = self_learn(whitened, data.source, data.target, data.pairs, data.pairs)
    config = MapConfig("whitened", whitened, data.pairs)
    ranked = self_trained(data, config, data.pairs, data.pairs, 0).induced
    assert np.equal(*ranked.T).sum() > np.equal(*mutual.T).sum()
    assert np.equal(*ranked.T).mean() > np.equal(*mutual.T).mean() + 0.15


@given(st.integers(150, 900), st.integers(1, 900), st.sampled_from([None, 1, 50]), st.booleans())
@settings(max_examples=12)
@pytest.mark.filterwarnings("ignore")
def test_sides_of_any_two_sizes_fit(sources, targets, limit, has_pairs):
    world = plant(900)
    world.partners[: 600 * (not has_pairs)] = world.words[: 600 * (not has_pairs)]
    source = keyed(world.words[:sources], world.x[:sources])
    target = keyed(["</s>", *world.partners[:targets]], world.z[[-1, *range(targets)]])
    matrix = TranslationMatrix(source, target, max_candidates=limit)
    matrix.train(world.pairs[:100] if has_pairs else None)
    assert np.isfinite(matrix.translation_matrix).all()
    answers = matrix.candidates(world.words).values()
    assert all(0 <= score <= 1 for found in answers for _, score in found)


def test_fits_in_several_threads_leave_blas_as_it_was(world, two_threads):
    def fit(_):
        return TranslationMatrix(world.source, world.target, world.train).translate("dog", 1)

    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, range(3))) == [{"dog": ["Hund"]}] * 3
    assert threadpool_info() == before


def test_the_report_describes_the_scores_that_users_get():
    world, order = plant(6000, noise=0.7), np.random.default_rng(0).permutation(6000)
    target = keyed(np.array(world.partners)[order].tolist(), world.z[order])
    matrix = TranslationMatrix(world.source, target, world.train)
    found = matrix.candidates((word for word, _ in world.test), 1)
    scores = np.array([found[word][0].score for word, _ in world.test])
    right = np.array([found[word][0].word == partner for word, partner in world.test])
    assert matrix.report.held_out.words == 3000
    for threshold in matrix.report.held_out.thresholds[2:]:
        answered = scores >= threshold.min_score
        assert answered.mean() == pytest.approx(threshold.coverage, abs=0.04)
        assert right[answered].mean() == pytest.approx(threshold.precision, abs=0.04)


def test_a_large_table_is_searched_by_the_shortcut(tmp_path):
    world = plant(2000, 160, noise=0.3)
    decay, rng = 0.975 ** np.arange(160), np.random.default_rng(0)
    x = np.vstack([world.x, rng.normal(size=(30_000, 160))]) * decay
    z = x + 0.3 * decay * rng.normal(size=x.shape)
    source, target = keyed(range(32_000), x), keyed(range(10**6, 10**6 + 32_000), z)
    pairs = [(i, 10**6 + i) for i in range(3000)]
    TranslationMatrix(source, target, pairs, method="whitened").save(tmp_path)
    matrix = TranslationMatrix.load(tmp_path)
    retriever, asked = matrix.translator.retriever, range(20_000, 20_500)
    assert retriever.index.tail.shape[1] > 0 and retriever.index.lists
    queries = retriever.project(x[asked])
    exact, found = retriever.index.exact_search(queries, 10), retriever.index.search(queries, 32)
    assert (exact.rows[:, :, None] == found.rows[:, None]).any(axis=2).mean() >= 0.99
    assert accuracy(matrix, [(i, 10**6 + i) for i in asked]) > 0.99


def test_a_repeated_name_does_not_make_texts_alike(world, matrix):
    def text(words, start):
        return ["@user"] * 9 + words[start : start + 8]

    found = matrix.similarity(
        [text(world.words, 200)], [text(world.partners, i) for i in (200, 300)]
    )
    assert found[0, 0] == pytest.approx(1, abs=0.03) and found[0, 1] < 0.5


def test_similarity_needs_little_more_memory_than_its_result(world, matrix):
    texts = [[[word, "@user"] for word in side * 10] for side in (world.words, world.partners)]
    tracemalloc.start()
    size = matrix.similarity(*texts).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * size


def test_procrustes_keeps_the_sources_neighbourhoods():
    world = plant(noise=0.8)
    mapped = TranslationMatrix(world.source, world.target, world.train, method="procrustes")
    for word in world.words[:20]:
        found = (table.most_similar(word) for table in (world.source, mapped.mapped_vectors()))
        assert len({tuple(key for key, _ in neighbours) for neighbours in found}) == 1


def test_a_table_that_is_too_wide_to_fit_is_refused_at_once():
    wide = (["a", "b"], np.eye(2, 20_000))
    with pytest.raises(ValueError, match="20,000 dimensions, and the limit"):
        TranslationMatrix(wide, wide, [("a", "a")])
