from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import accuracy, keyed, plant
from scipy.optimize import rosen, rosen_der
from scipy.sparse import csr_array
from scipy.stats import ttest_rel

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.model.settings import Method, Retrieval
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.numerics import contrastive
from spacy_vecmap.numerics.lbfgs import minimise
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.pipeline.rnn import gru
from spacy_vecmap.training.data import TrainingData, gain
from spacy_vecmap.training.reranker import RankerLoss
from spacy_vecmap.training.transform import _centred_on_text


@pytest.mark.parametrize("method", get_args(Method))
@pytest.mark.parametrize("retrieval", get_args(Retrieval)[1:])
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
    data, zipf = TrainingData(source, Variants(target), []), 1 / np.arange(2, 2002)
    before = np.random.default_rng(0).normal(size=(16, 16))
    after = _centred_on_text(before, data, trust=1)
    assert unit(zipf @ data.source.raw @ after) == pytest.approx(unit(zipf @ world.z), abs=1e-4)
    assert np.linalg.matrix_rank(after - before, tol=1e-4) == 1
    assert _centred_on_text(before, data, trust=0) == pytest.approx(before, abs=1e-6)


@pytest.mark.parametrize("units", [0, 3])
def test_the_rankers_gradient(units):
    rng = np.random.default_rng(0)
    right = rng.random((6, 4)) < 0.3
    right[:, 0] = True
    endings = csr_array((rng.random((24, 7)) < 0.3).astype(float))
    loss = RankerLoss(rng.normal(size=(24, 5)), endings, rng.normal(size=(6, 4)), right, units, 9)
    weights = rng.normal(size=sum(loss.sizes))
    expected = numerical_gradient(lambda: loss(weights)[0], weights)
    assert np.allclose(loss(weights)[1], expected, atol=1e-5)


@given(st.integers(0, 99))
def test_a_gain_is_counted_in_paired_standard_errors(seed):
    before, change = np.random.default_rng(seed).normal(size=(2, 50))
    assert gain(before, before + change) == pytest.approx(ttest_rel(before + change, before)[0])
    assert gain(before, before) == 0


@given(st.integers(0, 1000), st.integers(1, 30), st.sampled_from([1e-2, 1, 1e4]))
@settings(max_examples=25)
def test_lbfgs_finds_the_least_squares_solution_at_any_scale(seed, width, scale):
    rng = np.random.default_rng(seed)
    x, z = scale * rng.normal(size=(100, width)), scale * rng.normal(size=100)

    def objective(w):
        return np.square(x @ w - z).sum() / 2, x.T @ (x @ w - z)

    best = np.linalg.lstsq(x, z, rcond=None)[0]
    assert np.allclose(minimise(objective, np.zeros(width), 60), best, atol=2e-3)


def test_lbfgs_follows_rosenbrocks_valley():
    assert np.allclose(minimise(lambda w: (rosen(w), rosen_der(w)), np.zeros(2), 200), 1, atol=1e-3)
