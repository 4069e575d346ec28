"""Shapes, types, and the doors out of a graph."""

import math
import operator

import numpy as np
import pandas as pd
import pytest

import minigrad as mg
from minigrad import Tensor
from tests.helpers import close, leaf, run_python


@pytest.mark.parametrize(
    "combine", [operator.add, operator.mul, operator.eq, operator.lt, operator.pow, np.maximum]
)
@pytest.mark.parametrize("make", [Tensor, leaf])
def test_a_column_does_not_broadcast_with_a_vector(combine, make):
    column, vector = np.ones((3, 1)), np.ones(3)
    for a, b in [(make(column), vector), (column, make(vector)), (make(vector), make(column))]:
        with pytest.raises(ValueError, match=r"reshape\(-1, 1\).*\[None, :\]"):
            combine(a, b)
    assert combine(make(column), vector[None, :]).shape == (3, 3)
    assert combine(make(column), np.ones(2)).shape == (3, 2)
    assert combine(make(column[:1]), vector[:1]).shape == (1, 1)


def test_predicted_labels_are_still_guarded():
    with pytest.raises(ValueError, match="every row"):
        _ = (leaf(np.ones((3, 1))) >= 0.5).astype(int) == np.ones(3)


def test_dtypes():
    w = leaf(np.ones(2, np.float32))
    assert (w * 2.5 + 1).dtype == np.float32
    (w * np.array([1.0, 2.0])).sum().backward()
    assert w.grad.dtype == np.float32
    assert leaf([1, 2]).dtype == np.float64
    assert Tensor([1, 2]).dtype == np.int64
    close(Tensor(pd.DataFrame({"a": [1.5], "b": [True]})), [[1.5, 1]])


def test_arrays_on_the_left():
    w = leaf([1, 2])
    (np.array([3, 4]) @ w + (np.array([5, 6]) * w).sum() + (pd.Series([1, 1]) * w).sum()).backward()
    close(w.grad, [9, 11])


@pytest.mark.parametrize(
    "cut",
    [
        math.exp,
        float,
        int,
        np.asarray,
        lambda t: np.array([t, t]),
        lambda t: np.exp(t, out=np.empty(())),
        lambda t: np.sum(t, out=np.empty(())),
        lambda t: operator.iadd(np.zeros(()), t),
        lambda t: np.ones(()).dot(t),
        np.histogram,
        np.spacing,
    ],
)
def test_nothing_cuts_a_graph_silently(cut):
    with pytest.raises(TypeError, match=r"cut the graph.*t\.item\(\)"):
        cut(leaf(1.0) * 2)
    cut(Tensor(2.0))


def test_printing():
    assert f"{leaf(1.0) / 3:.3f}" == "0.333"
    assert repr(leaf([1, 2], name="w")) == "Tensor([1., 2.], name='w', requires_grad=True)"
    assert repr(mg.log(mg.exp(leaf(1)))) == "Tensor(1., op=log)"


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: (leaf([1, 2]) * 2).backward(), "scalar"),
        (lambda: (leaf([1, 2]) * 2).backward([1]), "shape"),
        (lambda: Tensor(1.0).backward(), "requires_grad"),
        (lambda: Tensor([1j]), "complex"),
        (lambda: leaf(1) * 1j, "complex"),
        (lambda: Tensor(["a"]), "real numbers"),
        (lambda: Tensor(None), "real numbers"),
        (lambda: Tensor(np.ma.array([1.0], mask=[True])), "mask"),
        (lambda: leaf([1], dtype=int), "floating-point"),
        (lambda: (leaf(1) * 2).grad, "retain_grad"),
        (lambda: leaf(np.ones((2, 3))) @ np.ones((2, 3)), r"\(2, 3\) @ \(2, 3\)"),
        (lambda: operator.setitem(leaf([1]), 0, 2), "no_grad"),
        (lambda: operator.isub(leaf([1]), 2), "no_grad"),
    ],
)
def test_errors_name_the_cause(act, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        act()


def test_backward_takes_weights():
    x = leaf([1, 2])
    (x * x).backward([1, 10])
    close(x.grad, [2, 40])


def test_importing_minigrad_loads_no_other_package():
    script = (
        "import sys, numpy; before = set(sys.modules); import minigrad;"
        "new = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(sorted(new - sys.stdlib_module_names))"
    )
    assert run_python("-c", script).stdout.strip() in ("['minigrad']", "['minigrad', 'numpy']")


@pytest.mark.parametrize("shape", [(), (4,), (3, 1), (1, 4), (2, 1, 4), (1, 1, 1)])
def test_a_broadcast_element_gets_the_sum_of_its_uses(shape):
    x, weights = leaf(np.zeros(shape)), np.arange(24.0).reshape(2, 3, 4)
    (x * weights).sum().backward()
    places = np.broadcast_to(np.arange(x.size).reshape(shape), weights.shape)
    close(x.grad, np.bincount(places.ravel(), weights.ravel()).reshape(shape))


def test_a_leaf_is_its_own_graph():
    x = leaf(2)
    x.backward()
    close(x.grad, 1)


def test_a_vector_times_a_column_is_a_matrix_product_like_any_other():
    close(leaf([1, 2]) @ np.array([[3], [4]]), [11])


def test_setting_requires_grad_to_what_it_is_changes_nothing():
    labels, p = Tensor([1, 2]), mg.sigmoid(leaf(40))
    labels.requires_grad, p.requires_grad = False, True
    assert labels.dtype == np.int64
    close(np.log(1 - p), -40)


def test_a_gradient_that_was_not_kept_is_refused_by_name():
    with pytest.raises(RuntimeError, match="hidden"):
        _ = (leaf(1) * 2).named("hidden").grad


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Tensor(np.array([1j])), "complex"),
        (lambda: Tensor([1], dtype=complex), "complex"),
        (lambda: Tensor(np.array([1, "a"], object)), "could not convert"),
        (lambda: Tensor([[1], [2]]) + np.ones(2), r"\(2, 1\) and \(2,\)"),
        (lambda: setattr(leaf(1) * 2, "requires_grad", False), "detach"),
        (lambda: setattr(leaf(1) * 2, "data", 3), "was computed"),
        (lambda: Tensor(1.0).retain_grad(), "requires_grad=True"),
    ],
)
def test_misuse_is_named(act, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        act()


def test_a_broadcast_gradient_has_the_leafs_dtype():
    bias = leaf([1, 2], dtype=np.float32)
    (np.ones((3, 2)) + bias).sum().backward()
    assert (bias.grad.dtype, bias.grad.tolist()) == (np.float32, [3, 3])


def test_data_can_be_set_while_it_is_lent_out():
    w = leaf([1, 2])
    lent = w.data
    w.data = [3, 4]
    assert (w.tolist(), lent.tolist()) == ([3, 4], [1, 2])
