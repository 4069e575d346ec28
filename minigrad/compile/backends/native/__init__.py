"""What generated source may call. Importing this imports Numba."""

import numpy as np
from numba.types import (
    boolean,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

from minigrad.compile.backends.native.maths import (
    absolute,
    exp,
    expm1,
    log,
    log1p,
    logaddexp,
    maximum,
    minimum,
    plus,
    sqrt,
    tanh,
    where,
)
from minigrad.compile.backends.native.pointers import (
    array,
    call,
    copy,
    draw,
    draw_bits,
    finish,
    kernel,
    shifted,
)
from minigrad.compile.backends.native.products import blas_product, small_product

__all__ = [
    "absolute", "array", "blas_product", "boolean", "call", "copy", "draw", "draw_bits", "exp",
    "expm1", "finish", "float32", "float64", "int8", "int16", "int32", "int64", "kernel", "log",
    "log1p", "logaddexp", "maximum", "minimum", "np", "plus", "small_product", "sqrt", "tanh",
    "shifted", "uint8", "uint16", "uint32", "uint64", "where",
]  # fmt: skip
