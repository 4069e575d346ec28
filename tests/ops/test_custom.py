import numpy as np
import pytest

import minigrad as mg
from tests.helpers import close, leaf

cube = mg.Op("cube", lambda x: x**3, lambda g, out, x: 3 * x**2 * g)


def test_an_operation_differentiates_to_any_order():
    close([mg.grad(cube)(2.0), mg.grad(mg.grad(cube))(2.0)], [12, 12])


def test_broadcasting_is_undone_for_it():
    times = mg.Op("times", np.multiply, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a)
    close(mg.grad(lambda a: times(a, np.ones((3, 2))).sum())([1, 1]), [3, 3])


def test_options_and_inputs_without_a_rule():
    scale = mg.Op("scale", lambda x, n, by: x * n * by, lambda g, out, x, n, by: g * n * by, None)
    close(mg.grad(lambda x: scale(x, 2, by=5))(1.0), 10)


def overwrite(x):
    x *= 2
    return x


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (mg.Op("f", overwrite, lambda g, out, x: 2 * g), "read-only"),
        (mg.Op("f", np.sin, lambda g, out, x: g.T), r"rule 1 of 'f' gave shape \(3, 2\)"),
        (mg.Op("f", np.sin, lambda g, out, x: None), "return"),
        (mg.Op("f", np.add, lambda g, out, a, b: g, None), "2 rule"),
    ],
)
def test_faults_are_named(op, message):
    with pytest.raises((TypeError, ValueError), match=message):
        op(leaf(np.ones((2, 3)))).sum().backward()


def test_each_rule_needs_its_text():
    with pytest.raises(TypeError, match="one for each"):
        mg.Op("f", np.add, lambda g, out, a, b: g, lambda g, out, a, b: g, text=("1",))
