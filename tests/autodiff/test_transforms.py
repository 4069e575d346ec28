from collections import namedtuple

import numpy as np
import pytest
from scipy.optimize import minimize

import minigrad as mg
from minigrad import nn
from tests.helpers import close, leaf

Layer = namedtuple("Layer", "weight bias")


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
    "slope",
    [
        lambda f, w: mg.grad(f)(3.0, w),
        lambda f, w: mg.grad(f)(3.0, w=w),
        lambda f, w: mg.grad(lambda x, layer: f(x, layer.weight))(3.0, Layer(w, None)),
        lambda f, w: mg.grad(lambda x: f(x, w))(mg.Tensor(3.0)),
        lambda f, w: mg.jacobian(f)(3.0, w),
        lambda f, w: mg.jvp(f)(3.0, 1.0, w)[1],
        lambda f, w: mg.vjp(f)(3.0, w)[1](1.0),
        lambda f, w: mg.hvp(f)(3.0, 3.0, w),
    ],
)
def test_a_penalty_on_a_derivative_reaches_the_weights(slope):
    w = leaf(2)
    (w + slope(lambda x, w: w * x**2, w)).backward()
    close(w.grad, 1 + 6)


def test_arrays_come_out_unless_a_gradient_is_at_stake():
    w = leaf([3, 4])
    slope = mg.grad(lambda x: x @ x * x @ w)
    assert slope([1, 2]).requires_grad
    assert type(mg.no_grad(slope)([1, 2])) is np.ndarray
    assert type(mg.grad(np.dot)(mg.Tensor([1, 2]), w.detach())) is np.ndarray


def test_a_negative_argnums_counts_from_the_last_argument_of_f():
    close(mg.grad(np.multiply, -2)(2.0, 3.0), 3)
    close(mg.jvp(np.multiply, -1)(2.0, 3.0, 10.0)[1], 20)


def test_the_jacobian_of_an_empty_result():
    close(mg.jacobian(lambda x: x[:0])([1, 2]), np.zeros((0, 2)))


@pytest.mark.parametrize(
    ("f", "argnums", "message"),
    [(np.sin, 0, "jacobian"), (np.sum, 1, "argnums"), (lambda x: None, 0, "must return")],
)
def test_errors(f, argnums, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mg.grad(f, argnums)([1.0, 2.0])


def test_nested_arguments_give_nested_gradients():
    params = {"layers": [Layer(np.array([1.0, 2.0]), 3.0)], "scale": (np.float32(2),), "off": None}

    def f(params):
        [layer], (scale,) = params.pop("layers"), params["scale"]
        return scale * (layer.weight @ layer.weight + layer.bias)

    found = mg.grad(f)(params)
    assert list(found) == list(params)
    assert found["off"] is None
    close(found["layers"][0].weight, [4, 8])
    close(found["layers"][0].bias, 2)
    assert found["scale"] == (8,)
    assert found["scale"][0].dtype == np.float32


def test_a_list_of_numbers_is_an_array_and_any_other_list_is_nested():
    close(mg.grad(np.sum)([[1, 2], [3, 4]]), np.ones((2, 2)))
    vector, number = mg.grad(lambda p: p[0].sum() * p[1])([[1, 2], 3])
    close(vector, [3, 3])
    close(number, 3)


def test_one_array_in_two_places_has_two_gradients():
    x = np.ones(2)
    close(mg.grad(lambda p: (2 * p[0] + 3 * p[1]).sum())([x, x]), [[2, 2], [3, 3]])


def test_nested_results():
    def f(p):
        return {"product": p["a"] * p["b"], "others": (p["a"].sum(), 7.0)}

    at = {"a": np.array([1.0, 2.0]), "b": 3.0}
    blocks = mg.jacobian(f)(at)
    close(blocks["product"]["a"], 3 * np.eye(2))
    close(blocks["product"]["b"], [1, 2])
    close(blocks["others"][0]["a"], [1, 1])
    close(mg.hessian(lambda p: f(p)["product"].sum())(at)["b"]["a"], [1, 1])
    value, tangent = mg.jvp(f)(at, {"b": 10, "a": [1, 0]})  # matched by key
    close(value["product"], [3, 6])
    close(tangent["product"], [13, 20])
    close(tangent["others"], [1, 0])


def test_products_with_the_jacobian_and_the_hessian(rng):
    A, x, v, u = (rng.normal(size=shape) for shape in [(3, 2), 2, 2, 3])
    slopes = np.exp(A @ x)[:, None] * A
    value, pull = mg.vjp(lambda x, A: np.exp(A @ x))(x, A)
    close(value, np.exp(A @ x))
    close([pull(u), pull(2 * u)], [u @ slopes, 2 * u @ slopes])
    close(mg.jvp(lambda x, A: np.exp(A @ x))(x, v, A)[1], slopes @ v)
    close(mg.hvp(lambda A, x: np.exp(A @ x).sum(), 1)(A, x, v), A.T @ slopes @ v)


def test_the_products_nest():
    def tangent(x, v):
        return mg.jvp(np.sin)(x, v)[1]

    close(mg.grad(tangent, (0, 1))(1.0, 2.0), [-2 * np.sin(1), np.cos(1)])
    close(mg.jvp(tangent)(1.0, 3.0, 2.0)[1], -6 * np.sin(1))
    close(mg.grad(lambda u: mg.vjp(np.sin)(1.0)[1](u))(2.0), np.cos(1))
    close(
        mg.grad(lambda x, v: mg.hvp(np.sin)(x, v), (0, 1))(1.0, 2.0), [-2 * np.cos(1), -np.sin(1)]
    )
    x = leaf(1.0)
    tangent(x, 2.0).backward()
    close(x.grad, -2 * np.sin(1))
    with mg.no_grad():
        close(tangent(1.0, 2.0), 2 * np.cos(1))


def test_the_products_of_flat_and_singular_functions():
    close(mg.hvp(np.sum)([1, 2], [3, 4]), [0, 0])
    close(mg.jvp(lambda x: np.ones(3))([1, 2], [3, 4])[1], [0, 0, 0])
    close(mg.jvp(np.sqrt)([0, 4], [0, 1])[1], [0, 0.25])
    assert mg.jvp(np.sin)(np.ones(2, np.float32), [1, 0])[1].dtype == np.float32


@pytest.mark.parametrize(
    ("method", "keyword", "make"), [("trust-ncg", "hessp", mg.hvp), ("dogleg", "hess", mg.hessian)]
)
def test_scipy_minimises_with_them(method, keyword, make):
    def rosenbrock(x, steepness):
        return np.sum(steepness * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    both, second = mg.value_and_grad(rosenbrock), {keyword: make(rosenbrock)}
    best = minimize(both, [1.3, 0.7, 0.3], (100,), method, jac=True, tol=1e-10, **second)
    close(best.x, np.ones(3), 1e-6)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: mg.vjp(np.sin, np.ones(2)), r"mg.vjp\(f\)\(x\)"),
        (lambda: mg.jvp(np.sin)(1.0), "vector is missing"),
        (lambda: mg.jvp(np.sin)([1, 2], [1]), r"shape \(2,\)"),
        (lambda: mg.hvp(lambda p: p["a"])({"a": 1}, {"b": 1}), "keys"),
        (lambda: mg.grad(lambda x: (x, x))(1.0), "tuple"),
        (lambda: mg.grad(len)({}), "no array"),
        (lambda: mg.grad(len)({"name": "a"}), "real numbers"),
    ],
)
def test_misuse_is_named(act, message):
    with pytest.raises((TypeError, ValueError), match=message):
        act()


def test_a_recorded_pullback_uses_the_values_that_the_graph_saved():
    w = leaf(3)
    _, pull = mg.vjp(lambda x: x * w)(leaf(1))
    w.data -= 1
    close(pull(leaf(1)), 3)


def test_by_products_come_back_as_arrays():
    def f(x):
        return (x**3).sum(), {"squares": x * x, "note": "text"}

    (value, aux), gradient = mg.value_and_grad(f, has_aux=True)(np.array([1.0, 2.0]))
    assert (value, aux["note"], type(aux["squares"])) == (9, "text", np.ndarray)
    close(gradient, 3 * aux["squares"])
    close(mg.grad(lambda x: mg.grad(f, has_aux=True)(x)[1]["squares"].sum())(np.ones(2)), [2, 2])
    with pytest.raises(TypeError, match="has_aux=True"):
        mg.grad(lambda x: (x, x))(1.0)
    with pytest.raises(TypeError, match="with has_aux"):
        mg.grad(np.sin, has_aux=True)(1.0)


def test_elementwise_slopes_nest():
    x, slope = np.linspace(-2, 2, 5), mg.elementwise_grad
    close(slope(np.tanh)(x), 1 - np.tanh(x) ** 2)
    close(slope(slope(slope(np.sin)))(x), -np.cos(x))


def test_a_jacobian_too_large_to_find_at_once():
    x = np.linspace(0, 1, 700)
    close(mg.jacobian(lambda x: np.cumsum(x * x))(x), np.tri(700) * 2 * x)
