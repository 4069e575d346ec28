"""`minigrad.numpy` gives NumPy's values, and keeps the graph where dispatch cannot."""

import numpy
import pytest

import minigrad as mg
import minigrad.numpy
from tests.helpers import close


def filled(np, x):
    c = np.zeros((2, 2))
    c[0], c[1, 1] = x[:2] ** 2, x[2]
    return c + np.eye(2) * np.ones(2)


@pytest.mark.parametrize(
    "f",
    [
        filled,
        lambda np, x: np.array([[np.cos(x[0]), -np.sin(x[0])], [1, x[1] * x[2]]]),
        lambda np, x: np.asarray([x, 2 * x], dtype=float),
        lambda np, x: np.array(x[0], ndmin=2),
        lambda np, x: np.full((2, 3), x[1]) * np.full_like(x, x[0]),
        lambda np, x: np.r_[0, x[1:], 2:4, [x[0]]],
        lambda np, x: np.r_["0,2", x, x**2],
        lambda np, x: np.c_[np.ones(3), x, np.outer(x, x)],
        lambda np, x: np.block([[np.outer(x, x), x[:, None]], [x, x[0]]]),
    ],
)
def test_values_and_slopes_are_numpys(f):
    x, v, h = numpy.array([0.3, -1.2, 2.0]), numpy.array([1.0, 2.0, -3.0]), 1e-6
    value, slope = mg.jvp(lambda x: f(minigrad.numpy, x))(x, v)
    close(value, f(numpy, x))
    close(slope, (f(numpy, x + h * v) - f(numpy, x - h * v)) / (2 * h), 1e-8)


def test_all_else_is_numpys_own():
    np = minigrad.numpy
    assert (np.sum, np.linalg, np.pi, np.arange) == (
        numpy.sum,
        numpy.linalg,
        numpy.pi,
        numpy.arange,
    )
    assert type(np.array(["a"])) is numpy.ndarray


def test_array_copies_and_asarray_does_not():
    t = mg.Tensor([1.0])
    minigrad.numpy.array(t)[0] = 2
    assert t.item() == 1 and minigrad.numpy.asarray(t) is t
