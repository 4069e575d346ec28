"""Values and derivatives at ties, at infinities, and where a quicker formula loses its digits."""

import mpmath
import numpy as np
import pytest
from scipy import special

import minigrad as mg
from minigrad import Tensor
from tests.helpers import close, leaf


@pytest.mark.parametrize(
    ("arguments", "shares"),
    [
        ((0, 0, 1), (1, 0, 0)),
        ((1, 0, 1), (1, 0, 0)),
        ((0, 1, 1), (0, 1, 0)),
        ((1, 1, 1), (1, 0, 0)),
    ],
)
def test_clip_at_a_bound_counts_its_gradient_once(arguments, shares):
    close(mg.grad(np.clip, (0, 1, 2))(*arguments), shares)


@pytest.mark.parametrize(
    ("f", "x", "gradient"),
    [
        (np.expm1, -40, np.exp(-40)),
        (np.linalg.det, np.diag([1e-9, 1e9]), np.diag([1e9, 1e-9])),
        (lambda x: np.logaddexp(x, 50), 40, special.expit(-10)),
        (lambda x: np.logaddexp2(x, 50), 40, 1 / 1025),
        (np.prod, [1e-160, 1e-160], [1e-160, 1e-160]),  # the product is subnormal
        (lambda x: 1e10 * np.prod(x), [1e150, 1e150], [1e160, 1e160]),
    ],
)
@np.errstate(over="ignore")
def test_very_small_and_very_large_gradients_keep_their_digits(f, x, gradient):
    np.testing.assert_allclose(mg.grad(f)(x), gradient, rtol=1e-12)


def test_xlogy_of_a_softmax_is_exact_and_skips_impossible_classes():
    value, gradient = mg.value_and_grad(lambda z: special.xlogy([1, 0, 0], mg.softmax(z)).sum())(
        [0, 1000, -np.inf]
    )
    close(value, -1000)
    close(gradient, [1, -1, 0])
    close(special.xlogy(1, mg.sigmoid(leaf(-np.inf))), -np.inf)


def test_the_cross_product_of_vectors_in_the_plane():
    close(np.cross(leaf([[1, 2]]), [3, 5]), [-1])
    close(np.cross(leaf([1, 2]), [3, 5, 7]), [14, -7, -1])


@pytest.mark.parametrize("add", [np.logaddexp, np.logaddexp2])
@pytest.mark.parametrize("x", [np.float32(-1e9), np.float32(1e5), -1e18, -np.inf, np.inf])
def test_equal_log_probabilities_of_any_size_share_equally(add, x):
    close(mg.grad(add, (0, 1))(x, x), [0.5, 0.5])


@pytest.mark.parametrize("reduce", [mg.logsumexp, np.logaddexp.reduce])
def test_a_hidden_markov_model_with_states_that_no_path_has_reached(reduce, rng):
    moves = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    with np.errstate(divide="ignore"):
        log_start, log_moves = np.log([1, 0, 0]), np.log(moves)

    def in_logarithms(scores):
        forward = log_start + scores[0]
        for row in scores[1:]:
            forward = reduce(forward[:, None] + log_moves, 0) + row
        return reduce(forward, 0)

    def in_probabilities(scores):
        forward = np.exp(scores[0]) * [1, 0, 0]
        for row in scores[1:]:
            forward = forward @ moves * np.exp(row)
        return np.log(forward.sum())

    scores = rng.normal(size=(4, 3))
    for derivative in (mg.grad, mg.hessian):
        close(derivative(in_logarithms)(scores), derivative(in_probabilities)(scores))


def test_an_infinite_term_takes_the_whole_gradient_of_logsumexp():
    close(mg.grad(mg.logsumexp)([np.inf, 1]), [1, 0])


def test_an_infinite_weight_does_not_reach_past_the_ends_of_a_convolution():
    close(np.convolve(leaf([1, 2, 3]), [1, np.inf]), [1, np.inf, np.inf, np.inf])


@pytest.mark.parametrize(("dtype", "gap"), [(np.float32, 1e-4), (np.float64, 1e-11)])
def test_the_hessian_of_a_nearly_singular_determinant(dtype, gap):
    a = np.array([[0.3, 0.7], [0.6, 1.4 + gap]], dtype)
    close(mg.hessian(np.linalg.det)(a).reshape(4, 4), np.fliplr(np.diag([1, -1, -1, 1])), 1e-5)


def test_a_nan_makes_the_median_nan():
    np.testing.assert_array_equal(np.median(Tensor([[1, np.nan, 2], [1, 5, 2]]), 1), [np.nan, 2])


@pytest.mark.parametrize("x", [0, 1e-9, 0.01, 0.03, 0.1, 0.3, 0.7, -2.5])
def test_sinc_to_the_fifth_order(x):
    derivative = np.sinc
    for order in range(1, 6):
        derivative = mg.grad(derivative)
        with mpmath.workdps(60):
            close(derivative(x), float(mpmath.diff(mpmath.sincpi, x, order)), 1e-11)


def test_values_at_the_corners_of_piecewise_functions():
    x, whole = np.array([-2.0, 0.0, 3.0]), np.array([-2, 0, 3])
    close(np.heaviside(leaf(x), 0.25), np.heaviside(x, 0.25))
    for bounds in [(None, 1), (-1, None), (None, None)]:
        close(np.clip(mg.Tensor(whole), *bounds), np.clip(whole, *bounds))
    close(mg.grad(lambda a: np.copysign(a, -1).sum())(x), [1, 0, -1])
