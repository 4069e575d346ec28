"""Gradients flow where they should and nowhere else, and graphs stay small."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from tests.helpers import close, leaf

Z = np.array([1.0, 0.0, -0.5])


def softmax(z):
    return np.exp(z) / np.exp(z).sum()


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def detached(f, z):
    return f(z).detach()


def computed_under_no_grad(f, z):
    with mg.no_grad():
        return f(z)


def indexed_under_no_grad(f, z):
    out = f(z)
    with mg.no_grad():
        return out[:]


FORMULAS = {
    "log(softmax)": (mg.softmax, np.log),
    "log(1 - softmax)": (mg.softmax, lambda p: np.log(1 - p)),
    "log1p(-softmax), rolled": (mg.softmax, lambda p: np.log1p(-np.roll(p, 1))),
    "log(1 - written-out softmax)": (softmax, lambda p: np.log(1 - p[0])),
    "categorical loss": (mg.softmax, lambda p: nn.categorical_cross_entropy(p[None], [0])),
    "binary loss of a softmax": (mg.softmax, lambda p: nn.binary_cross_entropy(p, [0, 1, 0])),
    "binary loss of a sigmoid": (mg.sigmoid, lambda p: nn.binary_cross_entropy(p, [0, 1, 0])),
    "log(1 - sigmoid)": (sigmoid, lambda p: np.log(1 - p)),
    "log(sum(exp))": (np.exp, lambda e: np.log(e.sum())),
    "log(1 + exp)": (np.exp, lambda e: np.log(1 + e)),
    "exp / sum(exp)": (np.exp, lambda e: e / e.sum()),
    "norm ** 2": (lambda z: np.linalg.norm(z, keepdims=True), lambda n: n**2),
    "abs * abs": (abs, lambda n: n * n),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("cut", [detached, computed_under_no_grad, indexed_under_no_grad])
def test_no_exact_formula_reaches_back_across_a_cut(name, cut):
    inner, outer = FORMULAS[name]
    z = leaf(Z)
    out = outer(cut(inner, z))
    assert not out.requires_grad
    close(out, outer(mg.Tensor(inner(mg.Tensor(Z)).numpy())).numpy())
    (out.sum() + z.sum()).backward()
    close(z.grad, np.ones(3))


@pytest.mark.parametrize("cut", [detached, computed_under_no_grad])
@pytest.mark.parametrize(
    ("part", "combine", "expected"),
    [
        (np.sum, lambda z, e, c: z[0] - np.log(c), [1, 0, 0]),
        (np.sum, lambda z, e, c: np.log(e / c)[0], [1, 0, 0]),
        (np.sum, lambda z, e, c: (e / c).sum(), softmax(Z)),
        (lambda e: 1 + e, lambda z, e, c: (e / c).sum(), sigmoid(Z)),
        (lambda e: 1 + e, lambda z, e, c: (z - np.log(c)).sum(), [1, 1, 1]),
        (lambda e: 1 + e, lambda z, e, c: (z + 1 / c).sum(), [1, 1, 1]),
        (lambda e: e[:], lambda z, e, c: np.log(c / e.sum())[0], -softmax(Z)),
        (lambda e: e[:], lambda z, e, c: (c / (1 + e)).sum(), -(sigmoid(Z) ** 2)),
    ],
)
def test_a_constant_half_of_a_formula_stays_constant(cut, part, combine, expected):
    z = leaf(Z)
    e = np.exp(z)
    combine(z, e, cut(part, e)).backward()
    close(z.grad, expected)


def test_a_kink_times_its_detached_self_has_half_the_gradient():
    close(mg.grad(lambda z: ((n := abs(z)) * n.detach()).sum())(Z), Z)


@pytest.mark.parametrize("cut", [detached, computed_under_no_grad])
def test_a_constant_that_is_made_a_leaf_gets_the_gradient_itself(cut):
    z = leaf(Z)
    p = cut(mg.softmax, z)
    p.requires_grad = True
    np.log(1 - p).sum().backward()
    assert z.grad is None
    close(p.grad, -1 / (1 - softmax(Z)))


def test_a_detached_tensor_is_an_independent_copy():
    h = leaf([1.0, 2.0]) * 1
    constant = h.detach()
    h += 1
    constant[0] = 9
    close(h, [2, 3])
    close(constant, [9, 2])


DERIVATIVES = {
    "grad": (lambda f, x: mg.grad(f)(x), lambda x: 3 * x**2),
    "value_and_grad": (lambda f, x: mg.value_and_grad(f)(x)[1], lambda x: 3 * x**2),
    "its value": (lambda f, x: mg.value_and_grad(f)(x)[0], lambda x: x**3),
    "jacobian": (lambda f, x: mg.jacobian(f)(x), lambda x: 3 * x**2),
    "hessian": (lambda f, x: mg.hessian(f)(x), lambda x: 6 * x),
    "hvp": (lambda f, x: mg.hvp(f)(x, np.ones(3)), lambda x: 6 * x),
    "jvp": (lambda f, x: mg.jvp(f)(x, np.ones(3))[1], lambda x: 3 * x**2),
    "vjp": (lambda f, x: mg.vjp(f)(x)[1](1.0), lambda x: 3 * x**2),
}


@pytest.mark.parametrize("name", DERIVATIVES)
def test_a_derivative_at_an_array_is_tracked_if_it_depends_on_a_parameter(name):
    derivative, expected = DERIVATIVES[name]
    w = nn.Parameter([1.0, 2.0, 3.0])
    result = derivative(lambda x: (w * x**3).sum(), Z)
    assert isinstance(result, mg.Tensor) and w.grad is None
    result.sum().backward()
    close(w.grad, expected(Z))


@pytest.mark.parametrize("name", DERIVATIVES)
def test_it_is_an_array_under_no_grad_and_with_a_frozen_parameter(name):
    derivative, expected = DERIVATIVES[name]
    w = nn.Parameter([1.0, 2.0, 3.0])
    with mg.no_grad():
        unrecorded = derivative(lambda x: (w * x**3).sum(), Z)
    w.requires_grad = False
    for result in unrecorded, derivative(lambda x: (w * x**3).sum(), Z):
        assert not isinstance(result, mg.Tensor)
        close(result.sum(), expected(Z) @ [1, 2, 3])


def test_a_penalty_on_a_models_slope_trains_the_model(rng):
    model, X = nn.Linear(2, 1, rng=0), rng.normal(size=(5, 2))
    slopes = mg.grad(lambda x: model(x).sum())(X)
    (model.bias.sum() + (slopes**2).mean()).backward()
    close(model.weight.grad, model.weight.numpy())


def test_a_second_derivative_at_a_number_is_tracked_too():
    k = leaf(2.0)
    curvature = mg.grad(mg.grad(lambda t: np.sin(k * t)))(0.5)
    assert isinstance(curvature, mg.Tensor)
    curvature.backward()
    close(k.grad, -4 * np.sin(1) - 2 * np.cos(1))


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda w: (w * w).sum(), 2 * Z),
        (lambda w: w[1:].sum(), [0, 1, 1]),
        (lambda w: np.log(mg.softmax(w))[0], [1, 0, 0] - softmax(Z)),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_deep_copy_of_a_graph_leads_to_the_copied_leaf(f, expected, order):
    w = leaf(Z)
    twin, loss = copy.deepcopy((w, f(w))[::order])[::order]
    loss.backward()
    assert w.grad is None
    close(twin.grad, expected)


def test_a_copied_softmax_remembers_the_copied_logits():
    z = leaf(Z)
    twin, p = copy.deepcopy((z, mg.softmax(z)))
    np.log(1 - p)[0].backward()
    assert z.grad is None
    close(twin.grad, np.r_[0, softmax(Z[1:])] - softmax(Z))


def test_a_long_graph_can_be_copied():
    h = w = leaf(1.0)
    for _ in range(3000):
        h = h + w
    twin, total = copy.deepcopy((w, h))
    total.backward()
    assert w.grad is None and twin.grad == 3001


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_write_into_a_copy_leaves_the_original_alone(clone):
    w = leaf(Z)
    twin = clone(w)
    with mg.no_grad():
        twin[:2] *= 5
    close(w, Z)


def peak_megabytes(f, *arguments):
    tracemalloc.start()
    try:
        result = f(*arguments)
        return tracemalloc.get_traced_memory()[1] / 1e6, result
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "term",
    [
        lambda p, i: (1 - p[i, 0]) ** 2,
        lambda p, i: np.log(1 - p[i][0]),
        lambda p, i: np.log(p[i, 0]),
    ],
)
def test_a_loop_over_the_rows_of_a_softmax_does_not_cost_all_of_it_each_time(term, rng):
    z = rng.normal(size=(200, 100))  # 0.16 MB, and 32 MB if it is kept for each row.

    def loss(z, normalise=mg.softmax):
        p = normalise(z)
        return sum(term(p, i) for i in range(len(z)))

    peak, (value, _) = peak_megabytes(mg.value_and_grad(loss), z)
    close(value, loss(z, lambda z: np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)))
    assert peak < 12


@pytest.mark.parametrize("move", [lambda p: np.roll(p, 1), lambda p: p[::-1], np.transpose])
@pytest.mark.parametrize(("squash", "reference"), [(mg.softmax, softmax), (mg.sigmoid, sigmoid)])
def test_probabilities_can_be_rearranged_thousands_of_times(move, squash, reference):
    def f(z, squash):
        p = squash(z)
        for _ in range(2000):
            p = move(p)
        return (1 - p)[0] + np.log(p)[1]

    value, gradient = mg.value_and_grad(f)(Z, squash)
    close(value, f(Z, reference))
    close(gradient[0], f(Z + np.array([1e-30j, 0, 0]), reference).imag / 1e-30)


@pytest.mark.parametrize(
    "step", [lambda A, x: A @ x, lambda A, x: np.dot(x, A), lambda A, x: A.T @ x]
)
def test_a_constant_used_at_every_step_is_kept_once(step):
    A = np.eye(150)  # 0.18 MB, and 54 MB if it is kept for each step.

    def simulate(x):
        for _ in range(300):
            x = step(A, x)
        return x.sum()

    peak, gradient = peak_megabytes(mg.grad(simulate), np.ones(150))
    close(gradient, np.ones(150))
    assert peak < 5


def test_a_simulation_keeps_about_one_array_for_each_step():
    decay = np.full(2500, 0.999)  # 0.02 MB, so 300 states take 6 MB.

    def simulate(x):
        for _ in range(300):
            x = x * decay
        return x.sum()

    peak, gradient = peak_megabytes(mg.grad(simulate), np.ones(2500))
    close(gradient, decay**300)
    assert peak < 9


@pytest.mark.parametrize("size", [3, 20_000])
def test_a_constant_that_changes_between_steps_is_kept_as_it_was_at_each(size):
    def simulate(x):
        force = np.ones(size)
        for _ in range(4):
            x = x * force
            force[size // 2] += 1
        return x.sum()

    expected = np.where(np.arange(size) == size // 2, 24, 1)
    close(mg.grad(simulate)(np.ones(size)), expected)


def test_filling_a_tensor_row_by_row_does_not_keep_all_of_it_for_each_row():
    def simulate(x):
        states = np.zeros_like(x, shape=(300, 100))  # 0.24 MB, and 72 MB if kept for each row.
        for t in range(300):
            states[t] = states[t - 1] + x
        return states[-1].sum()

    peak, gradient = peak_megabytes(mg.grad(simulate), np.ones(100))
    close(gradient, np.full(100, 300))
    assert peak < 12
