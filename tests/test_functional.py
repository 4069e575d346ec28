import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from tests.helpers import close, leaf


def test_arrays_in_and_arrays_out():
    value, (da, db) = mg.value_and_grad(lambda a, b, k: k * (a @ b), (0, 1))([1, 2], [3, 4], k=2)
    assert isinstance(value, float)
    assert isinstance(da, np.ndarray)
    close([da, db], [[6, 8], [2, 4]])


def test_nesting():
    close(mg.grad(mg.grad(mg.grad(np.sin)))(0.5), -np.cos(0.5))


def test_an_inner_derivative_does_not_confuse_its_variable_with_the_outer():
    close(mg.grad(lambda x: x * mg.grad(lambda y: x + y)(x))(3.0), 1)
    close(mg.grad(lambda x: x * mg.grad(lambda y: x * y)(2.0))(3.0), 6)


def test_an_unused_argument_has_a_zero_gradient():
    close(mg.grad(lambda x: 3.0)([1, 2]), [0, 0])


def test_jacobian_and_hessian(rng):
    A, x = rng.normal(size=(3, 2)), rng.normal(size=2)
    close(mg.jacobian(lambda x: np.tanh(A @ x))(x), A / np.cosh(A @ x)[:, None] ** 2)
    close(mg.hessian(lambda x: ((A @ x) ** 2).sum())(x), 2 * A.T @ A)
    close(mg.hessian(lambda a, b: a * a * b, (0, 1))(2.0, 3.0), [[6, 4], [4, 0]])


def test_the_hessian_of_the_built_in_loss(rng):
    X, w, y = rng.normal(size=(5, 2)), rng.normal(size=2), np.array([0, 1, 1, 0, 1])
    p = 1 / (1 + np.exp(-X @ w))
    found = mg.hessian(lambda w: nn.binary_cross_entropy(mg.sigmoid(X @ w), y))(w)
    close(found, X.T * (p * (1 - p)) @ X / 5)


@pytest.mark.parametrize("read", [lambda t: t.item(), lambda t: t.data, lambda t: t.numpy()])
def test_reading_a_differentiated_value_raises(read):
    with pytest.raises(TypeError, match="drop a term"):
        mg.grad(lambda x: x * read(x * 2))(3.0)
    close(mg.grad(lambda x: x * read(x.detach()))(3.0), 3)
    close(mg.grad(lambda x: x * read(leaf(2) * 2))(3.0), 4)


def test_parameters_in_a_closure_are_left_alone():
    w = leaf([1, 2])
    with mg.no_grad():
        close(mg.grad(lambda x: (x * w).sum())([0, 0]), [1, 2])
    assert w.grad is None


def test_the_gradient_at_a_tracked_tensor_is_tracked():
    x = leaf(2)
    mg.grad(lambda x: x**3)(x).backward()
    close(x.grad, 12)


@pytest.mark.parametrize(
    ("f", "argnums", "message"),
    [(np.sin, 0, "jacobian"), (np.sum, 1, "argnums"), (lambda x: None, 0, "must return")],
)
def test_errors(f, argnums, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mg.grad(f, argnums)([1.0, 2.0])
