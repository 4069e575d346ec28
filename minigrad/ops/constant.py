"""NumPy functions that have no gradient: their result is flat, or is not a real number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.core import NUMPY, Tensor
from minigrad.core.dispatch import values_of
from minigrad.ops.declare import pointwise

# These give tensors, so that `(p >= 0.5) == y` is still checked for (m, 1) against (m,).
_UFUNCS = """
    equal not_equal less less_equal greater greater_equal isfinite isinf isnan sign signbit
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
    floor ceil trunc rint floor_divide
"""
_FUNCTIONS = """
    shape ndim size result_type iscomplexobj isrealobj iscomplex isreal isposinf isneginf
    argmax argmin nanargmax nanargmin argsort argpartition lexsort searchsorted digitize
    any all nonzero flatnonzero argwhere count_nonzero isin allclose isclose array_equal array_equiv
    zeros_like ones_like empty_like tril_indices_from triu_indices_from diag_indices_from
    array2string array_str array_repr shares_memory may_share_memory
"""


def has_gradient(implementation: Any) -> bool:
    """Whether an entry of the table `NUMPY` passes a gradient on."""
    return bool(getattr(implementation, "rules", implementation.__module__ != __name__))


def _on_values(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: function(*values_of(args), **values_of(options))


def _flat(function: Callable[..., Any]) -> Callable[..., Tensor]:
    compute = _on_values(function)
    return lambda *args, **options: Tensor(compute(*args, **options))


for _name in _UFUNCS.split():
    pointwise(_name, getattr(np, _name))
for _function in (*(getattr(np, _name) for _name in _FUNCTIONS.split()), np.linalg.matrix_rank):
    NUMPY[_function] = _on_values(_function)
for _function in (np.round, np.around, np.fix, np.imag, np.angle):
    NUMPY[_function] = _flat(_function)
