"""The score of a derivation against a gradient derived by hand."""

import ast
import inspect

import numpy as np

import minigrad as mg
from tests.derivation import blind
from tests.derivation.models import gradient_of


def operations(module, function):
    """The operators and calls in a function. A call of the module's own counts as its body."""
    bodies = {
        node.name: node for node in ast.parse(module).body if isinstance(node, ast.FunctionDef)
    }

    def count(node):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", None)
            return 0 if name in ("len", "check") else total(name) if name in bodies else 1
        if isinstance(node, ast.UnaryOp):
            return not isinstance(node.operand, ast.Constant)
        return isinstance(node, ast.BinOp | ast.Compare | ast.AugAssign)

    def total(name):
        return sum(map(count, ast.walk(bodies[name])))

    return total(function)


def score(name):
    """Whether the source is right at three new points, its operations, and those by hand."""
    loss, by_hand, arguments, argnums = blind.CASES[name]
    found = mg.derive(loss, *arguments(np.random.default_rng(0)), argnums=argnums)
    gradient, is_right = gradient_of(found), True
    for seed in (1, 2, 3):
        args = arguments(np.random.default_rng(seed))
        expected = by_hand(*args) if argnums[1:] else (by_hand(*args),)
        engine = mg.grad(loss, argnums)(
            *map(mg.Tensor, args)
        )  # an array's X.dot(w) is not recorded
        for x, *others in zip(gradient(*args), expected, engine, strict=True):
            is_right &= all(
                np.shape(x) == np.shape(y) and np.allclose(x, y, 1e-9, 1e-11) for y in others
            )
    return (
        is_right,
        operations(found.source, "gradient"),
        operations(inspect.getsource(blind), by_hand.__name__),
    )
