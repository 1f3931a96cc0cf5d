import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import accuracy, keyed, plant

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.numerics import contrastive
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.pipeline import gru
from spacy_vecmap.ranking.features import NAMES, Evidence
from spacy_vecmap.ranking.one_sided import _centred_on_text
from spacy_vecmap.ranking.problem import Problem
from spacy_vecmap.ranking.ranker import Ranker
from spacy_vecmap.ranking.settings import METHODS, RETRIEVALS


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("retrieval", RETRIEVALS[1:])
def test_every_method_and_retrieval_recovers_a_planted_map(method, retrieval):
    world = plant(width=12, target_width=20)
    matrix = TranslationMatrix(
        world.source, world.target, world.train, method=method, retrieval=retrieval
    )
    assert accuracy(matrix, world.test) > 0.97
    assert matrix.translation_matrix.shape == (12, 20)
    nearest = (matrix.transform(world.x) @ unit(world.z).T).argmax(axis=1)
    assert np.mean(nearest == np.arange(400)) > 0.97


@settings(max_examples=12)
@given(
    st.integers(0, 99),
    st.sampled_from([1e-4, 1, 1e4]),
    st.sampled_from([0, 1, 50]),
    st.integers(12, 24),
    st.integers(12, 24),
)
def test_a_planted_map_is_recovered_whatever_the_order_scale_offset_and_widths(
    seed, scale, offset, width, target_width
):
    world = plant(300, width, target_width, noise=0.01, seed=seed)
    order = np.random.default_rng(seed).permutation(300)
    source = keyed(world.words, (world.x + offset) * scale)
    target = keyed(np.array(world.partners)[order].tolist(), world.z[order])
    assert accuracy(TranslationMatrix(source, target, world.train), world.test) > 0.95


def test_sgd_reaches_the_closed_forms_loss():
    world = plant(noise=0.5)

    def loss(method):
        w = TranslationMatrix(
            world.source, world.target, world.pairs, method=method, retrieval="cosine"
        ).translation_matrix
        return np.square(unit(world.x) @ w - unit(world.z)).sum()

    assert loss("least_squares") < loss("sgd") < 1.005 * loss("least_squares")


def test_procrustes_is_orthogonal(world):
    w = TranslationMatrix(
        world.source, world.target, world.train, method="procrustes"
    ).translation_matrix
    assert np.allclose(w.T @ w, np.eye(16), atol=1e-5)


def numerical_gradient(loss, weights):
    gradient = np.zeros_like(weights)
    for cell in np.ndindex(weights.shape):
        for sign in (1, -1):
            weights[cell] += sign * 1e-6
            gradient[cell] += sign * loss() / 2e-6
            weights[cell] -= sign * 1e-6
    return gradient


def test_contrastive_gradients():
    rng = np.random.default_rng(0)
    x, z, a, b, w = (rng.normal(size=shape) for shape in ((9, 4), (9, 5), (4, 3), (5, 3), (4, 5)))
    names = rng.integers(0, 6, (9, 2))

    def two_sided():
        return contrastive.two_sided_loss(x, z, a, b, names, 5, 0.3)

    def one_sided():
        return contrastive.one_sided_loss(x[:5], unit(z), w, names[:, 1], 0.3)

    for loss, weights, place in ((two_sided, a, 1), (two_sided, b, 2), (one_sided, w, 1)):
        assert np.allclose(
            loss()[place], numerical_gradient(lambda f=loss: f()[0], weights), atol=1e-5
        )


def test_gru_gradients():
    rng = np.random.default_rng(0)
    model, (inputs, direction) = gru.make_gru(3, 4, rng), rng.normal(size=(2, 5, 2, 3))
    for name, weights in gru.weights_of(model).items():
        model.set_param(name, weights.astype(float))
    model.begin_update(inputs)[1](direction)
    for name, weights in gru.weights_of(model).items():
        expected = numerical_gradient(lambda: (model.predict(inputs) * direction).sum(), weights)
        assert np.allclose(model.get_grad(name), expected, atol=1e-6)


def test_w_is_centred_on_the_average_text_and_otherwise_kept():
    world = plant(2000)
    source, target = as_space(keyed(world.words, world.x + 2)), as_space(world.target)
    problem, zipf = Problem(source, target, []), 1 / np.arange(2, 2002)
    before = np.random.default_rng(0).normal(size=(16, 16))
    after = _centred_on_text(before, problem, trust=1)
    assert unit(zipf @ problem.source.raw @ after) == pytest.approx(unit(zipf @ world.z), abs=1e-4)
    assert np.linalg.matrix_rank(after - before, tol=1e-4) == 1
    assert _centred_on_text(before, problem, trust=0) == pytest.approx(before, abs=1e-6)


def test_averaged_rankers_average_their_logits():
    rng, features = np.random.default_rng(0), len(NAMES)
    a, b = (
        Ranker(*map(rng.standard_normal, (features, (features, units), units, units, 9)))
        for units in (0, 3)
    )
    values, endings = rng.normal(size=(4, 5, features)), rng.integers(0, 9, (4, 5, 2))
    evidence = Evidence(values, endings, np.ones((4, 5), bool), np.zeros((4, 5), int))
    mean = (a.logits(evidence) + b.logits(evidence)) / 2
    assert a.averaged_with(b).logits(evidence) == pytest.approx(mean)
