"""NumPy functions that have no gradient: their result is flat, or is not a real number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.core import NUMPY
from minigrad.core.dispatch import values_of
from minigrad.ops.declare import pointwise

# These give tensors, so that `(p >= 0.5) == y` is still checked for (m, 1) against (m,).
_UFUNCS = """
    equal not_equal less less_equal greater greater_equal isfinite isinf isnan sign signbit
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
    floor ceil trunc rint
"""
_FUNCTIONS = """
    shape ndim size argmax argmin argsort any all nonzero count_nonzero
    zeros_like ones_like empty_like allclose isclose array_equal result_type
"""


def _on_values(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: function(*values_of(args), **values_of(options))


for _name in _UFUNCS.split():
    pointwise(_name, getattr(np, _name))
for _name in _FUNCTIONS.split():
    NUMPY[getattr(np, _name)] = _on_values(getattr(np, _name))
