"""How the generated source spells numbers and elementwise functions."""

import math
from typing import Any

import numpy as np

# Those with no "np." come from native/maths.py, and vectorise.
_VECTORISED = "exp expm1 log log1p tanh sqrt absolute"
_FROM_NUMPY = """
    sin cos tan sinh cosh arcsin arccos arctan arcsinh arccosh arctanh
    exp2 log2 log10 cbrt floor ceil trunc rint
"""

COUNTERS = ["i", "j", "k", *(f"i{depth}" for depth in range(3, 64))]

# The names that generated source takes from `minigrad.compile.backends.native`.
NATIVE_NAMES = f"""
    {_VECTORISED} logaddexp maximum minimum plus where np
    array call copy draw draw_bits finish kernel shifted blas_product small_product
    boolean float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64
""".split()

FORMULAS = {
    "copy": "{0}",
    "positive": "{0}",
    "cast": "{type}({0})",
    "negative": "(-{0})",
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / {1})",
    "power": "({0} ** {1})",
    "floor_divide": "({0} // {1})",
    "remainder": "({0} % {1})",
    "square": "({0} * {0})",
    "reciprocal": "({one} / {0})",
    "sign": "where({0} > {zero}, {one}, where({0} < {zero}, -{one}, {0}))",
    "equal": "({0} == {1})",
    "not_equal": "({0} != {1})",
    "less": "({0} < {1})",
    "less_equal": "({0} <= {1})",
    "greater": "({0} > {1})",
    "greater_equal": "({0} >= {1})",
    "isnan": "({0} != {0})",
    "isinf": "(absolute({0}) == np.inf)",
    "isfinite": "({0} - {0} == {zero})",
    "logical_and": "({0} & {1})",
    "bitwise_and": "({0} & {1})",
    "logical_or": "({0} | {1})",
    "bitwise_or": "({0} | {1})",
    "bitwise_xor": "({0} ^ {1})",
    "logical_xor": "({0} ^ {1})",
    "logical_not": "(~{0})",
    "invert": "(~{0})",
    "where": "where({0}, {1}, {2})",
    **{name: name + "({0}, {1})" for name in ("maximum", "minimum", "logaddexp")},
    "fabs": "absolute({0})",
    **{name: name + "({0})" for name in _VECTORISED.split()},
    **{name: f"np.{name}({{0}})" for name in _FROM_NUMPY.split()},
    **{name: f"np.{name}({{0}}, {{1}})" for name in ("arctan2", "hypot")},
}

# What each reduction starts from.
STARTS = {
    "add": 0,
    "multiply": 1,
    "maximum": -math.inf,
    "minimum": math.inf,
    "logical_and": 1,
    "logical_or": 0,
}


# What Numba does to integers and truth values exactly as NumPy does.
_ON_ANY = "equal not_equal less less_equal greater greater_equal add multiply where"
_BITWISE = "bitwise_and bitwise_or bitwise_xor invert"
_ON_KIND = {
    "b": f"{_ON_ANY} {_BITWISE} logical_and logical_or logical_xor logical_not",
    "i": f"{_ON_ANY} subtract negative maximum minimum absolute isnan floor_divide remainder",
    "u": f"{_ON_ANY} subtract",
}


def supports(name: str, dtype: np.dtype[Any]) -> bool:
    """Whether the function of that name may be compiled for this type."""
    return dtype.kind == "f" or name in _ON_KIND.get(dtype.kind, "").split()


def type_name(dtype: np.dtype[Any]) -> str:
    """The name of Numba's type, such as float32."""
    return "boolean" if dtype.kind == "b" else dtype.name


def literal(number: Any, dtype: np.dtype[Any]) -> str:
    """`number` with the given type. An infinite integer is the type's largest or smallest."""
    if dtype.kind == "b":
        return str(bool(number > 0))
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return f"{dtype.name}({int(max(limits.min, min(number, limits.max)))})"
    text = repr(float(number)).replace("inf", "np.inf")
    return text if dtype.itemsize == 8 else f"float32({text})"


def is_structural(number: Any) -> bool:
    """Whether to write a number into the source. All others are inputs, free to change."""
    return bool(number in (0, 1, -1, 2, 0.5, math.inf, -math.inf))
