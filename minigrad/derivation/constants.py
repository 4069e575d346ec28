"""NumPy computes 1 − y before minigrad sees it. Find how such an array was made, by its numbers."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Any, TypeVar

import numpy as np

from minigrad.engine import Value

Key = TypeVar("Key")

_FORMULAS = ("x", "x.T", "-x", "1 - x", "2 * x - 1", "column_stack((ones(len(x)), x))")
_ONE_HOT = "eye({})[x]"


def evaluated(formula: str, **names: Any) -> Value:
    """The value of one of minigrad's own formulas, in which NumPy's names need no `np.`."""
    return eval(formula, {**vars(np), "__builtins__": {"len": len}}, names)


def origin_of(value: Value, arrays: Mapping[Key, Any]) -> tuple[str, Key] | None:
    """A formula in x, and which of `arrays` x is, that give `value` but for axes of length 1."""
    numeric = {k: x for k, x in arrays.items() if type(x) is np.ndarray and x.dtype.kind in "fiub"}
    is_one_hot = value.ndim > 1 and value.shape[-1] ** 2 <= 100 * value.size
    formulas = (*_FORMULAS, *[_ONE_HOT.format(value.shape[-1])] * is_one_hot)
    for formula, (key, x) in product(formulas, numeric.items()):
        if x.size == value.size or (len(x.shape) and len(x) == len(value) and "e" in formula):
            with suppress(TypeError, ValueError, IndexError):  # it does not apply to this x
                if np.array_equal(evaluated(formula, x=x).squeeze(), value.squeeze()):
                    return formula, key
    return None


def outer_variables(f: Any) -> dict[str, Any]:
    """What `f` reads without being passed it: globals, enclosing variables and defaults."""
    if not inspect.isfunction(f):
        return {}
    with suppress(ValueError):  # an enclosing variable is not yet bound
        outer, parameters = inspect.getclosurevars(f), inspect.signature(f).parameters.values()
        return {**outer.globals, **outer.nonlocals, **{p.name: p.default for p in parameters}}
    return {}
