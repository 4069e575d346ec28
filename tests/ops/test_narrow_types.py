"""Derivatives survive narrow constants, narrow floats and arguments near the ends of the range."""

import numpy as np
import pytest

import minigrad as mg
from tests.helpers import close, leaf

mpmath = pytest.importorskip("mpmath")


def relatively_close(actual, expected, dtype=np.float64):
    expected = np.asarray(expected, dtype=float)
    np.testing.assert_allclose(actual, expected, rtol=50 * float(np.finfo(dtype).eps), atol=0)


def slope(f, x):
    """A central difference with a relative step, in enough digits for any float."""
    with mpmath.workdps(700):
        x = mpmath.mpf(float(x))
        h = x * mpmath.mpf(10) ** -30
        return float((f(x + h) - f(x - h)) / (2 * h))


@pytest.mark.parametrize("kink", [abs, lambda x: np.hypot(x, 0), lambda x: abs(-x)])
@pytest.mark.parametrize(
    "c", [np.uint8([200, 100]), np.int8([-128, 100]), np.int16([300, 200]), np.float16([300, 0.1])]
)
def test_the_square_of_a_narrow_multiple_of_a_kink_does_not_wrap_round(kink, c):
    def f(x):
        return ((kink(x) * c) ** 2).sum()

    x, squares = np.array([0.0, 2.0]), c.astype(float) ** 2
    value, gradient = mg.value_and_grad(f)(x)
    close(value, squares @ x**2)
    close(gradient, 2 * squares * x)
    close(mg.hessian(f)(x), np.diag(2 * squares))


BINARY = {
    "arctan2(x, c)": (np.arctan2, mpmath.atan2),
    "arctan2(c, x)": (lambda x, c: np.arctan2(c, x), lambda x, c: mpmath.atan2(c, x)),
    "c ** x": (lambda x, c: c**x, lambda x, c: c**x),
    "x ** c": (lambda x, c: x**c, lambda x, c: x**c),
    "x / c": (lambda x, c: x / c, lambda x, c: x / c),
    "c / x": (lambda x, c: c / x, lambda x, c: c / x),
    "hypot": (np.hypot, mpmath.hypot),
}


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize(
    "c", [np.uint8(50), np.int8(100), np.int16(300), np.float16(300)], ids=repr
)
def test_a_narrow_constant_costs_no_precision(name, c):
    f, exact = BINARY[name]
    expected = slope(lambda x: exact(x, int(c)), 1.0)
    relatively_close(mg.grad(f)(1.0, c), expected)
    relatively_close(mg.grad(lambda x: f(x, np.full(2, c)).sum())(np.ones(2)), [expected] * 2)


@pytest.mark.parametrize("c", [np.uint8([0, 1, 2]), np.int8([-128, 127, 0]), np.array([True] * 3)])
def test_a_narrow_exponent_at_the_end_of_its_range_is_lowered_without_wrapping(c):
    x, n = np.full(3, 1.01), c.astype(float)
    close(mg.grad(lambda x: (x**c).sum())(x), n * x ** (n - 1))
    close(mg.hessian(lambda x: (x**c).sum())(x), np.diag(n * (n - 1) * x ** (n - 2)))


@pytest.mark.parametrize(
    "f",
    [
        lambda y, at: np.gradient(y, at),
        lambda y, at: np.gradient(y, at, edge_order=2),
        lambda y, at: np.gradient(y, at[::-1]),
        lambda y, at: np.gradient(y, at[-1]),
        lambda y, at: np.trapezoid(y, at),
        lambda y, at: np.average(y, weights=at),
        lambda y, at: np.convolve(y, at),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint64])
def test_narrow_positions_and_weights_give_numpys_linear_map(f, dtype, rng):
    at, y = np.array([0, 20, 50, 90, 127], dtype), rng.normal(size=5)
    close(f(leaf(y), at), f(y, at))
    close(mg.jacobian(f)(y, at), np.stack([f(unit, at) for unit in np.eye(5)], axis=-1))


def test_arcsinh_of_a_large_float32_exponential_has_slope_one():
    relatively_close(mg.grad(lambda u: np.arcsinh(np.exp(u)))(np.float32(50)), 1, np.float32)


@pytest.mark.parametrize(
    ("f", "exact", "x"),
    [
        (np.arcsinh, mpmath.asinh, np.float64(-1e200)),
        (np.arcsinh, mpmath.asinh, np.float32(1e30)),
        (np.arcsinh, mpmath.asinh, np.float16(300)),
        (np.arccosh, mpmath.acosh, np.float64(1e200)),
        (np.arccosh, mpmath.acosh, np.float32(1e30)),
        (np.arccosh, mpmath.acosh, np.float64(1 + 1e-9)),
        (np.arcsin, mpmath.asin, np.float64(1 - 1e-9)),
        (np.arctanh, mpmath.atanh, np.float64(1 - 1e-9)),
        (np.log10, mpmath.log10, np.float16(3e-4)),
        (lambda x: np.hypot(x, x), lambda x: mpmath.hypot(x, x), np.float64(1e200)),
        (lambda x: np.hypot(x, x), lambda x: mpmath.hypot(x, x), np.float64(1e-200)),
        (lambda x: 1e200 / x, lambda x: 1e200 / x, np.float64(1e200)),
    ],
)
def test_a_slope_that_fits_the_type_is_found_at_an_extreme_argument(f, exact, x):
    relatively_close(mg.grad(f)(x), slope(exact, x), x.dtype)


@pytest.mark.parametrize(
    "s", [np.float64(1e200), np.float64(1e-200), np.float32(1e30), np.float32(1e-30)], ids=repr
)
def test_arctan2_has_its_slopes_at_any_scale(s):
    slopes = mg.grad(np.arctan2, (0, 1))(3 * s, 4 * s)
    relatively_close(slopes, [4 / 25 / float(s), -3 / 25 / float(s)], s.dtype)


@pytest.fixture
def halves(rng):
    """More float16 numbers than float16 can count, with sums that it can hold."""
    return rng.normal(scale=0.5, size=70_000).astype(np.float16)


@pytest.mark.parametrize(
    "f",
    [
        np.mean,
        np.var,
        np.std,
        lambda x: np.var(x, ddof=1),
        lambda x: x.reshape(1, -1).var(axis=1),
    ],
)
def test_a_statistic_of_many_float16_numbers_is_numpys(f, halves):
    result = f(leaf(halves))
    assert result.dtype == np.float16
    np.testing.assert_allclose(result.numpy(), f(halves), rtol=5e-3)


@pytest.mark.parametrize(
    "mean", [np.mean, np.nanmean, lambda x: x.reshape(350, 200).mean(axis=(0, 1))]
)
def test_the_mean_of_many_float16_numbers_has_a_positive_gradient(mean, halves):
    gradient = mg.grad(mean)(halves)
    assert gradient.dtype == np.float16
    np.testing.assert_allclose(gradient.astype(float), 1 / 70_000, rtol=0.01)


def test_the_variance_of_many_float16_numbers_has_its_gradient(halves):
    wide = halves.astype(float)
    expected = 2 * (wide - wide.mean()) / 70_000
    np.testing.assert_allclose(mg.grad(np.var)(halves), expected, rtol=0.01, atol=2e-7)


@pytest.mark.parametrize(
    ("kink", "half_hessian"),
    [
        (np.linalg.norm, np.eye(2)),
        (abs, np.eye(2)),
        (lambda w: np.hypot(w[0], w[1]), np.eye(2)),
        (lambda w: 3 * np.linalg.norm(w), 9 * np.eye(2)),
        (np.std, np.array([[0.25, -0.25], [-0.25, 0.25]])),
    ],
)
@pytest.mark.parametrize("square", [lambda n: n * n, lambda n: np.multiply(n, n), lambda n: n**2])
def test_a_kink_times_itself_is_smooth(kink, half_hessian, square):
    close(mg.hessian(lambda w: square(kink(w)).sum())(np.zeros(2)), 2 * half_hessian)
